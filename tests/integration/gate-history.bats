#!/usr/bin/env bats
# What one build leaves for the next, and what earlier releases left.

load helpers
load gate

SAMPLE=$SOURCE_DIR/tests/samples/v1

# forecast COMPILER SOURCE [FLAG]...: sets FORECAST to the MiB that the gate expects of a job, which
# is never run. There must be no room.
forecast() {
  background buildguard "$1" "${@:3}" -c "$2" -o forecast.o
  local job=$!
  has_forecast() {
    FORECAST=$(ledger-jobs | awk '$1 == "waiting" { print $4 }')
    ((${FORECAST:-0} > 0))
  }
  poll_until has_forecast
  kill "$job"
  finish "$job" 143
}

# assert_forecast LEAST_MIB MOST_MIB
assert_forecast() {
  ((FORECAST >= $1 && FORECAST <= $2)) || fail "forecast $FORECAST MiB, not $1 to $2"
}

# As after a reboot: only the state directory is left.
forget_ledger() {
  rm -r "${BUILDGUARD_RUNTIME_DIR:?}"/*
}

# The elder's own size would otherwise be a hint about jobs of the same compiler.
leave_no_room_under_another_compiler() {
  install_puppet clang
  GCC=$TOOLS/clang leave_no_room
}

@test "a job is known again in a moved tree, with other include directories" {
  mkdir pip-x1 pip-y2
  script pip-x1/large.c 'hold 40' 'work 300'
  script pip-x1/small.c 'hold 10' 'work 300'
  buildguard "$GCC" -I"$PWD/pip-x1" -c pip-x1/large.c -o pip-x1/large.o
  buildguard "$GCC" -I"$PWD/pip-x1" -c pip-x1/small.c -o pip-x1/small.o
  mv pip-x1/*.c pip-y2
  forget_ledger
  leave_no_room_under_another_compiler
  forecast "$GCC" pip-y2/large.c -I"$PWD/pip-y2"
  assert_forecast 38 60
  forecast "$GCC" pip-y2/small.c -I"$PWD/pip-y2"
  assert_forecast 9 24
}

@test "a job is known again after a commit has changed a define" {
  script large.c 'hold 40' 'work 300'
  buildguard "$GCC" -DGIT_SHA='"1a2b3c4"' -c large.c -o large.o
  forget_ledger
  leave_no_room_under_another_compiler
  forecast "$GCC" large.c -DGIT_SHA='"5d6e7f8"'
  assert_forecast 38 60
}

@test "a job that failed teaches nothing" {
  script a.c 'hold 40' 'work 100' 'exit 1'
  run -1 buildguard "$GCC" -c a.c -o a.o
  assert_equal "$(ls "$BUILDGUARD_STATE_DIR")" journal.jsonl
}

@test "the journal has each job's CPU time, its time with a CPU to itself, and the CPUs" {
  script busy.c "sh python3 -c 'while __import__(\"time\").process_time() < 0.3: pass'"
  script idle.c 'work 600'
  buildguard --cpus 3 "$GCC" -c busy.c -o busy.o
  buildguard "$GCC" -c idle.c -time=times
  assert_json "$(ended busy.c .)" '.cpu_ms >= 300 and .work_ms >= 200 and .work_ms <= .run_ms + 1
    and .cpus == 3 and .used_bytes != null and .restartable == null'
  assert_json "$(ended idle.c .)" '.cpu_ms < .work_ms / 2 and .restartable == false'
}

# unpack_history FILE...
unpack_history() {
  mkdir -p "$BUILDGUARD_STATE_DIR"
  tar -C "$BUILDGUARD_STATE_DIR" -xzf "$SAMPLE/history.tar.gz" "$@"
  leave_no_room_under_another_compiler
}

@test "version 1's history of jobs is read whole" {
  unpack_history history-jobs.v1
  forecast "$SAMPLE/cc" "$SAMPLE/large.c" -O2
  assert_forecast 38 52
  forecast "$SAMPLE/cc" "$SAMPLE/small.c" -O2
  assert_forecast 19 28
  forecast "$SAMPLE/cc" "$SAMPLE/large.c" -O3
  assert_forecast 1 16
}

@test "version 1's history of a command with such a define is read" {
  buildguardctl history --import "$SAMPLE/stamped.jsonl"
  leave_no_room_under_another_compiler
  forecast "$SAMPLE/cc" "$SAMPLE/small.c" -DGIT_SHA=1a2b3c4
  assert_forecast 19 28
  touch new.c
  forecast "$SAMPLE/cc" new.c -DGIT_SHA=1a2b3c4
  assert_forecast 19 64
}

@test "version 1's history of families is read" {
  unpack_history history-families.v1
  touch new.c
  forecast "$SAMPLE/cc" new.c -O2
  assert_forecast 19 64
}

@test "version 1's journal is read whole, and added to" {
  install -D -m 600 "$SAMPLE/journal.jsonl" "$JOURNAL"
  script a.c 'write a'
  buildguard "$GCC" -c a.c -o a.o
  run -0 buildguardctl report --list --json
  assert_json "$output" '[.builds[] | [.jobs, .restarts]] == [[2, 0], [5, 2], [1, 0]]'
  assert_json "$output" \
    '.builds[1].outcomes | [.ok, .failed, .interrupted, ."out-of-memory"] == [2, 1, 1, 1]'
  run -0 buildguardctl report --build "$(jq -r '.builds[1].id' <<<"$output")"
  assert_contains "$output" "huge.c ran out of memory"
}
