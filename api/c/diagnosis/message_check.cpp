#include "api/c/diagnosis/message_check.hpp"

#include <array>
#include <string_view>
#include <utility>

#include "api/c/error.hpp"
#include "datatype/signature.hpp"

namespace minimpi::c {
namespace {

// A signature below this is one predefined type, counted from 1. The others are hashes.
constexpr std::uint64_t kFirstMixedSignature = 256;

std::uint64_t checksum_of(const Payload& payload) {
  std::array<char, 4096> piece;
  std::uint64_t checksum = 0;
  for (std::size_t offset = 0; offset < payload.size(); offset += piece.size()) {
    const std::size_t size = std::min(piece.size(), payload.size() - offset);
    payload.read(offset, std::as_writable_bytes(std::span(piece.data(), size)));
    checksum = derive_context(checksum, std::hash<std::string_view>{}({piece.data(), size}));
  }
  return checksum | 1;
}

}  // namespace

std::uint64_t signature_of(const Datatype& type, std::size_t bytes) {
  if (bytes == 0 || type.size() == 0) return 0;
  auto left = static_cast<std::int64_t>(bytes);
  // Neighbouring stretches of one element are joined, since types may cut them differently.
  std::uint64_t earlier = 0;
  std::optional<Predefined> current;
  std::int64_t length = 0;
  const auto close_stretch = [&] {
    return derive_context(derive_context(earlier, static_cast<std::uint64_t>(*current)), length);
  };
  for_each_element(type, (left - 1) / type.size() + 1, [&](Predefined element, std::int64_t count) {
    if (left <= 0) return;
    if (current && current != element) {
      earlier = close_stretch() | kFirstMixedSignature;
      length = 0;
    }
    const std::int64_t stretch = std::min(left, count * predefined(element).size());
    current = element;
    length += stretch;
    left -= stretch;
  });
  if (earlier != 0) return close_stretch() | kFirstMixedSignature;
  const Predefined only = current.value_or(Predefined::byte);
  if (only == Predefined::byte || only == Predefined::packed) return 0;
  return static_cast<std::uint64_t>(only) + 1;
}

std::string describe_data(std::uint64_t signature, std::size_t bytes) {
  if (signature == 0) return fmt::format("{} bytes", bytes);
  if (signature >= kFirstMixedSignature) {
    return fmt::format("{} bytes of a mixed type ({:04x})", bytes, signature >> 48);
  }
  const auto element = static_cast<Predefined>(signature - 1);
  return fmt::format("{} {}", bytes / predefined(element).size(), facts_of(element).name);
}

void MessageCheck::begin_send(Operation& send, const TypedBuffer& buffer) {
  send.signature = signature_of(*buffer.type, buffer.size());
  checksum_ = checksum_of(buffer.payload());
}

void MessageCheck::complete(const Operation& operation, const Datatype& type) {
  if (const std::uint64_t before = std::exchange(checksum_, 0); before != 0) {
    if (checksum_of(operation.payload) == before) return;
    reject(MPI_ERR_BUFFER, "the buffer of the send to rank {} with tag {} changed before it ended",
           operation.peer, operation.envelope.tag);
  }
  const std::uint64_t expected = signature_of(type, operation.bytes);
  if (signatures_agree(operation.signature, expected)) return;
  reject(MPI_ERR_TYPE, "the message from rank {} with tag {} was sent as {} and received as {}",
         operation.peer, operation.envelope.tag,
         describe_data(operation.signature, operation.bytes),
         describe_data(expected, operation.bytes));
}

}  // namespace minimpi::c
