# A toolchain file for Debian's AArch64 cross compiler.
# AARCH64_ROOT names a folder into which Debian's arm64 packages have been unpacked.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(root $ENV{AARCH64_ROOT})
set(libraries ${root}/usr/lib/aarch64-linux-gnu)
set(CMAKE_PREFIX_PATH ${root}/usr)
# OpenSSL keeps its configuration there.
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${root}/usr/include/aarch64-linux-gnu)
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${libraries})
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${root})
