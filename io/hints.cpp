#include "io/hints.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace minimpi::io {
namespace {

// A RunList counts in 32 bits.
constexpr std::int64_t kGreatestHint = 1 << 30;

// The names are those that MPI reserves, and ROMIO's.
constexpr std::array<std::pair<const char*, std::int64_t Hints::*>, 3> kNumberHints{
    {{"cb_buffer_size", &Hints::buffer_size},
     {"cb_nodes", &Hints::aggregators},
     {"striping_unit", &Hints::stripe_size}}};
constexpr std::array<std::pair<const char*, Aggregation Hints::*>, 2> kAggregationHints{
    {{"romio_cb_write", &Hints::writing}, {"romio_cb_read", &Hints::reading}}};
constexpr std::array kAggregationNames{"automatic", "enable", "disable"};

}  // namespace

void Hints::apply(const Team::Hints& given) {
  for (const auto& [key, text] : given) {
    for (const auto& [name, member] : kNumberHints) {
      if (key != name) continue;
      std::int64_t value = 0;
      const char* end = text.data() + text.size();
      if (std::from_chars(text.data(), end, value).ptr == end && value > 0) {
        this->*member = std::min(value, kGreatestHint);
      }
    }
    for (const auto& [name, member] : kAggregationHints) {
      const auto* found = std::find(kAggregationNames.begin(), kAggregationNames.end(), text);
      if (key == name && found != kAggregationNames.end()) {
        this->*member = static_cast<Aggregation>(found - kAggregationNames.begin());
      }
    }
    if (key == "collective_buffering" && (text == "true" || text == "false")) {
      writing = reading = text == "true" ? Aggregation::automatic : Aggregation::disable;
    }
  }
}

Team::Hints Hints::list() const {
  const bool never = writing == Aggregation::disable && reading == Aggregation::disable;
  Team::Hints all{{"collective_buffering", never ? "false" : "true"}};
  for (const auto& [name, member] : kNumberHints) {
    if (this->*member != 0) all.emplace_back(name, std::to_string(this->*member));
  }
  for (const auto& [name, member] : kAggregationHints) {
    all.emplace_back(name, kAggregationNames[static_cast<std::size_t>(this->*member)]);
  }
  return all;
}

}  // namespace minimpi::io
