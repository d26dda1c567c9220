#!/bin/busybox sh
# shellcheck shell=dash
# The emulated machine's first process. The host's folder `job` holds what to do, and receives what came of it.
export PATH=/bin
busybox mkdir -p /proc /dev /root
busybox mount -t proc proc /proc
mount -t devtmpfs dev /dev
while read -r module; do
    insmod "/modules/$module"
done </modules/order

mount -t ext4 -o nobarrier,noinit_itable /dev/vda /root
mkdir -p /root/proc /root/sys /root/dev /root/run/job /dev/shm /dev/pts
mount -t tmpfs shm /dev/shm
mount -t devpts pts /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
mount -t 9p -o trans=virtio,version=9p2000.L job /root/run/job
mount -t sysfs sys /root/sys
ip link set lo up
echo 2 >/proc/sys/kernel/perf_event_paranoid
mount --move /dev /root/dev
mount --move /proc /root/proc
# Not chroot, under which the kernel refuses user namespaces.
exec busybox switch_root /root /bin/bash /run/job/run.sh
