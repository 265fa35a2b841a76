# What a plugin's author needs. It is fetched only for a machine that has none of its own.
name: weir-toolchain
channels: [conda-forge, nodefaults]
dependencies:
  - gcc=12
  - gxx=12
  - binutils
  - sysroot_linux-64=2.28
  - cmake
  - make
  - pkg-config
  - libcurl
