#!/usr/bin/env bats
# --task, --each and --idempotent: any command as a job.

load helpers
load gate

setup() {
  gate_setup
  need shim
  install_puppet work
  WORK=$TOOLS/work
}

job_names() {
  journal '[.[] | select(.event == "end").file] | sort | join(", ")'
}

@test "--task gates the command itself, passes its status on, and names it by its arguments" {
  run -3 buildguard --task sh -c 'echo data; exit 3'
  assert_equal "$output" data
  assert_equal "$(ended "sh -c 'echo data; exit 3'" '[.compiler, .outcome, .status]')" '["sh","failed",3]'
}

@test "a secret in a task's arguments is not recorded" {
  buildguard --log log --task true https://user:hunter2@example.test/index
  assert_contains "$(job_names)" example.test
  assert_lacks "$(cat log "$JOURNAL")" hunter2
}

@test "a task waits for room, whatever its arguments look like" {
  leave_no_room
  background buildguard --task touch -- --version -
  local job=$!
  poll_until has_job waiting 'touch -- --version -'
  end_elder
  finish "$job"
  [ -e ./--version ]
}

@test "--each gates what the command starts directly, with all below it, and compilers once" {
  script a.c 'write a'
  write_lines list "sh -c '$GCC -c a.c -o a.o; true'" "$GCC -c a.c -o b.o" 'true one'
  # env only leads to the runner, and xargs starts one env for each line.
  buildguard --each env xargs -a list -L 1 -P 3 env
  assert_equal "$(journal 'map(select(.event == "end").compiler)')" '["env","env","env"]'
  rm "$JOURNAL"
  echo a.c | buildguard --each xargs "$GCC" -o c.o -c
  assert_equal "$(job_names)" a.c
}

@test "a runner's ninja is no task, so that its compilers are gated one by one" {
  need ninja
  script a.c 'write a'
  write_lines build.ninja 'rule cc' "  command = $GCC -c \$in -o \$out" 'build a.o: cc a.c'
  buildguard --each sh -c 'ninja; /bin/true test; :'
  assert_equal "$(job_names)" "a.c, true test"
}

@test "tasks are found through a scrubbed environment, system() and posix_spawn" {
  need python3
  buildguard --each "$(python3 -c 'import sys; print(sys.executable)')" -c 'import os, subprocess
subprocess.run(["/usr/bin/env", "-0"], env={}, stdout=open("seen", "w"), check=True)
os.system("exit 0")
os.waitpid(os.posix_spawn("/bin/true", ["true", "spawned"], os.environ), 0)'
  assert_equal "$(journal 'map(select(.event == "end").compiler)')" '["env","sh","true"]'
  [ ! -s seen ]
}

@test "a task is never restarted, and nothing of its is removed" {
  script a.c 'write partial' "${STAY[@]}"
  is_never_evicted buildguard --task "$WORK" a.c -o a.o
  script b.c 'write partial' 'touch b.ready' 'await nothing'
  background buildguard --task --idempotent "$WORK" b.c -o b.o
  poll_until test -e b.ready
  kill -TERM $!
  finish $! 143
  assert_equal "$(<b.o)" partial
}

@test "with --idempotent it is restarted, and only its last attempt's output is passed on" {
  script a.c 'say out' 'warn err' 'first write partial' 'sh sleep 0.4' "${OUTGROW[@]}"
  while_evicted() {
    assert_equal "$(<a.o) $(<data)$(<said)" "partial "
  }
  evict_once sh -c 'buildguard --task --idempotent "$0" a.c -o a.o >data' "$WORK"
  assert_equal "$(<data) $(<said)" "out err"
}

@test "--idempotent covers a --compiler program too" {
  script a.c "${OUTGROW[@]}"
  evict_once buildguard --compiler work --idempotent sh -c '"$0" a.c; :' "$WORK"
  assert_json "$(ended 'work a.c' .)" '.outcome == "ok" and .restarts > 0'
}

@test "a task gets each signal once, as it would unguarded, and as long as it wants" {
  write_lines task '#!/bin/bash' 'trap "echo USR1 >>got" USR1' \
    'trap "echo TERM >>got; sleep 2.5; exit 7" TERM' 'touch ready' 'while :; do sleep 0.02; done'
  chmod +x task
  background buildguard --task ./task
  poll_until test -e ready
  kill -USR1 $!
  poll_until test -s got
  kill -TERM $!
  finish $! 7
  assert_equal "$(xargs <got)" "USR1 TERM"
}

@test "also when it was sent to the whole group" {
  need python3
  start_group buildguard --task python3 -c 'import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
open("ready", "w").close()
signal.sigwait([signal.SIGINT])
sys.exit(1 if signal.sigtimedwait([signal.SIGINT], 0.5) else 0)'
  local job=$!
  poll_until test -e ready
  kill -INT -- "-$job"
  finish "$job"
}

