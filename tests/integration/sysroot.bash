# Made-up machines for --sysroot, in ./root: `load sysroot`. Sizes are given as 512M or 8G.

bytes() {
  numfmt --from=iec --invalid=ignore "$1"
}

# put PATH LINE...: a file of the made-up machine.
put() {
  write_lines "root/$1" "${@:2}"
}

# host TOTAL AVAILABLE CPU_LIST: starts afresh, with no cgroups.
host() {
  rm -rf root
  put proc/meminfo "MemTotal: $(($(bytes "$1") / 1024)) kB" "MemFree: 1024 kB" \
    "MemAvailable: $(($(bytes "$2") / 1024)) kB"
  put proc/self/status $'Name:\tbuildguard' $'Cpus_allowed:\tff' $'Cpus_allowed_list:\t'"$3"
  put proc/self/mountinfo "20 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"
  : >root/proc/self/cgroup
}

# mount_v2 OWN_PATH [MOUNT_POINT [MOUNT_ROOT]]
mount_v2() {
  echo "0::$1" >>root/proc/self/cgroup
  echo "30 20 0:26 ${3:-/} ${2:-/sys/fs/cgroup} rw,nosuid shared:4 - cgroup2 cgroup2 rw" \
    >>root/proc/self/mountinfo
}

# mount_v1 CONTROLLERS OWN_PATH [MOUNT_ROOT]: at /sys/fs/cgroup/CONTROLLERS
mount_v1() {
  echo "4:$1:$2" >>root/proc/self/cgroup
  echo "31 20 0:27 ${3:-/} /sys/fs/cgroup/$1 rw,nosuid - cgroup cgroup rw,$1" \
    >>root/proc/self/mountinfo
}

# cgroup DIR FILE=VALUE...: DIR is under /sys/fs/cgroup.
cgroup() {
  local pair
  for pair in "${@:2}"; do
    put "sys/fs/cgroup/$1/${pair%%=*}" "$(bytes "${pair#*=}")"
  done
}

# memory_stat DIR KEY=SIZE...
memory_stat() {
  local pair lines=()
  for pair in "${@:2}"; do
    lines+=("${pair%%=*} $(bytes "${pair#*=}")")
  done
  put "sys/fs/cgroup/$1/memory.stat" "${lines[@]}"
}

# container LIMIT USAGE CPU_LIST: a cgroup v2 namespace on a large host.
container() {
  host 1024G 900G "$3"
  mount_v2 /
  cgroup . "memory.max=$1" memory.high=max "memory.current=$2"
  memory_stat . "anon=$2" active_file=0 inactive_file=0 slab_reclaimable=0
}

# explain [ARGUMENT]...: the JSON for ./root.
explain() {
  buildguard --sysroot root --explain --json "$@"
}

# assert_memory LIMIT HEADROOM SOURCE [OPTION]...
assert_memory() {
  local json
  json=$(explain "${@:4}")
  assert_equal "$(jq -r '.memory | "\(.limit_bytes) \(.headroom_bytes) \(.source)"' <<<"$json")" \
    "$(bytes "$1") $(bytes "$2") $3"
}

assert_cpus() {
  assert_json "$(explain)" ".cpus == $1"
}
