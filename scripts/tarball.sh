#!/usr/bin/env bash
# scripts/tarball.sh FILE.tar.gz: make a release for x86-64 that can be unpacked anywhere, and needs only glibc 2.28.
# Run it on Debian 12. It installs and downloads what it needs, and keeps its work in build/tarball.
set -euo pipefail
if [[ $# != 1 || $1 != *.@(tar.gz|tgz) || ! -d $(dirname -- "$1") ]]; then
    echo "Usage: $0 FILE.tar.gz, in a folder that exists" >&2
    exit 2
elif [[ $(uname -m) != x86_64 ]]; then
    echo "The release is made on and for x86-64. Here, build from source: see docs/installation.md." >&2
    exit 1
fi
archive=$(realpath -- "$1")
cd -P "$(dirname "$0")/.."
# shellcheck source=scripts/setup.sh
. scripts/setup.sh

work=$PWD/build/tarball
sysroot=$work/sysroot
libraries=$sysroot/usr/lib64
licences=$work/licences
# Without -B, Debian's gcc takes the host's C library and start-up files, whatever the sysroot.
flags="--sysroot=$sysroot -B$libraries -O2 -pipe"
if [[ $work == *[[:space:]]* ]]; then
    echo "hwloc cannot be built in $work, as that has a space. Move the checkout." >&2
    exit 1
fi

# fetch NAME SHA256 URL: unpack it as sources/NAME.
fetch() {
    local file=$work/downloads/${3##*/} folder=$work/sources/$1 part
    mkdir -p "$work/downloads" "$folder" "$licences/$1"
    if ! sha256sum --check --status <<<"$2 $file" 2>/dev/null; then
        curl --fail --silent --show-error --location --retry 3 --output "$file" "$3"
        sha256sum --check --quiet <<<"$2 $file"
    fi
    if [[ $file == *.conda ]]; then
        for part in info pkg; do
            unzip -p "$file" "$part-*" | tar -x --zstd --no-same-owner -C "$folder"
        done
    else
        tar -xf "$file" --no-same-owner --strip-components=1 -C "$folder"
    fi
    find "$folder" -type f \( -path '*/licenses/*' -o -path "$folder/COPYING" -o -path "$folder/LICENSE" \) \
        -exec cp {} "$licences/$1" \;
    echo "$3" >"$licences/$1/ORIGIN"
}

# from_debian PACKAGE: note the licence of an installed package.
from_debian() {
    mkdir -p "$licences/$1"
    cp "/usr/share/doc/$1/copyright" "$licences/$1"
    # shellcheck disable=SC2016
    dpkg-query -W -f 'https://sources.debian.org/src/${source:Package}/${source:Version}/\n' "$1" >"$licences/$1/ORIGIN"
}

# These two become hidden parts of libqprof.so. As shared libraries they would displace those of the measured
# program, and every MPI has an hwloc.
build_hwloc() (
    cd "$work/sources/hwloc"
    ./configure --quiet --prefix="$sysroot/usr" --libdir="$libraries" --enable-static --with-pic CC="gcc $flags" CFLAGS= \
        --disable-{shared,dependency-tracking,libxml2,io,libudev,plugins,cairo,readme}
    make -s -C include install
    make -s -j "$(nproc)" -C hwloc install
)

build_jansson() (
    cd "$work/sources/jansson"
    build_project build install -DCMAKE_C_COMPILER=gcc "-DCMAKE_C_FLAGS=$flags -fPIC" "-DCMAKE_INSTALL_PREFIX=$sysroot/usr" \
        "-DJANSSON_INSTALL_LIB_DIR=$libraries" -DJANSSON_{BUILD_DOCS,EXAMPLES}=OFF -DJANSSON_WITHOUT_TESTS=ON
)

make_sysroot() {
    local name sum url host=/usr/lib/x86_64-linux-gnu sources=$work/sources builds=()
    rm -rf "$sources" "$sysroot" "$licences" "$work/build"
    while read -r name sum url; do
        fetch "$name" "$sum" "$url"
    done < <(grep -v '^#' scripts/tarball-sources.txt)
    mv "$sources"/glibc/*/sysroot "$sysroot"
    # The kernel's headers are the host's, so that the seal knows recent system calls.
    cp -rL /usr/include/{linux,asm-generic,x86_64-linux-gnu/asm,Zydis,Zycore,csv.h,ut{hash,list}.h,seccomp*.h} \
        "$sources"/elfutils/include/* "$sysroot/usr/include"
    cp -a "$sources"/{libgomp,elfutils,zlib,zstd,liblzma,bzip2}/lib/*.so* "$host"/lib{Zydis,csv,seccomp,pfm}.so* \
        "$sources"/libgcc/lib/gcc/*/*/libgcc_eh.a "$libraries"
    ln -sf libgomp.so.1 "$libraries/libgomp.so"
    for name in libzydis-dev libcsv-dev uthash-dev libseccomp-dev libpfm4 libstdc++6; do
        from_debian "$name"
    done
    cp -r /usr/share/common-licenses "$licences"

    for name in hwloc jansson; do
        "build_$name" >"$work/$name.log" 2>&1 &
        builds+=($!)
    done
    for name in "${builds[@]}"; do
        wait "$name" || { tail -n 20 "$work"/*.log >&2 && return 1; }
    done
}

build() {
    local hidden=-Wl,--exclude-libs,libhwloc.a:libjansson.a:libsupc++.a,-rpath-link,$libraries
    build_project "$work/build" all -DCMAKE_BUILD_TYPE=None "-DCMAKE_C_FLAGS=$flags -DNDEBUG" -DCMAKE_C_COMPILER=gcc \
        "-DCMAKE_"{EXE,SHARED,MODULE}"_LINKER_FLAGS=$hidden" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_SKIP_INSTALL_RPATH=ON \
        "-DCMAKE_FIND_ROOT_PATH=$sysroot" "-DCMAKE_FIND_ROOT_PATH_MODE_"{LIBRARY,INCLUDE}=ONLY \
        -DCMAKE_LIBRARY_PATH=/usr/lib64 "-DCMAKE_BUILD_RPATH=$libraries" \
        "-DQPROF_DEMANGLER=$(gcc -print-file-name=libsupc++.a)"
}

# bundle FILE: bring in the libraries that it needs, other than glibc's, and have it find them from anywhere.
bundle() {
    local name folder
    folder=$(dirname "$1")
    for name in $(patchelf --print-needed "$1"); do
        [[ $name == @(ld-linux-*|lib@(c|m|dl|rt|pthread|resolv|qprof).so.*) ]] || add_library "$name"
    done
    # An RPATH, unlike a RUNPATH, comes before whatever a user's modules put in LD_LIBRARY_PATH.
    patchelf --force-rpath --set-rpath "\$ORIGIN/$(realpath --relative-to="$folder" "$bundled"):\$ORIGIN/$(
        realpath --relative-to="$folder" "$top/lib")" "$1"
    name=$(objdump -T "$1" | sed -n 's/.*\(GLIBC_2[0-9.]*\).*/\1/p' | sort -V | tail -n 1)
    if [[ $(printf '%s\n' "$name" GLIBC_2.28 | sort -V | tail -n 1) != GLIBC_2.28 ]]; then
        echo "${1#"$top"/} needs $name. Make the release on Debian 12, whose libraries do not." >&2
        return 1
    fi
}

add_library() {
    [[ ! -e $bundled/$1 ]] || return 0
    install -m 755 "$libraries/$1" "$bundled"
    bundle "$bundled/$1"
}

assemble() {
    local file files
    rm -rf "$work/stage"
    cmake --install "$work/build" --prefix "$top" >/dev/null
    mapfile -t files < <(find "$top/bin" "$top/lib" -type f \( -perm -u+x -o -name '*.so*' \))
    mkdir "$bundled"
    for file in "${files[@]}"; do
        bundle "$file"
    done
    add_library libpfm.so.4 # which is loaded on first use

    # For programs that link the static library.
    cp "$libraries"/lib{hwloc,jansson}.a "$bundled"
    ln -s libcsv.so.3 "$bundled/libcsv.so"
    sed -i "s|-L$libraries ||g; s|^Libs.private:|& -L\${libdir}/qprof/bundled -Wl,-rpath,\${libdir}/qprof/bundled|" \
        "$top/lib/pkgconfig/qprof.pc"
    sed -i "s|$libraries|\${_IMPORT_PREFIX}/lib/qprof/bundled|g" "$top/lib/cmake/qprof/qprof-config.cmake"
    cp -r "$licences" "$top/share/doc/qprof/licences"
}

install_packages tarball
recipe=$({ declare -f fetch from_debian build_{hwloc,jansson} make_sysroot && echo "$flags"; } |
    cat - scripts/tarball-sources.txt | sha256sum)
if [[ $(cat "$work/recipe" 2>/dev/null) != "$recipe" ]]; then
    echo "Gathering the libraries in $work" >&2
    rm -f "$work/recipe"
    make_sysroot
    echo "$recipe" >"$work/recipe"
fi
echo "Building qprof for glibc 2.28" >&2
build
top=$work/stage/qprof-$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$work/build/CMakeCache.txt")
bundled=$top/lib/qprof/bundled
assemble
tar -czf "$archive" --sort=name --owner=0 --group=0 --mode=go+rX,go-w -C "$work/stage" "${top##*/}"
echo "Wrote $archive. It has no loop rewriter for qplot tune, which needs libclang, and no PAPI." >&2
