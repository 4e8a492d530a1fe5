#include "runtime/pretend/setup.hpp"

#include "runtime/error.hpp"
#include "runtime/os/text.hpp"
#include "runtime/transport/shm/segment.hpp"

namespace minimpi::pretend {
namespace {

std::optional<int> parse_seed(std::string_view text) {
  const std::optional<int> seed = parse_integer(text);
  if (seed || text.empty()) return seed;
  fail(Fault::invalid_setting, "the seed of --shuffle must be a whole number up to {}, not '{}'",
       INT32_MAX, text);
}

// For a job that is only shuffled: one host, on which the same messages go eagerly as ever.
NetworkModel one_host(const Settings& settings, Rank size) {
  NetworkModel model = parse_network("infiniband");
  model.ranks_per_host = size;
  model.eager_below = std::min(kMaxFrameBody, settings.integer("shm.eager_limit")) + 1;
  return model;
}

}  // namespace

std::optional<Setup> Setup::from(const Settings& settings, Rank size) {
  Setup setup;
  setup.injections = Injections::parse(settings.text("inject"), size);
  setup.seed = parse_seed(settings.text("shuffle"));
  setup.shows_time = !settings.text("network").empty();
  if (!setup.shows_time && !setup.injections.slowdowns.empty()) {
    fail(Fault::invalid_setting, "only a pretend network can slow a rank or a link; add --network");
  }
  if (!setup.shows_time && !setup.seed) return std::nullopt;
  if (size > shm::kMostRanks) {
    fail(Fault::invalid_setting, "--network and --shuffle take at most {} ranks", shm::kMostRanks);
  }
  if (settings.text("transport") == "tcp" || settings.flag("progress.thread")) {
    fail(Fault::invalid_setting, "--network and --shuffle cannot be used with {}",
         settings.flag("progress.thread") ? "the progress thread" : "--transport tcp");
  }
  if (setup.shows_time) {
    setup.model = parse_network(settings.text("network"));
    setup.model.ranks_per_host = static_cast<Rank>(
        std::clamp<std::uint64_t>(settings.integer("network.ranks_per_host"), 1, size));
  } else {
    setup.model = one_host(settings, size);
  }
  setup.counts_computing = !setup.seed && settings.flag("network.computing");
  setup.patience = std::chrono::seconds(
      std::min<std::uint64_t>(settings.integer("network.patience"), INT32_MAX));
  return setup;
}

LinkModel Setup::link(Rank from, Rank to) const {
  LinkModel slowed = model.link(from, to);
  const double factor = injections.slowness(from, to);
  slowed.latency *= factor;
  slowed.per_byte *= factor;
  return slowed;
}

}  // namespace minimpi::pretend
