# shellcheck shell=bash
# The cluster in the guest: a login node, where slurmctld and this shell run, and node1 and node2.
#
# The nodes share a kernel and its loopback. Each has its own name, process ids, /tmp, /dev/shm and
# NFS mount of /home, with a cache of its own. Each claims 32 CPUs and 64 GiB, far more than the guest has.

USER_NAME=builder
NODES=(node1 node2)
LOGS=/var/log/slurm
# Slurm 22.05 overlooks the controller that the kernel lists last, so that is one it does not need.
CONTROLLERS='+cpuset +cpu +memory +pids'

give_up() {
  echo "FAILED: $*"
  exit 1
}

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 180))
  until "${@:2}" &>/dev/null; do
    ((SECONDS < deadline)) || give_up "waited in vain for $1"$'\n'"$(tail -n 5 "$LOGS"/*)"
    sleep 0.5
  done
}

install_files() {
  local tree daemon
  for tree; do
    tar -C "$tree" --exclude=./usr/share -c . | tar -C / -x --keep-directory-symlink --no-overwrite-dir
  done
  for daemon in slurmctld slurmd slurmstepd; do
    [ ! -e "/usr/sbin/$daemon-wlm" ] || ln -sf "$daemon-wlm" "/usr/sbin/$daemon"
  done
}

mount_home() {
  mount -t nfs4 -o vers=4.2,nosharecache 127.0.0.1:/ /home
}

start_nfs() {
  local module
  for module in sunrpc grace lockd nfs_acl auth_rpcgss dns_resolver nfsd nfs nfsv4; do
    /.in-vm/busybox insmod "$(find "/lib/modules/$(uname -r)" -name "$module.ko")"
  done
  mkdir -p /disk/home /var/lib/nfs/v4recovery
  # The server takes the mounts for one client, so it would never recall a delegation between them.
  echo 0 >/proc/sys/fs/leases-enable
  mount -t nfsd nfsd /proc/fs/nfsd
  touch /etc/exports /var/lib/nfs/etab
  exportfs -o rw,async,fsid=0,no_subtree_check 127.0.0.1:/disk/home
  rpc.mountd --no-nfs-version 3
  rpc.nfsd --no-nfs-version 3 --grace-time 10 --lease-time 10 4
  mount_home
}

start_services() {
  hostname login
  echo "127.0.0.1 localhost login ${NODES[*]}" >/etc/hosts
  /.in-vm/busybox ip link set lo up
  # Slurm resolves no name on a machine whose only address is 127.0.0.1.
  /.in-vm/busybox ip address add 127.0.0.2/8 dev lo
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  echo "$CONTROLLERS" >/sys/fs/cgroup/cgroup.subtree_control
  useradd --no-log-init --shell /bin/bash "$USER_NAME"
  chown -R "$USER_NAME" /opt/venv
  start_nfs
  mkdir -p /run/munge
  mungekey --create --force
  munged --force
}

# write_slurm_conf cgroup|scaled|polling
# `scaled` gives a job a hundredth of the memory that it asks for, so a real request fits the guest.
write_slurm_conf() {
  mkdir -p /etc/slurm
  cat >/etc/slurm/slurm.conf <<CONF
ClusterName=lab
SlurmctldHost=login
SlurmUser=root
StateSaveLocation=/var/spool/slurm/state
SlurmdSpoolDir=/var/spool/slurm/%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmctldLogFile=$LOGS/slurmctld.log
SlurmdLogFile=$LOGS/%n.log
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
MessageTimeout=60
MpiDefault=none
MailProg=/bin/true
NodeName=node1 Port=6821 CPUs=32 RealMemory=65536
NodeName=node2 Port=6822 CPUs=32 RealMemory=65536
PartitionName=all Nodes=ALL Default=YES
CONF
  if [ "$1" = polling ]; then
    printf '%s\n' ProctrackType=proctrack/linuxproc TaskPlugin=task/none \
      JobAcctGatherType=jobacct_gather/linux JobAcctGatherFrequency=1 JobAcctGatherParams=OverMemoryKill
  else
    printf '%s\n' ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup JobAcctGatherType=jobacct_gather/cgroup
  fi >>/etc/slurm/slurm.conf
  printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes ConstrainRAMSpace=yes ConstrainSwapSpace=yes \
    "AllowedRAMSpace=$([ "$1" = scaled ] && echo 1 || echo 100)" >/etc/slurm/cgroup.conf
}

# The first process of a node. Its end takes all the others along.
run_node() {
  hostname "$1"
  mount -t tmpfs shm /dev/shm
  mount -t tmpfs tmp /tmp
  umount --lazy /home
  mount_home
  slurmd -D -N "$1" &>/dev/null &
  wait
}
export -f run_node mount_home

are_nodes_idle() {
  [ "$(sinfo --noheader --format '%D %t')" = "${#NODES[@]} idle" ]
}

# use_cluster KIND: starts Slurm as `write_slurm_conf` sets it up, unless it already runs so. Sets $cluster.
use_cluster() {
  local node
  [ "${cluster:-}" != "$1" ] || return 0
  if [ -n "${cluster:-}" ]; then
    kill -KILL "${daemons[@]}"
    wait "${daemons[@]}" 2>/dev/null || true
  fi
  cluster=$1
  rm -rf /var/spool/slurm
  mkdir -p /var/spool/slurm/{state,node1,node2} "$LOGS" /sys/fs/cgroup/system.slice
  echo "$CONTROLLERS" >/sys/fs/cgroup/system.slice/cgroup.subtree_control
  write_slurm_conf "$1"
  setsid slurmctld -D -i &>/dev/null &
  daemons=($!)
  for node in "${NODES[@]}"; do
    mkdir -p "/sys/fs/cgroup/system.slice/$node.service"
    (
      cd /
      echo 0 >"/sys/fs/cgroup/system.slice/$node.service/cgroup.procs"
      exec setsid unshare --uts --pid --mount-proc --kill-child bash -c "run_node $node" &>"$LOGS/$node.out"
    ) &
    daemons+=($!)
  done
  await "the nodes to join" are_nodes_idle
}

# Sets $home. It is never used twice, since a node's cache would keep the files that were removed.
new_home() {
  home=$(mktemp -d /disk/home/XXXXXX)
  chown "$USER_NAME:" "$home"
  home=${home#/disk}
}

# as_user LINE: runs a shell line on the login node.
as_user() {
  setpriv --reuid "$USER_NAME" --regid "$USER_NAME" --init-groups env -i -C "$home" HOME="$home" \
    PATH=/opt/stand-in:/opt/venv/bin:/usr/local/bin:/usr/bin PIP_NO_INDEX=1 bash -ec "$1"
}

# The kernel's kills, and the times that Slurm found a job over its allocation.
count_kills() {
  awk '$1 == "oom_kill" { count += $2 } /exceeded memory limit/ { count++ } END { print count }' \
    /proc/vmstat "$LOGS"/node?.log
}
