#!/usr/bin/env bats
# The ways into the gate, and what a job's caller sees of it: nothing.

load helpers
load gate

write_sources() {
  echo 'int twice(int n) { return 2 * n; }' >a.c
  echo 'int twice(int); int main(void) { return twice(0); }' >b.c
}

gated_files() {
  journal '[.[] | select(.event == "end").file] | sort | join(" ")'
}

@test "as a launcher, it gates a compile, prints nothing and journals it" {
  write_sources
  run -0 buildguard gcc -c a.c -o a.o
  assert_equal "$output" ""
  gcc -c a.c -o plain.o
  cmp a.o plain.o
  assert_equal "$(ended a.c '[.compiler, .outcome, .status, .restarts]')" '["gcc","ok",0,0]'
  assert_equal "$(journal '.[0] | [.event, .dir]')" "[\"start\",\"$PWD\"]"
  assert_nothing_left
}

@test "the shim gates compilers called by full path, and leaves the command lines alone" {
  need shim
  script a.c 'sh tr "\0" " " </proc/$PPID/cmdline >a.words' 'write a'
  script b.c 'write b'
  write_makefile "$GCC"
  buildguard make -j2
  assert_equal "$(gated_files)" "a.c b.c"
  assert_equal "$(<a.words)" "$GCC -c a.c -o a.o "
  assert_equal "$(journal 'map(.build) | unique | length')" 1
}

@test "the launcher, twice over, and the shim together gate a job once, linker and all" {
  need shim
  write_sources
  buildguard sh -c 'buildguard buildguard gcc -c a.c && buildguard gcc a.o b.c -o program'
  ./program
  assert_equal "$(journal 'map(select(.event == "start")) | length')" 2
}

@test "each run of buildguard is a build, and launcher-only jobs in a row are one" {
  need shim
  script a.c 'write a'
  buildguard sh -c '$GCC -c a.c -o a.o; :'
  buildguard sh -c '$GCC -c a.c -o a.o; :'
  buildguard "$GCC" -c a.c -o a.o
  buildguard "$GCC" -c a.c -o a.o
  assert_equal "$(journal 'map(select(.event == "end")) | group_by(.build) | map(length) | sort')" \
    '[1,1,2]'
}

@test "as CCACHE_PREFIX it gates a miss, and a hit never reaches it" {
  need ccache
  write_sources
  export CCACHE_PREFIX=buildguard
  ccache gcc -c a.c -o a.o
  ccache gcc -c a.c -o a.o
  assert_equal "$(gated_files)" a.c
}

@test "in front of ccache, it gates the compiler behind it, or without the shim ccache itself" {
  need ccache shim
  write_sources
  buildguard ccache gcc -c a.c -o a.o
  buildguard ccache gcc -c a.c -o a.o
  assert_equal "$(ended a.c .outcome)" ok
  assert_contains "$(ended a.c .compiler)" gcc
  buildguard --no-preload ccache gcc -c b.c -o b.o
  assert_equal "$(ended b.c .outcome)" ok
}

@test "--compiler gates a further program, even a script" {
  need shim
  printf '#!/bin/sh\necho "$@" >words\n' >"$TOOLS/zigcc"
  chmod +x "$TOOLS/zigcc"
  buildguard --compiler zigcc sh -c '$TOOLS/zigcc -c a.c -o a.o; :'
  assert_equal "$(<words)" "-c a.c -o a.o"
  assert_equal "$(journal 'map(select(.event == "end").compiler)')" '["zigcc"]'
}

@test "a script that is only named like a compiler is a build, whose compilers are gated" {
  need shim
  script a.c 'write a'
  printf '#!/bin/sh\n"$GCC" -c a.c -o a.o\n' >build-gcc
  chmod +x build-gcc
  touch settings.txt
  buildguard ./build-gcc
  buildguard ./build-gcc settings.txt
  assert_equal "$(gated_files)" "a.c a.c"
}

@test "as the launcher of a wrapper such as mpicc, it is silent and its jobs are one build" {
  need shim
  script a.c 'write a'
  printf '#!/bin/sh\nexec "$GCC" "$@"\n' >mpicc
  chmod +x mpicc
  assert_equal "$(on_terminal 'buildguard ./mpicc -c a.c -o a.o')" ""
  buildguard ./mpicc -c a.c -o a.o
  assert_equal "$(journal 'map(select(.event == "end")) | group_by(.build) | map(length)')" '[2]'
}

