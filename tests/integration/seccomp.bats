#!/usr/bin/env bats
# --seccomp: what it gates, and that its filter breaks nothing. For whole builds under a limit, see
# seccomp-builds.bats.
# shellcheck disable=SC2016,SC2154 # the inner shells expand; run sets stderr

load helpers

setup() {
  common_setup
  [ -x "$BUILD_DIR/lib/buildguard/buildguard-seccomp" ] || lacking "built without libseccomp"
  echo 'int main(void) { return 0; }' >main.c
  # The shim would get to a compiler first, unless its parent were static.
  held=(buildguard --no-preload --seccomp)
  install_stand_in tools/g++
  write_curve short.c 1 1
  # By their prior, no two new jobs fit under this cap.
  one_at_a_time=("${held[@]}" --memory 100M --job-memory 800M)
}

all_jobs_ended() {
  jq -es 'map(.event) | (map(select(. == "start")) | length) == (map(select(. == "end")) | length)' \
    "$JOURNAL" >/dev/null
}

# assert_jobs FILTER: of the journal's `end` lines.
assert_jobs() {
  [ -s "$JOURNAL" ] || fail "nothing was gated"
  poll_until all_jobs_ended
  assert_json "$(jq -s 'map(select(.event == "end"))' "$JOURNAL")" "$1"
}

assert_no_jobs() {
  [ ! -s "$JOURNAL" ] || fail "$(<"$JOURNAL")"
}

has_waiting() {
  [ "$(buildguardctl watch --count 1 --json | jq '[.jobs[] | select(.state == "waiting")] | length')" = "$1" ]
}

# hold COMMAND...: starts COMMAND, whose compiler must wait for another until `release`. Sets $guard.
hold() {
  seq 20 6000 >blocker.c # two minutes of small steps, never idle
  background "${one_at_a_time[@]}" setsid sh -c \
    'echo $$ >blocker; trap : TERM; env -i tools/g++ -c blocker.c -o blocker.o'
  poll_until test -s blocker.o.steps
  background "${one_at_a_time[@]}" "$@"
  guard=$!
  poll_until has_waiting 1
}

release() {
  [ ! -s blocker ] || kill -- "-$(<blocker)"
  rm -f blocker
}

teardown() {
  release
  common_teardown
}

# Without the capabilities that would exempt root from the kernel's rules.
unprivileged() {
  if [ "$EUID" = 0 ]; then setpriv --bounding-set -sys_admin,-sys_ptrace "$@"; else "$@"; fi
}

@test "status, input, output and environment are the command's" {
  run -7 --separate-stderr buildguard --seccomp sh -c 'cat; echo "$NVCC_THREADS"; exit 7' <<<in
  assert_equal "$output" $'in\n1'
  assert_equal "$stderr" ""
  run -143 buildguard --seccomp sh -c 'kill $$'
  run -127 buildguard --seccomp no-such-program
  run -0 buildguard --seccomp sh -c 'ls /proc/$$/fd'
  assert_equal "$output" "$(run sh -c 'ls /proc/$$/fd' && echo "$output")"
}

@test "a compiler in a scrubbed environment is watched and remembered" {
  write_curve a.c 100 30 30 30 30 30 30 30 30 30 30 30 30 30 30 30
  "${held[@]}" env -i tools/g++ -c a.c -o a.o
  assert_jobs 'length == 1 and (.[0] | .file == "a.c" and .outcome == "ok"
    and .peak_bytes >= 30 * 1048576 and .peak_bytes < 40 * 1048576)'
  [ -n "$(find "$BUILDGUARD_STATE_DIR" -path '*/history*' -type f)" ]
}

@test "a compile that fails is not remembered" {
  echo error >bad.c
  run -1 "${held[@]}" env -i PATH="$PATH" gcc -c bad.c -o bad.o
  assert_jobs 'map([.outcome, .status // 1]) == [["failed", 1]]'
  [ -z "$(find "$BUILDGUARD_STATE_DIR" -path '*/history*' -type f)" ]
}

@test "a compiler that the shim or the launcher sees is gated once" {
  need shim
  buildguard --seccomp sh -c 'gcc main.c -o one; buildguard --no-preload gcc main.c -o two'
  assert_jobs 'length == 2'
  # Only a supervisor, which could restart the job, gives it a keeper.
  write_lines grandparent 'cat "/proc/$(cut -d " " -f 4 /proc/$PPID/stat)/comm"'
  run -0 buildguard --seccomp sh -c 'gcc -wrapper sh,grandparent -c main.c -o three'
  assert_contains "$output" guard-keeper
}

@test "a driver's linker is part of its job, whoever gates the driver" {
  need shim
  "${held[@]}" env -i PATH="$PATH" gcc main.c -o one
  assert_jobs 'length == 1'
  # A static driver, whose child loads the shim; then a job whose child has no environment.
  echo '#include <stdlib.h>
    int main(int c, char **v) { return system(getenv("STAGE")) != 0; }' >driver.c
  gcc -static driver.c -o tools/static-gcc
  gcc driver.c -o tools/dynamic-gcc
  echo '#include <unistd.h>
    int main(int c, char **v) { return execv(v[1], v + 1); }' | gcc -static -x c - -o static-run
  STAGE='gcc main.c -o two' buildguard --seccomp ./static-run tools/static-gcc -c main.c -o two
  STAGE='env -i PATH=$PATH gcc main.c -o three' \
    buildguard --seccomp sh -c 'tools/dynamic-gcc -c main.c -o three'
  assert_jobs 'length == 3 and map(.compiler)[1:] == ["static-gcc", "dynamic-gcc"]'
  ./two
  ./three
}

