# shellcheck shell=bash
# A user's project in a scratch folder outside the checkout, and the check of what it builds.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
project=$scratch/project
cp -r "$checkout/tests/install/project" "$project"

# run_programs LAUNCHER FOLDER: runs whichever of the project's programs were built there.
run_programs() {
  local expect=$checkout/tests/support/expect_output
  "$expect" '3 ranks of minimpi' "$1" -n 3 "$2/mpi_c"
  "$expect" '3 ranks of minimpi' "$1" -n 3 "$2/mpi_cxx"
}
