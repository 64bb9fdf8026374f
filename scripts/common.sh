# shellcheck shell=bash
# Shared by the scripts in this folder: finds what is missing, installs it where that is possible, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Debian's names. `is_present` says how to recognise each on any system.
build_packages=(g++ meson ninja-build pkg-config libeigen3-dev libhwy-dev librandom123-dev libfmt-dev nlohmann-json3-dev
  libtomlplusplus-dev libcli11-dev libarchive-dev zlib1g-dev libcurl4-openssl-dev libssl-dev libpng-dev
  libturbojpeg0-dev libcsv-dev)
test_packages=(catch2 libboost-context-dev libbenchmark-dev libopenmpi-dev openmpi-bin)
sanitizer_packages=(clang libclang-rt-dev)
lint_packages=(git clang-format clang-tidy-22)
python_packages=(python3-venv python3-dev)
data_folder=${XDG_CACHE_HOME:-${HOME:-}/.cache}/pcn/fashion-mnist

say() { echo "$*" >&2; }

is_present() {
  case $1 in
    g++) command -v "${CXX:-c++}" ;;
    clang) command -v clang++ ;;
    libclang-rt-dev) clang++ -fsanitize=address -x c++ - -o /dev/null <<<'int main() {}' ;;
    ninja-build) command -v ninja ;;
    libeigen3-dev) pkg-config --exists eigen3 ;;
    libhwy-dev) pkg-config --exists libhwy ;;
    librandom123-dev) "${CXX:-c++}" ${CPPFLAGS:-} -E -x c++ - <<<"#include <Random123/philox.h>" ;;
    libfmt-dev) pkg-config --exists fmt ;;
    nlohmann-json3-dev) pkg-config --exists nlohmann_json ;;
    libtomlplusplus-dev) pkg-config --exists tomlplusplus ;;
    libcli11-dev) pkg-config --exists CLI11 ;;
    libarchive-dev) pkg-config --exists libarchive ;;
    zlib1g-dev) pkg-config --exists zlib ;;
    libcurl4-openssl-dev) pkg-config --exists libcurl ;;
    libssl-dev) pkg-config --exists libcrypto ;;
    libpng-dev) pkg-config --exists libpng ;;
    libturbojpeg0-dev) pkg-config --exists libturbojpeg ;;
    # Optional, so it is wanted only where this script can install it.
    libcsv-dev) [[ -f /usr/include/csv.h || -n ${CONDA_PREFIX:-} || ! -f /etc/debian_version ]] ;;
    catch2) pkg-config --exists catch2 ;;
    libboost-context-dev) "${CXX:-c++}" ${CPPFLAGS:-} -E -x c++ - <<<"#include <boost/context/fiber.hpp>" ;;
    libbenchmark-dev) pkg-config --exists benchmark ;;
    libopenmpi-dev) command -v mpicxx ;;
    openmpi-bin) command -v mpirun ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    python3-dev) test -f "$("${PYTHON:-python3}" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ;;
    dataset-fashion-mnist) ls "$data_folder"/train-images* || ls /usr/share/datasets/fashion-mnist/train-images* ;;
    *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

# give_up REASON PACKAGE...
give_up() {
  say "Missing (by their Debian names): ${*:2}"
  say "They were not installed, because $1."
  say "Without root, see $root/environment.yml for the compiler and libraries from conda-forge."
  if [[ " ${*:2} " == *" dataset-fashion-mnist "* ]]; then
    say "For the data, put the four *-ubyte.gz files of Fashion-MNIST in $data_folder"
  fi
  exit 1
}

# install_missing PACKAGE...
install_missing() {
  local package missing=() as_root=()
  for package in "$@"; do is_present "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0

  [[ -z ${CONDA_PREFIX:-} ]] || give_up "a conda environment is active ($CONDA_PREFIX)" "${missing[@]}"
  [[ -f /etc/debian_version ]] || give_up "this is not Debian or Ubuntu" "${missing[@]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || give_up "that needs root or sudo" "${missing[@]}"
    as_root=(sudo)
  fi

  say "Missing: ${missing[*]}. Updating the package lists."
  "${as_root[@]}" apt-get update -qq >&2 || give_up "apt-get update failed" "${missing[@]}"
  local wanted=()
  for package in "${missing[@]}"; do
    # From version 3 on, Catch2's headers and libraries have a package of their own.
    if [[ $package == catch2 ]] && apt-cache show libcatch2-dev 2>/dev/null | grep '^Version' >/dev/null; then
      package=libcatch2-dev
    fi
    # While pkg-config itself is missing, installed libraries look missing too.
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || wanted+=("$package")
  done
  ((${#wanted[@]} > 0)) || give_up "Debian's packages are there already; check PATH, CXX and PKG_CONFIG_PATH" "${missing[@]}"
  say "Installing: ${wanted[*]}"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${wanted[@]}" >&2 ||
    give_up "apt-get install failed" "${wanted[@]}"
}

# Gives .venv-dev what the Python package's build, its tests and the linters need.
install_python_tools() {
  local wanted=$root/scripts/requirements.txt folder=$root/.venv-dev
  install_missing "${python_packages[@]}"
  if cmp -s "$wanted" "$folder/installed.txt"; then return; fi
  say "Installing in .venv-dev: $(xargs <"$wanted")"
  python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check -r "$wanted"
  cp "$wanted" "$folder/installed.txt"
}

# configure FOLDER [MESON_OPTION...]
configure() {
  local folder=$root/$1
  shift
  if [[ ! -f $folder/build.ninja ]]; then
    meson setup "$folder" "$root" "$@" >&2
  elif (($# > 0)); then
    meson setup --reconfigure "$folder" "$root" "$@" >&2
  fi
}

# build FOLDER [MESON_OPTION...]
build() {
  configure "$@"
  meson compile -C "$root/$1" >&2
}
