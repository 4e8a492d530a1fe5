// Joins an embedded group: impatient_member [MILLISECONDS [ADDRESS]]. With a limit, it first tries
// within that, and prints why it failed. With an address, that attempt is all.
#include <iostream>
#include <minimpi/minimpi.hpp>

int main(int argc, char** argv) {
  minimpi::Options options;
  if (argc > 2)
    options = {.rendezvous = argv[2], .rank = 1, .size = 2, .secret = std::string(32, 's')};
  if (argc > 1) try {
      static_cast<void>(minimpi::join(options, std::chrono::milliseconds(std::stoi(argv[1]))));
    } catch (const minimpi::Error& error) {
      std::cout << error.what() << std::endl;
    }
  if (argc <= 2) std::cout << "joined " << minimpi::join().allreduce_value(1, minimpi::sum) << '\n';
}
