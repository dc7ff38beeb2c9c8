#!/usr/bin/env bats
# A job sees the surroundings that it would have seen, and costs its neighbours nothing.

load helpers
load gate

@test "a job has its caller's descriptors, process group, signal state and umask, and no more" {
  script a.c 'sh grep -E "^(Umask|SigBlk|SigIgn|NSpgid|NSsid)" /proc/$(ps -o ppid= $PPID | xargs)/status' \
    'sh ls /proc/$(ps -o ppid= $PPID | xargs)/fd'
  local caller=(env --ignore-signal=HUP --block-signal=USR1)
  umask 027
  "${caller[@]}" "$GCC" -c a.c -o a.o >plain 7</dev/null
  "${caller[@]}" buildguard "$GCC" -c a.c -o a.o >gated 7</dev/null
  diff plain gated
}

@test "and its caller's variables and limits" {
  script a.c 'sh env | grep -vE "^(_|MAX_JOBS|NVCC_THREADS)=" | sort' \
    'sh cat /proc/self/limits'
  "$GCC" -c a.c -o a.o >plain
  buildguard "$GCC" -c a.c -o a.o >gated
  diff plain gated
}

@test "a program that rustc builds from its environment is the same" {
  need rustc
  echo 'pub static DIR: Option<&str> = option_env!("TMPDIR");' >a.rs
  rustc --crate-type lib --emit asm a.rs -o plain.s
  buildguard rustc --crate-type lib --emit asm a.rs -o gated.s
  cmp plain.s gated.s
  assert_equal "$(compiled a.rs)" 1
}

@test "a umask that forbids everything spoils nothing for later builds" {
  script a.c 'sh umask'
  run -0 sh -c 'umask 777; buildguard $GCC -c a.c -o a.o'
  assert_equal "$output" 0777
  assert_equal "$(find "$BUILDGUARD_STATE_DIR" "$BUILDGUARD_RUNTIME_DIR" ! -perm -600)" ""
}

@test "a job offers itself to the kernel's OOM killer before the build tool" {
  script a.c 'sh cat /proc/self/oom_score_adj'
  run -0 buildguard "$GCC" -c a.c -o a.o
  ((output > $(</proc/self/oom_score_adj)))
}

@test "but not one that could not be run again" {
  script a.c 'sh cat /proc/self/oom_score_adj'
  run -0 buildguard "$GCC" -time=log a.c -o program
  assert_equal "$(ended a.c .outcome) $output" "ok $(</proc/self/oom_score_adj)"
}

@test "nor once it can no longer be run again" {
  script a.c 'say data' 'touch a.ready' 'await a.release'
  start_job a
  poll_until test -e a.ready
  poll_until cmp -s /proc/self/oom_score_adj "/proc/$(<a.c.attempts)/oom_score_adj"
  touch a.release
  finish $!
}

@test "a daemon that a job leaves behind gets its caller's score back" {
  script a.c "sh setsid $GCC daemon.c </dev/null >/dev/null 2>&1 &" 'await daemon.ready'
  script daemon.c 'touch daemon.ready' 'await nothing'
  buildguard "$GCC" -c a.c -o a.o 3>&-
  cmp /proc/self/oom_score_adj "/proc/$(<daemon.c.attempts)/oom_score_adj"
}

@test "in a sandbox that polices writes, none is tried outside its list" {
  need strace
  script a.c 'write a'
  # A sanitizer that is given a log_path makes its directory, which would count as our write.
  unset UBSAN_OPTIONS
  SANDBOX_ON=1 SANDBOX_WRITE=$BATS_TEST_TMPDIR ASAN_OPTIONS=detect_leaks=0 \
    strace -f -o trace -e trace=open,openat,mkdir \
    buildguard --state-dir /proc/outside "$GCC" -c a.c -o a.o
  assert_contains "$(<trace)" ledger-
  assert_equal "$(grep -E 'O_WRONLY|O_RDWR|mkdir' trace | grep '"/' | grep -v "\"$BATS_TEST_TMPDIR")" ""
}

@test "a process that is given the id of one that has ended does not end a job" {
  need namespaces
  script a.c 'touch a.ready' 'await a.release' 'write a'
  write_lines Makefile 'all:' $'\t@sh -c "buildguard $$GCC -c a.c -o a.o; echo \\$$? >status" & \\' \
    $'\tuntil [ -e a.ready ]; do sleep 0.01; done; echo $$$$ >shell.pid'
  unshare --pid --fork --mount-proc bash -ec 'make
    id=$(<shell.pid)
    until [ "${!:-}" = "$id" ]; do echo $((id - 1)) >/proc/sys/kernel/ns_last_pid; sleep 600 & done
    sleep 1.2 # in which the supervisor looks for its build tool
    touch a.release
    until [ -s status ]; do sleep 0.01; done'
  assert_equal "$(<status) $(<a.o)" "0 a"
}
