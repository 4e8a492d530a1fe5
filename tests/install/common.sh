# shellcheck shell=bash
# A user's project in a scratch folder outside the checkout, and the check of what it builds.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
project=$scratch/project
cp -r "$checkout/tests/install/project" "$project"
cp "$checkout/examples/embedding/threads.cpp" "$project/embedded.cpp"

# build_with_pkg_config MPI_PACKAGE: builds the project's programs in the current folder.
build_with_pkg_config() {
  local flags
  read -ra flags < <(pkg-config --cflags --libs "$1")
  cc "$project/mpi.c" -o mpi_c "${flags[@]}"
  c++ "$project/mpi.cpp" -o mpi_cxx "${flags[@]}"
  read -ra flags < <(pkg-config --cflags --libs minimpi)
  c++ -std=c++20 "$project/embedded.cpp" -o embedded "${flags[@]}"
}

# run_programs LAUNCHER FOLDER: runs the project's programs that were built there.
run_programs() {
  local expect=$checkout/tests/support/expect_output
  "$expect" '3 ranks of minimpi' "$1" -n 3 "$2/mpi_c"
  "$expect" '3 ranks of minimpi' "$1" -n 3 "$2/mpi_cxx"
  "$expect" '9592 primes' "$2/embedded"
}
