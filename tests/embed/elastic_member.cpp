// Usage: elastic_member SECRET TIMEOUT LISTEN CONTACT...
//
// A member for test_growth_chaos.py. It checks every result and the state that it is handed, and
// prints a line for each step that succeeds: "name epoch size leader begun ended".
#include <cstdio>
#include <cstdlib>
#include <minimpi/minimpi.hpp>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Ledger = std::vector<std::size_t>;

void require(bool holds, const char* what) {
  if (holds) return;
  std::printf("wrong: %s\n", what);
  std::exit(1);
}

long long now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

std::size_t share_of(const minimpi::Group& group, minimpi::Rank rank) {
  return std::hash<std::string>()(group.name_of(rank)) * (2 * group.epoch() + 1);
}

// Success of the second collective shows that all were still in this group after `begun`.
void take_step(minimpi::Group& group, Ledger& ledger) {
  const long long begun = now();
  const std::size_t step = group.allreduce_value(ledger.front(), minimpi::max) + 1;
  std::size_t expected = 0;
  for (minimpi::Rank rank = 0; rank < group.size(); ++rank) expected += share_of(group, rank);
  require(group.allreduce_value(share_of(group, group.rank()), minimpi::sum) == expected, "a sum");
  ledger.assign(ledger.size(), step);
  std::printf("%s %lu %d %s %lld %lld\n", group.name_of(group.rank()).c_str(), group.epoch(),
              group.size(), group.name_of(0).c_str(), begun, now());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5) return 2;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const auto tell_of_leaving = [name = argv[3]](minimpi::LogLevel, std::string_view remark) {
    if (remark.starts_with("looking for the group again")) std::printf("left %s\n", name);
  };
  minimpi::Group group = minimpi::join({.secret = argv[1],
                                        .timeout = std::chrono::seconds(std::stoi(argv[2])),
                                        .settings = {{"log.level", "info"}},
                                        .log = tell_of_leaving,
                                        .listen = argv[3],
                                        .contacts = {argv + 4, argv + argc},
                                        .min_size = 3},
                                       10min);
  for (Ledger ledger(1000);; std::this_thread::sleep_for(group.size() * 2ms)) try {
      group.take_state(ledger);
      require(ledger == Ledger(1000, ledger.at(0)), "the state");
      try {
        take_step(group, ledger);
      } catch (const minimpi::Error&) {  // The group is broken, which regroup() mends.
      }
      group = group.regroup(ledger, {});
    } catch (const minimpi::Error& error) {
      require(
          error.fault() == minimpi::Fault::deadline || error.fault() == minimpi::Fault::minority,
          error.what());
    }
}
