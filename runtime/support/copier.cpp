#include "runtime/support/copier.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace minimpi {
namespace {

void stream_bytes(Bytes to, const std::byte* from) {
  std::size_t done = 0;
#if defined(__x86_64__)
  done = std::min(to.size(), -reinterpret_cast<std::uintptr_t>(to.data()) % 64);  // to a line
  std::memcpy(to.data(), from, done);
  for (; done + 64 <= to.size(); done += 64) {
    auto* line = reinterpret_cast<__m128i*>(to.data() + done);
    const auto* source = reinterpret_cast<const __m128i*>(from + done);
    for (int part = 0; part < 4; ++part) {
      _mm_stream_si128(line + part, _mm_loadu_si128(source + part));
    }
  }
  _mm_sfence();  // streaming stores are not ordered with the stamp that follows
#endif
  std::memcpy(to.data() + done, from + done, to.size() - done);
}

}  // namespace

void Copier::Chooser::copy(const Payload& from, std::size_t offset, Bytes to) {
  if (bytes_to_trial_ <= 0) return try_next_method(from, offset, to);
  bytes_to_trial_ -= static_cast<std::int64_t>(to.size());
  copy_by(method_, from, offset, to);
}

void Copier::Chooser::copy_by(Method method, const Payload& from, std::size_t offset, Bytes to) {
  if (method == Method::direct) return from.read(offset, to);
  if (from.contiguous()) return stream_bytes(to, from.data() + offset);

  alignas(kPieceGranule) std::array<std::byte, 16384> staging;
  for (std::size_t done = 0; done < to.size(); done += staging.size()) {
    const Bytes part = to.subspan(done, std::min(staging.size(), to.size() - done));
    from.read(offset + done, {staging.data(), part.size()});
    if (method == Method::streamed) {
      stream_bytes(part, staging.data());
    } else {
      std::memcpy(part.data(), staging.data(), part.size());
    }
  }
}

void Copier::Chooser::try_next_method(const Payload& from, std::size_t offset, Bytes to) {
  constexpr std::int64_t kBytesBetweenTrials = 32 << 20;
  // What streaming costs the reader does not show in the writer's time.
  constexpr float kStreamingHandicap = 2;

  const unsigned methods = from.contiguous() ? 2 : 3;
  const unsigned index = trial_step_ / kRounds;
  const auto method = static_cast<Method>(index);
  const auto start = std::chrono::steady_clock::now();
  copy_by(method, from, offset, to);
  std::atomic<bool> drain_stores;
  drain_stores.exchange(true);
  const std::chrono::duration<float, std::nano> time = std::chrono::steady_clock::now() - start;

  const float handicap = method == Method::streamed ? kStreamingHandicap : 1;
  paces_[trial_step_ % kRounds] = handicap * time.count() / static_cast<float>(to.size());
  if (++trial_step_ % kRounds != 0) return;
  std::ranges::sort(paces_);
  median_pace_[index] = paces_[kRounds / 2];
  if (trial_step_ < methods * kRounds) return;

  const auto fastest = std::min_element(median_pace_.begin(), median_pace_.begin() + methods);
  method_ = static_cast<Method>(fastest - median_pace_.begin());
  trial_step_ = 0;
  // Streaming by mistake costs the most, so that choice is looked at again soonest.
  bytes_to_trial_ = method_ == Method::streamed ? kBytesBetweenTrials / 4 : kBytesBetweenTrials;
}

}  // namespace minimpi
