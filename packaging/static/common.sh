# shellcheck shell=bash disable=SC2034,SC2016
# Sourced from the repository's root with $arch set: the toolchain and paths of a static build.

# shellcheck disable=SC2154
case $arch in
amd64) cpu=x86_64 ;;
arm64) cpu=aarch64 ;;
*)
    echo "The architecture must be amd64 or arm64, not \"$arch\"." >&2
    exit 2
    ;;
esac
triplet=$cpu-linux-gnu
work=$PWD/build/release/$arch
sysroot=$work/sysroot
libdir=$sysroot/usr/lib/$triplet
jobs=${JOBS:-$(nproc)}

# Debian has static archives of these. It has none of the next, or one that needs a shared library.
stock_packages=(
    libc6-dev linux-libc-dev libdeflate-dev libevent-dev liblmdb-dev libnghttp2-dev libpcre2-dev
    libprotobuf-c-dev libssl-dev libunistring-dev libxxhash-dev libyaml-dev libzstd-dev nettle-dev
    uthash-dev
)
rebuilt_packages=(libcjson-dev libcurl4-openssl-dev libmicrohttpd-dev libmodpbase64-dev)

# A cross compiler looks in its own, older C library before the sysroot's unless it is told not to.
export CC=$triplet-gcc
export CFLAGS="-O2 -D_FORTIFY_SOURCE=2 -fstack-protector-strong -ffunction-sections -fdata-sections \
--sysroot=$sysroot -isystem $sysroot/usr/include/$triplet -isystem $sysroot/usr/include \
-ffile-prefix-map=$PWD=."
export LDFLAGS="-static-pie -B$libdir -L$libdir -Wl,--gc-sections,-z,relro,-z,now"
export PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$libdir/pkgconfig
cmake_flags=(
    -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$cpu"
    -DCMAKE_BUILD_TYPE=None -DCMAKE_FIND_ROOT_PATH="$sysroot" -DCMAKE_INSTALL_PREFIX=/usr
    -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}"=ONLY"
    -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER -DPKG_CONFIG_ARGN=--static
)

# apt with lists of its own, so that the machine needs no second architecture and no deb-src lines.
private_apt() {
    apt-get -qq -o Dir::State="$work/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$work/apt" \
        -o Dir::Etc::SourceList="$work/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o APT::Architecture="$arch" -o APT::Architectures="$arch" -o APT::Sandbox::User=root "$@"
}

# Prints NAME=VERSION of the source that a downloaded package was built from.
source_of() {
    dpkg-deb --show --showformat '${source:Package}=${source:Version}\n' "$work/debs/$1"_*.deb
}
