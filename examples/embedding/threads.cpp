// Ranks as threads of one process, with no launcher. Each counts the primes in its share.
// ranks: 1
// prints: 9592 primes below 100000

#include <cstdio>
#include <minimpi/minimpi.hpp>

namespace {

constexpr int kLimit = 100'000;

bool is_prime(int number) {
  for (int divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return number > 1;
}

}  // namespace

int main() {
  minimpi::run_threads(4, [](minimpi::Group& group) {
    const int share = kLimit / group.size();
    int found = 0;
    for (int i = 0; i < share; ++i) found += is_prime(group.rank() * share + i) ? 1 : 0;

    const int total = group.allreduce_value(found, minimpi::sum);
    const std::string report =
        "rank " + std::to_string(group.rank()) + " found " + std::to_string(found);
    for (const std::string& line : group.gather(report, 0)) std::puts(line.c_str());
    if (group.rank() == 0) std::printf("%d primes below %d\n", total, kLimit);
  });
}
