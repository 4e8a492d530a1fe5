# shellcheck shell=bash
# Set-up shared by quickstart, test and CI. Sourcing it moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

jobs=$(nproc)
export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$jobs}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$jobs}

build_packages=(
  g++ gfortran cmake ninja-build pkg-config python3
  libasio-dev libspdlog-dev libfmt-dev libcli11-dev nlohmann-json3-dev
  libssl-dev libhwy-dev libhwloc-dev libgtest-dev
)

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

# install_packages NAME...: installs those that are missing. Without apt, it only names them.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. If the build fails, install your system's equivalents of:"
    echo "  $*"
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  if ! { "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${missing[@]}"; }; then
    echo "Could not install the packages. Run this as root, then try again:" >&2
    echo "  apt-get update && apt-get install ${missing[*]}" >&2
    return 1
  fi
}

# set_up [CMAKE OPTION]...: installs what the build needs and configures it in ./build.
set_up() {
  install_packages "${build_packages[@]}"
  cmake -S . -B build "$@"
}