@test "a signal that a task sends to its parent reaches the runner, once" {
  write_lines runner 'trap "echo ready" USR1' 'sh -c "kill -USR1 \$PPID" &' 'wait; wait'
  assert_equal "$(buildguard --each sh runner)" ready
}

@test "what a task starts in a session of its own is still part of it" {
  script a.c "${OUTGROW[@]}"
  evict_once buildguard --task --idempotent setsid --fork --wait "$WORK" a.c
}

@test "a task that its runner kills shows its output, and is recorded as interrupted" {
  script a.c 'say so far' 'touch a.ready' 'await nothing'
  background buildguard --task --idempotent "$WORK" a.c >said
  poll_until test -e a.ready
  kill -KILL $!
  poll_until journal_has '.outcome == "interrupted"'
  poll_until has_no_jobs
  assert_equal "$(<said)" "so far"
}

@test "a task that closes its stdout is seen to have done so" {
  timeout 20 bash -c 'buildguard --task sh -c "exec >&-; until [ -e heard ]; do sleep 0.02; done" |
    { cat; touch heard; }'
}

@test "tasks that wait for one another do not deadlock, though only one fits by its forecast" {
  write_lines list 'touch a.ready; until [ -e b.ready ]; do :; done' \
    'touch b.ready; until [ -e c.ready ]; do sleep 0.05; done' 'touch c.ready'
  timeout 30 buildguard --memory 64M --job-memory 6G --each xargs -a list -d '\n' -n 1 -P 3 sh -c
  assert_equal "$(compiled '^sh -c')" 3
}

@test "the stages of a pipeline do not wait for one another" {
  export BUILDGUARD_MEMORY=64M BUILDGUARD_JOB_MEMORY=6G
  script a.c 'say ready' 'await done'
  buildguard --task "$WORK" a.c | { read -r && buildguard --task touch 'done'; }
  assert_lacks "$(<"$JOURNAL")" '"queue"'
}

@test "a runner gets the first line of a helper, though that makes it too late to restart it" {
  script a.c 'say ready' 'await done'
  timeout 20 buildguard --task --idempotent "$WORK" a.c | { read -r line && echo "$line" >'done'; }
  assert_equal "$(<'done')" ready
}

@test "a task that would run out of memory is suspended until another has ended" {
  need limited
  script a.c 'hold 150' 'touch a.ready' 'await a.release'
  ramp b.c 150
  background limited --report report 256M sh -c 'buildguard --task "$0" a.c &
    until [ -e a.ready ]; do sleep 0.01; done; cd tmp; buildguard --task "$0" ../b.c && wait' "$WORK"
  poll_until pgrep -r T -f -- "$WORK ../b.c"
  touch a.release
  finish $!
  assert_no_kills "$(<report)"
}

@test "history that tasks have outgrown costs one run, also for those that this run did not reach" {
  need limited
  unset BUILDGUARD_JOB_MEMORY
  printf '%s\n' {a,b,c,d,e,f}.c >list
  run_tasks() {
    local name
    for name in a b c d e f; do
      script $name.c "hold $1" 'work 50'
    done
    head -n "$2" list | limited --report report 200M buildguard --each xargs -n 1 -P 6 "$WORK"
  }
  run_tasks 2 6
  run_tasks 90 1
  run_tasks 90 6
  assert_no_kills "$(<report)"
}

@test "a task's diagnosis gives advice that fits it" {
  need limited
  script a.c 'hold 200'
  run -1 limited 64M buildguard --task "$WORK" a.c
  assert_contains "$output" "work a.c ran out of memory"
  assert_contains "$output" --idempotent
  assert_lacks "$output" "-O"
}

@test "--explain says how a task would be handled, and what cannot be done is refused" {
  assert_json "$(buildguard --explain --json --task true)" '.job.handling == "admit"'
  assert_json "$(buildguard --explain --json --task --idempotent true)" '.job.handling == "restart"'
  run -125 buildguard --task --each touch ran
  assert_contains "$output" "only one"
  run -125 buildguard --each --no-preload touch ran
  assert_contains "$output" "needs the preload shim"
  [ ! -e ran ]
}

@test "--pools sizes pytest's workers by memory as well as CPUs, unless the user has" {
  unset BUILDGUARD_JOB_MEMORY
  local show=(--pools printenv PYTEST_XDIST_AUTO_NUM_WORKERS)
  assert_equal "$(buildguard --memory 3G "${show[@]}")" 3
  assert_equal "$(buildguard --memory 3G --cpus 2 --task "${show[@]}")" 2
  assert_equal "$(PYTEST_XDIST_AUTO_NUM_WORKERS=9 buildguard --memory 3G "${show[@]}")" 9
}
