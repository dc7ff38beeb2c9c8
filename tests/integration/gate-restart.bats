#!/usr/bin/env bats
# Eviction, and its rule: a restart must never change the result.

load helpers
load gate

@test "a job waits until there is room" {
  leave_no_room
  script a.c 'write a'
  start_job a
  local job=$!
  poll_until has_job waiting a.c
  assert_equal "$(attempts a.c)" 0
  end_elder
  finish "$job"
  assert_json "$(ended a.c .)" '.wait_ms > 0 and .restarts == 0 and .source == "option"'
  assert_equal "$(ended a.c .limit_bytes)" $((48 << 20))
}

@test "with room to spare, nobody waits: jobs that need one another all run" {
  local name
  for name in a b c d; do
    script $name.c "touch $name.ready" 'await '{a,b,c,d}.ready "write $name"
  done
  write_makefile "buildguard $GCC"
  make -j4
  assert_equal "$(journal 'map(.restarts | values)')" '[0,0,0,0]'
}

@test "an eviction leaves no process, output or temporary file; the caller sees one success" {
  leave_little_room
  script a.c 'warn err' 'first temp 1' 'first write partial' "${OUTGROW[@]}" 'say out' 'write whole'
  start_job a
  local job=$!
  await_eviction
  poll_until has_job waiting a.c
  is_gone "$(head -n 1 a.c.attempts)"
  [ ! -e a.o ]
  assert_equal "$(find "$TMPDIR" -type f)" ""
  end_elder
  finish "$job"
  assert_equal "$(<a.o) $(<a.out) $(<a.err)" "whole out err"
  assert_equal "$(ended a.c '[.outcome, .restarts > 0]') $(attempts elder.c)" '["ok",true] 1'
  assert_nothing_left
}

@test "a victim that has just ended by itself is not replaced by another" {
  need strace limited
  script old.c 'touch old.ready' 'await young.o' 'work 100' 'hold 150' 'work 300' 'write old'
  script young.c 'write young'
  # The young job's keeper lingers over its temporary folder, while the old job takes the reserve.
  local linger='strace -f -qq --seccomp-bpf -o trace -e trace=rmdir -e inject=rmdir:delay_enter=1s'
  write_lines build.sh "buildguard $GCC -c old.c -o old.o &" \
    'until [ -e old.ready ]; do sleep 0.01; done' \
    "$linger buildguard $GCC -flto young.c -o young.o" 'wait $!'
  ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 BUILDGUARD_RESERVE=128M \
    passes_unharmed 256M sh -e build.sh
  assert_contains "$(<trace)" DELAYED
  assert_equal "$(cat old.o young.o) $(attempts old.c)" $'old\nyoung 1'
}

@test "the job that started last is evicted, even if an older one is what grew" {
  export BUILDGUARD_MEMORY=48M
  script old.c 'touch old.ready' 'await young.ready' 'hold 56' 'await old.release'
  script young.c 'hold 4' 'touch young.ready' 'first await nothing'
  start_job old
  local old=$!
  poll_until test -e old.ready
  start_job young
  local young=$!
  await_eviction
  touch old.release
  finish "$old"
  finish "$young"
  assert_equal "$(attempts old.c)" 1
  (($(attempts young.c) > 1))
}

@test "a lone job runs, however far past --memory it goes" {
  script a.c 'hold 64' 'work 100' 'write a'
  run -0 buildguard --memory 16M "$GCC" -c a.c -o a.o
  assert_equal "$output $(attempts a.c)" " 1"
}

@test "--reserve is kept free under --memory" {
  leave_little_room
  script a.c 'first hold 32' 'first await nothing'
  BUILDGUARD_RESERVE=50% start_job a
  local job=$!
  await_eviction
  end_elder
  finish "$job"
}

@test "a job whose command line cannot be read is admitted but never evicted" {
  echo @loop >loop
  script a.c "${STAY[@]}"
  is_never_evicted buildguard "$GCC" @loop -c a.c -o a.o
}

@test "a stage that ignores SIGTERM is evicted all the same" {
  script a.c "${OUTGROW[@]}" 'write a'
  evict_once env --ignore-signal=TERM buildguard "$GCC" -c a.c -o a.o
  assert_equal "$(<a.o)" a
}

@test "a job that takes SIGTERM for a request to finish early is still run again" {
  script hog.c "${OUTGROW[@]}"
  write_lines early-cc '#!/bin/sh' 'trap "echo partial >a.o; exit 0" TERM' '$GCC hog.c &' \
    'wait $! && echo whole >a.o'
  chmod +x early-cc
  touch a.c
  evict_once buildguard --compiler early-cc ./early-cc -c a.c -o a.o
  assert_equal "$(<a.o)" whole
}
