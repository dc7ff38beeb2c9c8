#!/usr/bin/env bats
# The rigs themselves: a limit that did not bind would let every other test pass.

load helpers

@test "the stand-in writes the sum of its curve and counts its steps" {
  write_curve a.c 1 1 4 2
  "$REPLAY_CC" -O2 -c a.c -o a.o
  assert_equal "$(<a.o)" $((7 * 1024))
  assert_equal "$(<a.o.steps)" ...
}

@test "limited kills what exceeds the limit, and only that" {
  need limited
  write_curve a.c 1 48
  run -0 limited 96M "$REPLAY_CC" -c a.c -o a.o
  assert_no_kills "$output"
  run -1 limited 32M "$REPLAY_CC" -c a.c -o a.o
  assert_contains "$output" oom_kills=1
}

@test "limited --pids refuses one process too many" {
  need limited
  run -0 limited --pids 2 64M sh -c '/bin/true; exit'
  run ! limited --pids 1 64M sh -c '/bin/true; exit'
}

@test "limited passes a signal on, then leaves no process and no cgroup" {
  need limited
  background limited --report report 64M \
    sh -c 'trap "exit 9" INT; sleep 600 & echo $! >pid.new; mv pid.new pid; wait'
  local rig=$! status=0
  poll_until test -e pid
  kill -INT "$rig"
  wait "$rig" || status=$?
  assert_equal "$status" 9
  assert_contains "$(<report)" status=9
  is_gone "$(<pid)"
  assert_equal "$(find /sys/fs/cgroup/memory/ -name "limited.$rig" 2>/dev/null)" ""
}
