#!/usr/bin/env bats
# The gate at, and past, its stated limits.

load helpers
load gate

# has_jobs COUNT
has_jobs() {
  [ "$(ledger-jobs | wc -l)" = "$1" ]
}

write_units() {
  local i
  export BUILDGUARD_CPUS=2
  for ((i = 1; i <= $1; i++)); do
    echo "write unit$i.c" >"unit$i.c"
  done
  write_makefile "buildguard $GCC"
}

@test "make -j512: every job queues, then runs once" {
  write_units 512
  leave_no_room
  background make -j512 >said 2>&1
  local build=$!
  poll_until has_jobs 513
  assert_equal "$(find . -name 'unit*.attempts')" ""
  end_elder
  finish "$build"
  assert_equal "$(cat unit*.o said)" "$(printf '%s\n' unit*.c)"
  assert_equal "$(journal 'map(select(.outcome == "ok").job) | unique | length')" 513
  assert_nothing_left
}

@test "past the ledger's 1024 slots, jobs wait for one" {
  write_units 1040
  leave_no_room
  background make -j >said 2>&1
  local build=$!
  poll_until has_jobs 1024
  all_have_arrived() {
    [ "$(pgrep -cP "$build")" = 1040 ]
  }
  poll_until all_have_arrived
  assert_equal "$(find . -name 'unit*.attempts')" ""
  end_elder
  finish "$build"
  assert_equal "$(cat unit*.o said)" "$(printf '%s\n' unit*.c)"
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
