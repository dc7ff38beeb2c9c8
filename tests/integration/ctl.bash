# Made-up machines and journals for the tests of buildguardctl: `load ctl`, after `load helpers`.

export MIB=1048576 GIB=1073741824

# make_machine ROOT: 16 GiB, of which 12 are available, and 8 CPUs, with no cgroup in sight.
make_machine() {
  write_lines "$1/proc/meminfo" 'MemTotal: 16777216 kB' 'MemAvailable: 12582912 kB' \
    'SwapTotal: 2097152 kB' 'SwapFree: 1048576 kB'
  write_lines "$1/proc/self/status" $'Cpus_allowed_list:\t0-7'
}

# make_container ROOT: the same, under a cgroup v2 limit of 4 GiB with 3 of headroom, and 2.5 CPUs.
make_container() {
  make_machine "$1"
  write_lines "$1/proc/self/cgroup" 0::/pod
  write_lines "$1/proc/self/mountinfo" '31 27 0:28 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw'
  local pod=$1/sys/fs/cgroup/pod
  write_lines "$pod/memory.max" $((4 * GIB))
  write_lines "$pod/memory.current" $((2 * GIB))
  write_lines "$pod/memory.stat" "active_file $GIB" 'inactive_file 0'
  write_lines "$pod/memory.events" 'oom_kill 3'
  write_lines "$pod/cpu.max" '250000 100000'
  write_lines "$pod/cpu.stat" 'usage_usec 1000'
}

# make_card ROOT CARD VENDOR [FILE=CONTENT]...
make_card() {
  local device=$1/sys/class/drm/$2/device pair
  write_lines "$device/vendor" "$3"
  for pair in "${@:4}"; do
    write_lines "$device/${pair%%=*}" "${pair#*=}"
  done
}

# use_mock_nvml [CFLAG]...: it has no driver until MOCK_NVML names a machine.
use_mock_nvml() {
  local dir=$BATS_FILE_TMPDIR/nvml$*
  [ -d "$dir" ] || {
    mkdir "$dir"
    cc -shared -fPIC "$@" "$SOURCE_DIR/tests/lab/mock-nvml.c" -o "$dir/libnvidia-ml.so.1"
  }
  export LD_LIBRARY_PATH=$dir
  ! grep -qs 0x1002 /sys/class/drm/card*/device/vendor || lacking "needs a machine with no AMD GPU"
}

# use_rocm_smi SCRIPT
use_rocm_smi() {
  write_lines rocm/rocm-smi '#!/bin/sh' "$1"
  chmod +x rocm/rocm-smi
  PATH=$PWD/rocm:$PATH
}

# record EVENT BUILD JOB SECOND [MEMBERS]: adds a line to the journal.
record() {
  mkdir -p "$BUILDGUARD_STATE_DIR"
  printf '{"v":1,"event":"%s","build":"%s","job":"%s","time_ms":%d%s}\n' "$1" "$2" "$3" \
    $((1800000000000 + $4 * 1000)) "${5:+,$5}" >>"$JOURNAL"
}

# record_start BUILD JOB SECOND WAITED_SECONDS: the job is named after its file.
record_start() {
  record start "$1" "$2" "$3" "$(job_members "$2" "$4"),\"dir\":\"/src/$1\""
}

# record_end BUILD JOB SECOND WAITED_SECONDS RAN_SECONDS PEAK_MIB [OUTCOME STATUS [MEMBERS]]
record_end() {
  record end "$1" "$2" "$3" "$(job_members "$2" "$4"),\"outcome\":\"${7:-ok}\",\"status\":${8:-0},$(
    attempt_members "$5" "$6"
  )${9:+,$9}"
}

job_members() {
  printf '"compiler":"g++","file":"%s","wait_ms":%d,"limit_bytes":%d,"source":"cgroup-v2"' \
    "$1" $(($2 * 1000)) "$GIB"
}

# attempt_members RAN_SECONDS PEAK_MIB
attempt_members() {
  local kib=$(($2 * 1024)) curve
  printf -v curve "$kib %.0s" {1..16}
  printf '"run_ms":%d,"peak_bytes":%d,"curve_kib":"%s"' $(($1 * 1000)) $(($2 * MIB)) "${curve% }"
}

# The commands that buildguardctl --help lists.
ctl_commands() {
  buildguardctl --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'
}

# ctl_flags COMMAND...: the flags that their --help explains, sorted.
ctl_flags() {
  local command
  for command; do buildguardctl "$command" --help; done | grep -oP '^  \K--[a-z-]+' | sort -u
}

# assert_refused PART ARGUMENT...: one line that holds PART, nothing on stdout, and status 125.
assert_refused() {
  run -125 --separate-stderr buildguardctl "${@:2}"
  assert_equal "$output" ""
  assert_equal "${#stderr_lines[@]}" 1
  assert_contains "$stderr" "buildguardctl: "
  assert_contains "$stderr" "$1"
}
