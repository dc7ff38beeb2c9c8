#!/usr/bin/env bats
# Signals at each phase of a job: no orphan, no leaked slot, no other build held up, and no
# truncated output that make would take as up to date.

load helpers
load gate

PHASES=(queued running evicted)

# reach PHASE COMMAND...: starts COMMAND, which compiles a.c, as $GROUP, and waits for the phase.
reach() {
  echo "phase: $1"
  # With nothing known, so that each phase is reached the same way.
  rm -rf a.* "$BUILDGUARD_STATE_DIR" "${BUILDGUARD_RUNTIME_DIR:?}"/*
  local steps=('temp 1' 'write partial' 'touch a.ready')
  if [ "$1" = queued ]; then leave_no_room; else leave_little_room; fi
  [ "$1" != running ] || steps+=('await a.release')
  [ "$1" != evicted ] || steps+=("${OUTGROW[@]}")
  script a.c "${steps[@]}" 'write whole'
  printf 'a.o: a.c\n\t@buildguard %s -c a.c -o a.o\n' "$GCC" >Makefile
  start_group "${@:2}" >a.said 2>&1
  GROUP=$!
  [ "$1" != evicted ] || await_eviction
  if [ "$1" = running ]; then poll_until test -e a.ready; else poll_until has_job waiting a.c; fi
}

only_elder_is_left() {
  ! pgrep -f -- "$GCC -c a.c" >/dev/null && [ "$(ledger-jobs | cut -d ' ' -f 2)" = elder.c ]
}

assert_clean_end() {
  poll_until only_elder_is_left
  [ ! -e a.o ] || fail "a.o is left, holding: $(<a.o)"
  end_elder
  assert_nothing_left
}

# signal_supervisor SIGNAL
signal_supervisor() {
  local phase
  for phase in "${PHASES[@]}"; do
    reach "$phase" buildguard "$GCC" -c a.c -o a.o
    kill -s "$1" "$GROUP"
    finish "$GROUP" $((128 + $(kill -l "$1")))
    [ "$1" = KILL ] || only_elder_is_left || fail "the job outlived its supervisor"
    [ "$1" = KILL ] || assert_equal "$(ended a.c .outcome)" interrupted
    assert_clean_end
  done
}

@test "SIGINT to a supervisor" {
  signal_supervisor INT
}

@test "SIGTERM to a supervisor" {
  signal_supervisor TERM
}

@test "SIGKILL to a supervisor" {
  signal_supervisor KILL
}

# signal_make SIGNAL [-]: with a dash, to its whole process group, as a terminal does.
signal_make() {
  local phase
  for phase in "${PHASES[@]}"; do
    reach "$phase" make
    kill -s "$1" -- "${2:-}$GROUP"
    poll_until is_gone "$GROUP"
    # make 4.3 exits with 2 if its child is quick to die of the same signal.
    wait "$GROUP" && fail "make passed: $(<a.said)"
    assert_clean_end
  done
}

@test "Ctrl-C" {
  signal_make INT -
}

@test "the terminal hangs up" {
  signal_make HUP -
}

@test "SIGTERM to make" {
  signal_make TERM
}

@test "SIGKILL to make: what it had asked for ends whole or not at all" {
  local phase
  for phase in "${PHASES[@]}"; do
    reach "$phase" make
    kill -KILL "$GROUP"
    finish "$GROUP" 137
    touch a.release
    end_elder
    assert_nothing_left
    [ ! -e a.o ] || assert_equal "$(<a.o)" $'partial\nwhole'
  done
}

@test "SIGKILL to a whole job at once frees its slot for a job that waits" {
  export BUILDGUARD_MEMORY=48M
  script a.c 'hold 56' 'await nothing'
  script b.c 'write b'
  start_group buildguard "$GCC" -c a.c -o a.o
  local group=$!
  poll_until has_job running a.c 56
  start_job b
  local waiter=$!
  poll_until has_job waiting b.c
  kill -KILL -- "-$group"
  finish "$waiter"
  poll_until has_no_jobs
  assert_equal "$(ledger-jobs)" ""
}

@test "SIGKILL to the keeper leaves no orphan and no output, and is not taken for success" {
  reach running buildguard "$GCC" -c a.c -o a.o
  kill -KILL "$(pgrep -P "$GROUP")"
  finish "$GROUP" 137
  assert_clean_end
}

is_stopped() {
  grep -q '^State:.T' "/proc/$1/status"
}

# suspend_and_resume PHASE: meanwhile another build needs the whole budget.
suspend_and_resume() {
  reach "$1" make
  kill -TSTP -- "-$GROUP"
  poll_until is_stopped "$(pgrep -P "$GROUP")"
  [ "$1" != running ] || poll_until is_stopped "$(<a.c.attempts)"
  end_elder
  script other.c 'hold 56' 'write other'
  start_job other
  finish $!
  touch a.release
  kill -CONT -- "-$GROUP"
  finish "$GROUP"
  assert_equal "$(<a.o)$(<a.said)" $'partial\nwhole'
  assert_nothing_left
}

@test "Ctrl-Z on a queued job holds up no other build, and it resumes" {
  suspend_and_resume queued
}

@test "Ctrl-Z on a running job holds up no other build, and it resumes" {
  suspend_and_resume running
  assert_equal "$(attempts a.c)" 1
}

@test "a job that is stopped before its first sample is not taken for the youngest" {
  export BUILDGUARD_MEMORY=48M
  script a.c 'first sh kill -TSTP 0' 'write a'
  script other.c 'hold 56' 'work 100' 'write other'
  start_group buildguard "$GCC" -c a.c -o a.o
  local group=$!
  poll_until is_stopped "$group"
  start_job other
  finish $!
  kill -CONT -- "-$group"
  finish "$group"
  assert_equal "$(attempts a.c)" 1
}

@test "Ctrl-Z on an evicted job holds up no other build, and it resumes" {
  suspend_and_resume evicted
}

@test "a signal that the caller ignores, as nohup does, ends nothing" {
  reach running env --ignore-signal=HUP buildguard "$GCC" -c a.c -o a.o
  kill -HUP -- "-$GROUP"
  touch a.release
  finish "$GROUP"
  assert_equal "$(<a.o)" $'partial\nwhole'
}

@test "a job whose messages nobody reads holds no slot, and SIGTERM still ends it" {
  script a.c 'sh seq 100000 >&2' 'write a' 'touch a.done'
  mkfifo unread
  exec 7<>unread
  background buildguard "$GCC" -c a.c -o a.o 2>unread
  local job=$!
  poll_until test -e a.done
  ledger_is_empty() {
    [ -z "$(ledger-jobs)" ]
  }
  poll_until ledger_is_empty
  kill -TERM "$job"
  finish "$job" 143
  assert_nothing_left
}

@test "an interrupted job's messages so far are passed on" {
  script a.c 'warn so far' 'touch a.ready' 'await nothing'
  start_job a
  local job=$!
  poll_until test -e a.ready
  kill -TERM "$job"
  finish "$job" 143
  assert_equal "$(<a.err)" "so far"
}

# A long compile on a busy machine sees the ids come round. Here they are set, in a namespace.
@test "a signal reaches stages that were born after process ids wrapped around" {
  need namespaces
  cat >slowcc <<'SCRIPT'
#!/bin/bash
next_id() { echo "$1" >/proc/sys/kernel/ns_last_pid; }
stage() {
  trap "echo $1 >>signalled; wait; exit" TERM
  next_id "$2"
  if [ "$1" = outer ]; then stage inner 5100 & else : >ready; fi
  sleep 600 &
  wait
}
trap wait TERM
next_id 200
stage outer 100 &
wait
SCRIPT
  chmod +x slowcc
  touch a.c signalled
  unshare --pid --fork --mount-proc bash -ec 'echo 5000 >/proc/sys/kernel/ns_last_pid
    buildguard --compiler slowcc ./slowcc -c a.c -o a.o &
    until [ -e ready ]; do kill -0 $!; done
    kill $!
    wait $! || true
    grep -l "^Name:.slowcc" /proc/[0-9]*/status >left || true'
  assert_equal "$(<left)" ""
  assert_equal "$(sort signalled | xargs)" "inner outer"
}
