#!/usr/bin/env bash
# Make the binary release, and use it as an ordinary user of Debian 11, which has a compiler and nothing else.
# With a file, use that release. It needs root.
set -euo pipefail
release=${1:+$(realpath "$1")}
cd -P "$(dirname "$0")/.."
# shellcheck source=scripts/setup.sh
. scripts/setup.sh
if [[ $(uname -m) != x86_64 ]] || ! unshare --mount chroot / true 2>/dev/null; then
    echo "Skipped: trying the release on an older system takes x86-64 and root." >&2
    exit 0
fi
root=$PWD/build/old-system
home=$root/home/user

# Unpacking is enough, and far quicker than installing.
make_root() {
    [[ ! -e $root/usr/bin/cc ]] || return 0
    rm -rf "$root"
    mkdir -p "$root"
    mmdebstrap --quiet --variant=extract --include=bash,dash,coreutils,grep,tar,gzip,libc-bin,gcc,libc6-dev,pkg-config \
        bullseye "$root" "deb http://deb.debian.org/debian bullseye main"
    mkdir -p "$root"/{proc,sys,dev,tmp}
    chmod 1777 "$root/tmp"
    ln -s gcc "$root/usr/bin/cc"
}

as_user() {
    # shellcheck disable=SC2016
    unshare --mount sh -ec 'for part in proc sys dev; do mount --rbind /$part "$0/$part"; done
        exec chroot --userspec=1000:1000 "$0" /usr/bin/env -i -C /home/user HOME=/home/user PATH=/usr/bin:/bin "$@"' \
        "$root" "$@"
}

install_packages old-system tarball
make_root &
if [[ -z $release ]]; then
    release=$PWD/build/qprof.tar.gz
    scripts/tarball.sh "$release"
fi
wait $!

# Nothing in it asks for more than glibc 2.28, or for another library of the system's.
rm -rf "$home"
mkdir -p "$home/unpacked"
tar -xzf "$release" -C "$home/unpacked"
mapfile -t binaries < <(find "$home/unpacked" -type f \( -perm -u+x -o -name '*.so*' \) -not -path '*/share/*')
newest=$(objdump -T "${binaries[@]}" | grep -o 'GLIBC_2[0-9.]*' | sort -uV | tail -n 1)
[[ $newest =~ ^GLIBC_2\.([0-9]|1[0-9]|2[0-8])(\.|$) ]] || { echo "The release needs $newest." >&2 && exit 1; }
for name in $(objdump -p "${binaries[@]}" | awk '$1 == "NEEDED" { print $2 }' | sort -u); do
    [[ $name == @(ld-linux-*|lib@(c|m|dl|rt|pthread|resolv).so.*) || $(find "$home/unpacked" -name "$name") ]] ||
        { echo "The release lacks $name." >&2 && exit 1; }
done
rm -r "$home/unpacked"

cp "$release" "$home/qprof.tar.gz"
cp tests/old_system_user.sh "$home"
chown -R 1000:1000 "$home"
as_user bash old_system_user.sh
echo "The release works on Debian 11."
