#!/usr/bin/env bats
# Memory and killers outside the ledger, under real limits and with default settings.

load helpers
load gate

setup() {
  default_settings_setup
}

# builds_in_sandboxes PREFIX: each recipe runs behind PREFIX, and no two fit together.
builds_in_sandboxes() {
  local i
  for i in 1 2 3; do
    script unit$i.c 'hold 150' 'work 300' "write unit$i.c"
  done
  write_makefile "$1 $GCC"
  is_killed 256M make -j3
  rm -f ./*.o
  passes_unharmed 256M buildguard make -j3
  assert_ramps_built
  assert_equal "$(restart_reasons)" other-memory
}

@test "sandboxes that each have a /dev/shm of their own find one ledger elsewhere" {
  need bwrap namespaces
  export XDG_RUNTIME_DIR=$BUILDGUARD_RUNTIME_DIR
  script a.c 'touch a.ready' 'await b.ready' 'sh ledger-jobs >seen' 'touch a.done'
  script b.c 'touch b.ready' 'await a.done'
  write_makefile "bwrap --bind / / --dev /dev $GCC"
  env -u BUILDGUARD_RUNTIME_DIR unshare --mount sh -c 'mount -t tmpfs shm /dev/shm && buildguard make -j2'
  assert_equal "$(cut -d ' ' -f 2 seen | sort | xargs)" "a.c b.c"
}

@test "sandboxes that share no place for a ledger take turns" {
  need bwrap namespaces
  builds_in_sandboxes "bwrap --bind / / --tmpfs $BUILDGUARD_RUNTIME_DIR"
}

@test "so do those that can write a ledger nowhere" {
  need bwrap namespaces
  mkdir "$BUILDGUARD_STATE_DIR"
  builds_in_sandboxes "bwrap --unshare-pid --unshare-ipc --ro-bind / / --proc /proc \
    --bind $PWD $PWD --bind $BUILDGUARD_STATE_DIR $BUILDGUARD_STATE_DIR"
}

@test "a job that is killed beside another ledger's does not claim that it ran alone" {
  script other.c 'hold 60' 'touch other.ready' 'await a.done'
  script a.c 'await other.ready' 'hold 300'
  run -1 limited 200M sh -c 'buildguard --runtime-dir other $GCC -time=t -c other.c -o other.o &
    buildguard $GCC -time=t -c a.c -o a.o; status=$?; touch a.done; wait; exit $status'
  assert_contains "$output" "a.c ran out of memory beside jobs of another user or sandbox"
}

@test "a compile waits for a rule that is no compiler and holds the memory" {
  install_puppet generator
  script generate.c 'hold 150' 'touch holding' 'await released'
  script a.c 'hold 150' 'write a'
  background limited --report report 256M sh -c '$TOOLS/generator generate.c &
    until [ -e holding ]; do sleep 0.01; done; buildguard $GCC -c a.c -o a.o'
  poll_until journal_has '.reason == "other-memory"'
  touch released
  finish $!
  assert_no_kills "$(<report)"
  assert_equal "$(<a.o) $(attempts a.c)" "a 2"
}

@test "a compile never waits for the memory of the program that started it" {
  need spill
  install_puppet server
  ramp fits.c 64
  script large.c 'hold 130' 'write large'
  script server.c 'hold 520' "sh buildguard $GCC -c fits.c -o fits.o" 'hold 500' \
    "sh buildguard $GCC -c large.c -o large.o"
  passes_unharmed 616M env BUILDGUARD_QUIET=1 BUILDGUARD_SPILL_DIR=. "$TOOLS/server" server.c
  assert_equal "$(attempts fits.c) $(restart_reasons)" "1 spill"
}

@test "nor for long for that of a program that does nothing" {
  need spill
  install_puppet other
  script other.c 'hold 150' 'touch ready' 'await built'
  script a.c 'hold 130' 'write a'
  passes_unharmed 256M sh -c '$TOOLS/other other.c & until [ -e ready ]; do sleep 0.01; done
    buildguard --quiet --log log --spill-dir . $GCC -c a.c -o a.o; touch built; wait'
  assert_contains "$(<log)" "what holds that memory is idle"
}

@test "a stage that earlyoom ends while memory is short is run again" {
  install_puppet other
  script other.c 'hold 56' 'touch ready' 'await built'
  script a.c 'hold 160' 'work 100' 'first sh kill -TERM $PPID' 'write a'
  passes_unharmed 250M sh -c '$TOOLS/other other.c & until [ -e ready ]; do sleep 0.01; done
    buildguard $GCC -c a.c -o a.o; status=$?; touch built; wait; exit $status'
  assert_equal "$(<a.o) $(restart_reasons)" "a low-memory"
}

@test "an error is reported after one run while memory is short, and a silent one after two" {
  install_puppet other
  script other.c 'hold 180' 'touch ready' 'await built'
  script a.c 'hold 30' 'work 50' 'warn error: mine' 'exit 3'
  script b.c 'hold 30' 'work 50' 'exit 3'
  limited --report report 240M sh -c '$TOOLS/other other.c & until [ -e ready ]; do sleep 0.01; done
    buildguard $GCC -c a.c -o a.o; buildguard $GCC -c b.c -o b.o; touch built; wait'
  assert_equal "$(attempts a.c) $(attempts b.c)" "1 2"
}

@test "compiles whose temporary files fill TMPDIR together are run again one at a time" {
  need namespaces
  local i
  for i in 1 2; do
    script unit$i.c 'temp 8' "touch $i.ready" 'await 1.ready' 'await 2.ready' 'temp 24' 'work 300' \
      "write unit$i.c"
  done
  write_makefile "$GCC"
  local small=(unshare --mount sh -c 'mount -t tmpfs -o size=30M tmp "$TMPDIR" && "$@"' sh)
  "${small[@]}" buildguard make -j2
  assert_ramps_built
  assert_equal "$(restart_reasons)" no-space
}

@test "an error is not blamed on memory because the kernel killed someone else" {
  install_puppet other
  script a.c 'touch a.ready' 'await killed' 'warn error: mine' 'exit 3'
  script hog.c 'await a.ready' 'hold 400'
  run -3 limited --report report 128M sh -c \
    '($TOOLS/other hog.c 2>/dev/null; touch killed) & buildguard $GCC -time=t -c a.c -o a.o'
  assert_kills "$(<report)"
  assert_equal "$output $(ended a.c .outcome)" "error: mine failed"
}

@test "a job is never said to have held more than the limit" {
  need clang
  write_table a.c 1
  clang -c a.c # so that its code, which the kernel counts as the process's, is cached elsewhere
  run ! limited 32M buildguard clang -c a.c -o a.o
  assert_json "$(ended a.c .)" '.outcome == "out-of-memory" and .peak_bytes <= .limit_bytes'
}

@test "a slow state directory delays no eviction" {
  need strace
  script unit1.c 'hold 150' 'work 300' 'write unit1.c'
  script unit2.c 'await unit1.c.attempts' 'hold 150' 'work 300' 'write unit2.c'
  sed -i '1i await unit2.c.attempts' unit1.c
  write_makefile "$GCC"
  # LeakSanitizer cannot run under a tracer.
  ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 passes_unharmed 256M strace -f -qq --seccomp-bpf \
    -o trace -P "$JOURNAL" -e trace=write,writev -e inject=write,writev:delay_enter=300ms \
    buildguard make -j2
  assert_contains "$(<trace)" DELAYED
  assert_ramps_built
  assert_equal "$(restart_reasons)" evicted
}
