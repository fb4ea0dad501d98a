#!/usr/bin/env bash
# The first process of the node's container. It prepares what a kubelet expects of a machine.
set -euo pipefail
address=$1

ip address add "$address/32" dev lo

# The container has a cgroup namespace, so these mounts show only its own subtree.
for folder in $(findmnt --noheadings --list --types cgroup,cgroup2 --output TARGET); do
    mount -o remount,bind,rw "$folder"
done

# Under cgroup v2, a group that holds processes cannot pass controllers on to the pods' groups.
if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
    mkdir /sys/fs/cgroup/init
    echo $$ >/sys/fs/cgroup/init/cgroup.procs
fi

# /proc/sys stays read-only, except for the settings that belong to a network namespace.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net

# A kubelet insists on these values. They are the whole machine's, so it is shown copies.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    copy=$(mktemp)
    echo "${setting#*=}" >"$copy"
    mount --bind --read-only "$copy" "/proc/sys/${setting%=*}"
done

# It also reads the kernel's log, of which it needs nothing here.
touch /dev/kmsg
mkdir /var/lib/volume

echo ready
sleep infinity &
wait # Meanwhile bash reaps the orphans.
