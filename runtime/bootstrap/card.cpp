#include "runtime/bootstrap/card.hpp"

#include <sodium/randombytes.h>
#include <sodium/utils.h>

#include <algorithm>
#include <type_traits>
#include <utility>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

static_assert(std::is_trivially_copyable_v<Card>);
constexpr int kCardEncoding = sodium_base64_VARIANT_URLSAFE_NO_PADDING;

// Trailing zeroes, which are most of the CPU set, are left off.
std::string encode_card(const Card& card) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(&card);
  std::size_t size = sizeof card;
  while (size > 1 && bytes[size - 1] == 0) --size;
  std::array<char, sodium_base64_ENCODED_LEN(sizeof card, kCardEncoding)> text{};
  return sodium_bin2base64(text.data(), text.size(), bytes, size, kCardEncoding);
}

Card decode_card(const std::string& text) {
  Card card;
  if (sodium_base642bin(reinterpret_cast<unsigned char*>(&card), sizeof card, text.data(),
                        text.size(), nullptr, nullptr, nullptr, kCardEncoding) != 0) {
    fail(Fault::protocol, "a rank sent the unreadable card '{}'", text);
  }
  return card;
}

std::uint64_t digest_of(std::string_view text) {
  std::uint64_t digest = 0;
  for (const char letter : text)
    digest = derive_context(digest, static_cast<unsigned char>(letter));
  return digest;
}

std::string shared_settings(const Settings& settings) {
  std::string list;
  for (const Setting& row : settings.table()) {
    const auto given = settings.given().find(row.key);
    if (row.shared && given != settings.given().end() && given->second.value != row.fallback) {
      list += fmt::format("{}{}={}", list.empty() ? "" : ",", row.key, given->second.value);
    }
  }
  return list.empty() ? "none" : list;
}

}  // namespace

Card Card::of_this_rank(const Settings& settings) {
  Card card;
  card.machine = digest_of(os::boot_id());
  card.network = os::network_namespace();
  randombytes_buf(&card.socket_number, sizeof card.socket_number);
  card.settings_digest = digest_of(shared_settings(settings));
  card.cpu_quota = static_cast<std::uint64_t>(os::cpu_quota());
  card.cpus = os::allowed_cpus();
  return card;
}

std::string Card::socket() const { return fmt::format("@minimpi-{:016x}", socket_number); }

std::vector<Card> exchange_cards(Bootstrap& bootstrap, const Card& own, const Settings& settings) {
  std::vector<Card> cards;
  for (const std::string& text : bootstrap.exchange(encode_card(own))) {
    cards.push_back(decode_card(text));
  }
  const auto dissenter = std::ranges::find_if(
      cards, [&](const Card& card) { return card.settings_digest != own.settings_digest; });
  if (dissenter != cards.end()) {
    fail(Fault::invalid_setting,
         "ranks {} and {} disagree on settings that all ranks must share; rank {} has changed: {}",
         bootstrap.rank(), dissenter - cards.begin(), bootstrap.rank(), shared_settings(settings));
  }
  return cards;
}

}  // namespace minimpi