@test "a compiler that crashes keeps the files that it wrote for a bug report" {
  script a.c 'sh touch $TMPDIR/reproducer' 'sh kill -SEGV $(ps -o ppid= $PPID)'
  ulimit -c 0
  run -139 buildguard "$GCC" -c a.c -o a.o
  ls "$TMPDIR"/reproducer
}

@test "a compile error is passed on once, with its status, and not retried" {
  echo 'int f(void) { return missing; }' >bad.c
  run -1 --separate-stderr gcc -c bad.c
  local plain=$stderr
  run -1 --separate-stderr buildguard gcc -c bad.c
  assert_equal "$stderr" "$plain"
  assert_equal "$output" ""
  assert_equal "$(ended bad.c '[.outcome, .status, .restarts]')" '["failed",1,0]'

  script odd.c 'exit 137'
  run -137 buildguard "$GCC" -c odd.c -o odd.o
  assert_equal "$output $(attempts odd.c)" " 1"
}

@test "a compiler's death by signal is passed on as that signal" {
  need python3
  script a.c 'sh kill -SEGV $(ps -o ppid= $PPID)'
  ulimit -c 0
  run -0 python3 -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' \
    buildguard "$GCC" -c a.c -o a.o
  assert_equal "$output" -11
  assert_equal "$(ended a.c '[.status, .restarts]')" '[139,0]'
}

@test "stdout and stderr stay apart, or in their order where they are one" {
  script a.c 'say one' 'warn two' 'say three' 'warn four'
  run -0 --separate-stderr buildguard "$GCC" -c a.c -o a.o
  assert_equal "$output|$stderr" $'one\nthree|two\nfour'
  run -0 buildguard "$GCC" -c a.c -o a.o
  assert_equal "$output" $'one\ntwo\nthree\nfour'
  echo zero >log
  buildguard "$GCC" -c a.c -o a.o >>log 2>&1
  assert_equal "$(<log)" $'zero\none\ntwo\nthree\nfour'
}

@test "megabytes of diagnostics arrive whole" {
  script a.c 'sh seq 1000000 >&2'
  buildguard "$GCC" -c a.c -o a.o 2>&1 | cmp - <(seq 1000000)
}

@test "a job runs with stdin, stdout and stderr closed" {
  script a.c 'say lost' 'write a'
  buildguard "$GCC" -c a.c -o a.o <&- >&- 2>&-
  assert_equal "$(ended a.c .outcome)" ok
  grep -qx a a.o
}

@test "a job's status arrives even if its caller ignores SIGCHLD" {
  printf '#!/bin/sh\nexit 7\n' >"$TOOLS/cc"
  chmod +x "$TOOLS/cc"
  touch a.c
  run -7 env --ignore-signal=CHLD buildguard "$TOOLS/cc" -c a.c -o a.o
  assert_equal "$(ended a.c .status)" 7
}

# on_terminal COMMAND: what it shows on a terminal of 60 columns.
@test "colours on a terminal survive, byte for byte" {
  need clang
  echo 'int f(void) { int unused_and_with_a_long_name_to_wrap_the_line_at_sixty; return 0; }' >a.c
  local compiler
  for compiler in gcc clang; do
    on_terminal "$compiler -Wall -c a.c" >plain
    on_terminal "buildguard $compiler -Wall -c a.c" >gated
    assert_contains "$(<plain)" $'\e['
    cmp plain gated
  done
  assert_equal "$(gated_files)" "a.c a.c"
}

@test "a job ends with its compiler: a daemon that it started lives on, with its files" {
  script a.c "sh setsid $GCC daemon.c </dev/null >/dev/null 2>&1 &" 'await daemon.ready'
  script daemon.c 'temp 1' 'touch daemon.ready' 'await daemon.release' \
    'sh ls $TMPDIR/puppet.* && touch daemon.done'
  buildguard "$GCC" -c a.c -o a.o 3>&-
  assert_equal "$(ledger-jobs)" ""
  touch daemon.release
  poll_until test -e daemon.done
}

@test "a job that waits for a queued one does not hold it up for ever" {
  export BUILDGUARD_MEMORY=48M
  mkfifo handshake
  script a.c 'hold 56' 'touch a.ready' 'sh true <handshake' 'write a'
  # Opening the FIFO is the whole message, so that b may be evicted and run again at any moment.
  script b.c 'sh true <>handshake' 'write b'
  start_job a
  local first=$!
  poll_until test -e a.ready
  start_job b
  finish $!
  finish "$first"
}