@test "queries, misses along PATH and BUILDGUARD_DISABLE make no job" {
  mkdir unusable
  install -m 644 tools/g++ unusable/
  "${held[@]}" env -i PATH="/none:$PWD/unusable:$PATH" g++ --version
  run -126 "${held[@]}" env -i PATH="/none:$PWD/unusable" g++ -c short.c -o short.o
  "${held[@]}" env -i BUILDGUARD_DISABLE=1 tools/g++ -c short.c -o short.o
  "${held[@]}" env -i BUILDGUARD_DISABLE=yes tools/g++ -c short.c -o short.o
  assert_no_jobs
}

@test "a compiler is found through a link, a descriptor, a thread and --compiler" {
  need python3
  ln -s g++ tools/alias
  printf '#!/bin/sh\ntouch "$4"\n' >tools/mycc
  chmod +x tools/mycc
  "${held[@]}" env -i tools/alias -c short.c -o 1.o
  "${held[@]}" python3 -c 'import os, threading
arguments = os.open("tools/g++", os.O_RDONLY), "g++ -c short.c -o 2.o".split(), {}
threading.Thread(target=os.execve, args=arguments).start()'
  "${held[@]}" --compiler mycc env -i PATH="$PATH" tools/mycc -c short.c -o 3.o
  assert_jobs 'map(.outcome) == ["ok", "ok", "ok"]'
}

@test "a 32-bit program runs, and its compiler is gated" {
  gcc -m32 -nostdlib -static "$SOURCE_DIR/tests/integration/exec32.c" -o exec32 &&
    ./exec32 /bin/true || lacking "needs 32-bit x86"
  buildguard --seccomp ./exec32 tools/g++ -c short.c -o short.o
  assert_jobs 'map(.file) == ["short.c"]'
}

@test "an exec is held until there is room, and a handled signal does not fail it" {
  need python3
  hold python3 -c 'import os, signal
signal.signal(signal.SIGWINCH, print)
print(os.getpid(), file=open("pid", "w"), flush=True)
os.execve("tools/g++", "g++ -c short.c -o short.o".split(), {})'
  kill -WINCH "$(<pid)"
  has_waiting 1
  [ ! -e short.o ]
  release
  wait "$guard"
  [ -s short.o ]
}

@test "TERM ends a held exec, which leaves the queue" {
  hold env -i tools/g++ -c short.c -o short.o
  kill -TERM "$guard"
  local status=0
  wait "$guard" || status=$?
  assert_equal "$status" 143
  poll_until has_waiting 0
  [ ! -e short.o ]
  release
  poll_until grep -q '"blocker.c".*"outcome":.\?"interrupted"' "$JOURNAL"
}

@test "an exec whose watcher is killed goes ahead" {
  hold env -i tools/g++ -c short.c -o short.o
  kill -KILL "$(pgrep --newest -P "$guard")"
  wait "$guard"
  [ -s short.o ]
}

@test "a parent blocked on a held child, whose admitted child fills its pipe, is no deadlock" {
  need python3
  # It holds more than the cap, so the second can only start once the first counts as stalled.
  write_lines tools/noisycc '#!/bin/sh' 'dd if=/dev/zero bs=120M count=1 status=none | head -c 1000000'
  chmod +x tools/noisycc
  run -0 timeout 60 "${one_at_a_time[@]}" --compiler noisycc python3 -c 'import os, select, subprocess, time
jobs = []
for name in "ab":
    jobs.append(subprocess.Popen(["tools/noisycc", "-c", "short.c", "-o", name],
                                 stdout=subprocess.PIPE, env={"PATH": os.defpath}))
    select.select([jobs[-1].stdout], [], [])
    time.sleep(0.5)
print(*(len(job.communicate()[0]) for job in jobs))'
  assert_equal "$(without_closing_line <<<"$output")" "1000000 1000000"
  assert_jobs 'map(.wait_ms) | max > 1000'
}

@test "a daemon can exec after the command has ended, and the listener then goes" {
  mkfifo go
  run -0 "${held[@]}" sh -c 'pgrep -P $PPID -x buildguard-secc >successor
    (read -r _ <go; env -i tools/g++ -c short.c -o short.o; echo $? >status) >/dev/null 2>&1 3>&- &'
  run ! is_gone "$(<successor)"
  echo >go
  poll_until test -s status
  assert_equal "$(<status)" 0
  assert_jobs 'length == 1'
  poll_until is_gone "$(<successor)"
}

@test "what survives a KILL of buildguard can still exec" {
  mkfifo go
  background buildguard --seccomp sh -c '(touch ready; read -r _ <go; /bin/true; echo $? >status); :'
  poll_until test -e ready
  kill -KILL $!
  poll_until is_gone $!
  echo >go
  poll_until test -s status
  assert_equal "$(<status)" 0
}

@test "a second --seccomp says so and carries on under the first" {
  run -0 "${held[@]}" "${held[@]}" env -i tools/g++ -c short.c -o short.o
  assert_equal "$output" \
    "buildguard: carrying on without --seccomp: another seccomp listener is in place"
  assert_jobs 'length == 1'
}

@test "no_new_privs is set only where the kernel insists" {
  need root setpriv namespaces
  run -0 unprivileged buildguard --seccomp grep NoNewPrivs /proc/self/status
  assert_equal "$output" $'NoNewPrivs:\t1'
  run -0 buildguard --seccomp grep NoNewPrivs /proc/self/status
  assert_equal "$output" "$(grep NoNewPrivs /proc/self/status)"
}

@test "an exec that cannot be read goes ahead ungated" {
  need python3 setpriv
  unprivileged "${held[@]}" python3 -c 'import ctypes, os
PR_SET_DUMPABLE = 4
ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0)
os.execve("tools/g++", "g++ -c short.c -o short.o".split(), {})'
  [ -s short.o ]
  assert_no_jobs
}
