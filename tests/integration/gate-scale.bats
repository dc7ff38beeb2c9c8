#!/usr/bin/env bats
# The gate at, and past, its stated limits.

load helpers
load gate

# has_jobs COUNT
has_jobs() {
  [ "$(ledger-jobs | wc -l)" = "$1" ]
}

@test "make -j512: every job queues, then runs once" {
  local i
  for i in {1..512}; do
    echo "write unit$i.c" >"unit$i.c"
  done
  write_makefile "buildguard $GCC"
  leave_no_room
  # Room for about ten of these tiny jobs at a time.
  BUILDGUARD_RESERVE=40M background make -j512 >said 2>&1
  local build=$!
  poll_until has_jobs 513
  assert_equal "$(find . -name 'unit*.attempts')" ""
  end_elder
  finish "$build"
  assert_equal "$(cat unit*.o said)" "$(printf '%s\n' unit*.c)"
  assert_equal "$(journal 'map(select(.outcome == "ok").job) | unique | length')" 513
  assert_nothing_left
}

@test "with all of the ledger's 1024 slots taken, a job waits for one" {
  need python3
  script a.c 'write a'
  buildguard "$GCC" -c a.c -o a.o
  background python3 -c 'import fcntl, signal, sys
ledger = open(sys.argv[1], "r+")
fcntl.lockf(ledger, fcntl.LOCK_EX, 1024)
open("taken", "w")
signal.pause()' "$BUILDGUARD_RUNTIME_DIR"/*/ledger-*
  local holder=$!
  poll_until test -e taken
  start_job a
  local job=$!
  sleep 0.5 # in which a job that did not wait would run
  assert_equal "$(attempts a.c)" 1
  kill "$holder"
  finish "$job"
  assert_equal "$(ended a.c .outcome | xargs)" "ok ok"
}

@test "a job with a response file of 1 MiB is understood, and so can be evicted" {
  { seq -f '-DFILLER_%012g' 50000 && echo -o a.o; } >options
  (($(stat -c %s options) > 1 << 20))
  leave_little_room
  script a.c 'first sh echo partial >a.o' "${OUTGROW[@]}"
  background buildguard "$GCC" -c a.c @options
  local job=$!
  await_eviction
  poll_until has_job waiting a.c
  [ ! -e a.o ]
  end_elder
  finish "$job"
}

@test "a command line of 1 MiB passes through the shim whole" {
  need shim
  script a.c 'sh wc -c </proc/$PPID/cmdline'
  seq -f '-DFILLER_%012g' 50000 >options
  local command='$GCC -c a.c -o a.o $(cat options); :'
  assert_equal "$(buildguard sh -c "$command")" "$(sh -c "$command")"
  assert_equal "$(ended a.c .outcome)" ok
}
