#!/bin/bash
# Runs in the emulated machine: mount the host's folders, run the command and switch off.
trap '/bin/busybox poweroff -nf' EXIT
set -e
declare folders command directory sve_bits
# shellcheck source=/dev/null
. /run/job/settings

for i in "${!folders[@]}"; do
    mkdir -p "${folders[i]}"
    # cache=mmap: writes reach the host at once, and files can still be mapped.
    busybox mount -t 9p -o trans=virtio,version=9p2000.L,msize=262144,cache=mmap "folder$i" "${folders[i]}"
done
tar -xf /run/job/installed.tar -C /
if [[ -e /proc/sys/abi/sve_default_vector_length ]]; then
    echo $((sve_bits / 8)) >/proc/sys/abi/sve_default_vector_length
fi
cd "$directory"

# Pipes, so that a command which opens /dev/stdout anew does not empty the file.
set +e
{
    {
        env -- "${command[@]}" </dev/null 3>&-
        echo $? >/run/job/status
    } 2>&1 >&3 | cat >>/run/job/stderr
} 3>&1 | cat >>/run/job/stdout
