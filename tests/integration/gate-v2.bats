#!/usr/bin/env bats
# The gate under cgroup v2. One guest plays every case, each in a cgroup of its own, and leaves
# NAME.status, NAME.events, NAME.said and NAME.journal for the tests to read.

load helpers
load gate

# in_pod NAME FILE=VALUE... -- COMMAND...: runs in the guest.
in_pod() {
  local name=$1 pod=/sys/fs/cgroup/$1 status=0
  mkdir -p "$pod/job" "$name"
  echo +memory >"$pod/cgroup.subtree_control"
  while shift && [ "$1" != -- ]; do
    echo "${1#*=}" >"$pod/${1%%=*}"
  done
  cp Makefile ./*.c "$name"
  (echo 0 >"$pod/job/cgroup.procs" && cd "$name" && BUILDGUARD_STATE_DIR=$PWD exec "${@:2}") \
    >"/out/$name.said" 2>&1 || status=$?
  echo "$status" >"/out/$name.status"
  cat "$name"/unit*.o >"/out/$name.objects" 2>/dev/null
  cp "$pod/memory.events" "/out/$name.events"
  cp "$name/journal.jsonl" "/out/$name.journal" 2>/dev/null || true
}

play_cases() {
  export BUILDGUARD_CPUS=8 BUILDGUARD_JOB_MEMORY=32M
  local kubernetes=(memory.max=160M memory.swap.max=0 memory.oom.group=1)
  # Reads the programs into the page cache, so that the pods are not charged for them.
  buildguard make --version >/dev/null
  in_pod unguarded "${kubernetes[@]}" -- make -j4
  in_pod group "${kubernetes[@]}" -- buildguard make -j4
  in_pod high memory.high=160M memory.swap.max=0 -- buildguard make -j4
  in_pod threads "${kubernetes[@]}" -- buildguard ../tools/nvcc -t 4 -c ../threaded.cu -o unit1.o
  in_pod score-group "${kubernetes[@]}" -- buildguard ../tools/gcc -c ../score.cu -o score.o
  in_pod score-protected -- sh -c 'echo -997 >/proc/self/oom_score_adj
    exec buildguard ../tools/gcc -c ../score.cu -o score.o'
  local large=(buildguard --spill-dir /disk --quiet ../tools/gcc -c ../large.cu -o unit1.o)
  in_pod spill-group memory.max=80M memory.swap.max=0 memory.oom.group=1 -- "${large[@]}"
  in_pod spill-high memory.high=80M memory.swap.max=0 -- "${large[@]}"
  in_pod swap memory.max=32M -- buildguard make -j2 unit1.o unit2.o
  # A cgroup namespace hides the pod, and with it the limit.
  in_pod hidden memory.high=110M memory.swap.max=0 -- unshare --cgroup --mount sh -c \
    'umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && exec buildguard make -j4'
  swapoff /dev/vda # or it would count towards CommitLimit
  local committed_kib
  committed_kib=$(awk '/^Committed_AS/ { print $2 }' /proc/meminfo)
  echo $((committed_kib + (128 << 10))) >/proc/sys/vm/overcommit_kbytes
  echo 2 >/proc/sys/vm/overcommit_memory
  in_pod strict-unguarded -- make -j4
  in_pod strict -- buildguard make -j4
}

setup_file() {
  gate_setup
  in-vm --check 2>/dev/null && [ -e "$SHIM" ] || return 0
  export RAMP_STEP_MIB=4 # the guest is slow enough by itself
  ramps 4 48
  # The guest is slow to start a job, so each stays at its peak until the others have caught up.
  sed -i 's/^work 300$/work 800/' unit*.c
  script score.cu 'sh cat /proc/self/oom_score_adj'
  install_puppet nvcc
  ramp hog.cu 200
  ramp large.cu 100
  sed -i 's/^write .*/check\nwrite unit1.c/' large.cu
  script threaded.cu "sh [ \"\$NVCC_APPEND_FLAGS\" = --threads=1 ] || $GCC ../hog.cu" 'write unit1.c'
  export VM_OUT=$BATS_FILE_TMPDIR/out
  mkdir "$VM_OUT"
  VM_SWAP=256 VM_DISK=512 in-vm bash -c "$(declare -f in_pod play_cases); play_cases"
}

setup() {
  common_setup
  need vm shim
  cd "$VM_OUT" || return
}

# count NAME EVENT: from memory.events.
count() {
  sed -n "s/^$2 //p" "$1.events"
}

# assert_built NAME COUNT
assert_built() {
  assert_equal "$(<"$1.status")$(without_closing_line <"$1.said")" 0
  assert_equal "$(<"$1.objects")" "$(seq -f unit%g.c "$2")"
  assert_equal "$(count "$1" oom_kill)" 0
}

@test "with memory.oom.group, one kill ends the whole unguarded build" {
  assert_equal "$(<unguarded.status)" 137
  (($(count unguarded oom_group_kill) > 0))
}

@test "with memory.oom.group, the guarded build survives" {
  assert_built group 4
  assert_equal "$(JOURNAL=group.journal journal 'map(.source | values) | unique')" '["cgroup-v2"]'
}

@test "with memory.oom.group, a threaded nvcc is rescued before the kernel acts" {
  assert_built threads 1
  assert_equal "$(JOURNAL=threads.journal restart_reasons)" nvcc-threads
}

@test "a job does not draw the kernel's killer to a whole container, or to a protected one" {
  assert_equal "$(<score-group.said) $(<score-protected.said)" "0 -997"
}

@test "under memory.high the build is never throttled" {
  assert_built high 4
  assert_equal "$(count high high)" 0
}

@test "a job larger than the limit is spilled, under memory.oom.group and under memory.high" {
  need spill
  for name in spill-group spill-high; do
    assert_built "$name" 1
    assert_equal "$(JOURNAL=$name.journal restart_reasons)" spill
  done
}

@test "with swap, jobs larger than the limit finish, and their swap is counted" {
  assert_built swap 2
  JOURNAL=swap.journal journal_has '.event == "end" and .peak_bytes > 40 * 1048576'
}

@test "memory pressure reveals a limit that cannot be read" {
  assert_built hidden 4
  assert_equal "$(JOURNAL=hidden.journal journal 'map(.source | values) | unique')" '["meminfo"]'
  assert_equal "$(JOURNAL=hidden.journal restart_reasons)" evicted
}

@test "with strict overcommit, where allocations fail unguarded, the build passes" {
  assert_equal "$(<strict-unguarded.status)" 2
  assert_built strict 4
  assert_equal "$(JOURNAL=strict.journal journal 'map(.source | values) | unique')" '["overcommit"]'
}
