# For people without root:  conda env create -f environment.yml && conda activate pcn
# Random123 is headers alone, and is not among these. Copy its include/Random123 folder into $CONDA_PREFIX/include.
name: pcn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - meson
  - ninja
  - pkg-config
  - eigen
  - libhwy
  - fmt
  - nlohmann_json
  - tomlplusplus
  - cli11
  - libarchive
  - zlib
  - libcurl
  - openssl
  - libpng
  - libjpeg-turbo
  - catch2
  - benchmark
  - libboost-devel
  - python>=3.11
  - openmpi
  - clangxx
  - compiler-rt
