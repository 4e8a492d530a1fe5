#pragma once

// The few calls of PMIx that a rank needs. Its protocol differs from one server to the next, so
// they go through the site's own library, which is loaded only when a PMIx server has started the
// job. Each throws Error if it fails.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/envelope.hpp"
#include "runtime/net/time_limit.hpp"

namespace minimpi {

class PmixClient {
 public:
  // `on_server_lost` is called on the library's thread, unless finalize() has been.
  PmixClient(const std::string& library, void (*on_server_lost)());

  Rank rank() const { return static_cast<Rank>(self_.rank); }
  Rank size() const;
  // Which of the launcher's programs this is, if the server tells.
  std::optional<std::uint32_t> program_number() const;

  // Others can get it after the next fence.
  void put(const std::string& key, std::string_view value);
  // Waits for all ranks, and brings what they have put to every host.
  void fence(const TimeLimit& limit);
  std::string get(Rank owner, const std::string& key) const;

  void abort(int code, const std::string& reason);
  void finalize();

  // pmix_proc_t
  struct Process {
    char job[256];
    std::uint32_t rank;
  };

 private:
  template <class Result = int, class... Arguments>
  Result call(const char* function, Arguments... arguments) const;
  void check(int status, std::string_view what) const;
  std::optional<std::uint32_t> get_number(std::uint32_t owner, const char* key) const;

  void* library_;
  Process self_{};
};

}  // namespace minimpi
