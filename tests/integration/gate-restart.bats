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

# evict_once COMMAND...: runs it through an eviction, with `while_evicted` called in between.
evict_once() {
  leave_little_room
  background "$@" >said 2>&1
  local job=$!
  await_eviction
  while_evicted
  end_elder
  finish "$job"
}

while_evicted() {
  :
}

@test "an output that the evicted attempt had not touched is left alone" {
  script a.c "${OUTGROW[@]}" 'write new'
  echo old >a.o
  while_evicted() {
    assert_equal "$(<a.o)" old
  }
  evict_once buildguard "$GCC" -c a.c -o a.o
  assert_equal "$(<a.o)" new
}

@test "an output that is a device, as /dev/null is, stays one" {
  need root
  # A copy of /dev/null, which a failure here may safely remove.
  mknod null c 1 3
  script a.c 'write a' "${OUTGROW[@]}"
  evict_once buildguard "$GCC" -c a.c -o null
  [ -c null ]
}

@test "an output that is a link stays one" {
  mkdir store
  ln -s store/a.o a.o
  script a.c 'write a' "${OUTGROW[@]}"
  evict_once buildguard "$GCC" -c a.c -o a.o
  [ -L a.o ]
  assert_equal "$(<store/a.o)" a
}

@test "gcc -o /dev/null is gated" {
  echo 'int a;' >a.c
  buildguard gcc -c a.c -o /dev/null
  [ -c /dev/null ]
  assert_equal "$(ended a.c .outcome)" ok
}

@test "a real compile gives the same object, side files and warnings after an eviction" {
  local flags=(-g -Wall -MD -gsplit-dwarf -fstack-usage -frandom-seed=1 -ftest-coverage)
  mkdir plain gated
  write_table a.c 1
  sed -i '1i #warning once' a.c
  printf '%s\n' "${flags[@]}" '-c a.c' '-o "out/a b.o"' >options
  mkdir out
  gcc @options 2>plain/said
  mv out/* plain
  evict_once buildguard gcc @options
  mv said out/* gated
  diff -r plain gated
  assert_no_temporary_files
}

# passes_through COMMAND: a shell command, in which `gcc` is guarded, ends though there is no room,
# and does what it does unguarded.
passes_through() {
  rm -f result
  bash -c "$1" >plain.said
  mv result plain.result
  timeout 60 bash -c "gcc() { buildguard gcc \"\$@\"; }; $1" >gated.said
  cmp plain.said gated.said
  cmp plain.result result
  [ -s result ]
}

@test "queries, and jobs whose data is in a stream, pass straight through" {
  leave_no_room
  echo 'int a = 1;' >a.c
  echo '-x c -S - -o result' >options
  mkfifo fifo.c fifo.s
  passes_through 'gcc --version >result'
  passes_through 'gcc -print-file-name=libc.a >result'
  passes_through 'gcc -E a.c >result'
  passes_through 'gcc -MM a.c >result'
  passes_through 'gcc -x c -S - -o result <a.c'
  passes_through 'cat a.c | gcc -x c -S /dev/stdin -o result'
  passes_through 'gcc -x c -S <(cat a.c) -o result'
  passes_through 'cat a.c | gcc @options'
  passes_through 'gcc -S a.c -o - | cat >result'
  passes_through 'gcc -S a.c -o /dev/stdout | cat >result'
  passes_through 'cat a.c >fifo.c & gcc -S fifo.c -o result; wait'
  passes_through 'cat fifo.s >result & gcc -S a.c -o fifo.s; wait'
  passes_through 'gcc -S -include <(cat a.c) -x c /dev/null -o result'
  passes_through 'gcc -MD -MF /dev/stdout -c a.c | cat >result'
  assert_equal "$(journal 'map(.file | values) | unique')" '["elder.c"]'
}

@test "a response file that is a pipe is left for the compiler to read" {
  need clang
  echo 'int a = 1;' >a.c
  buildguard clang @<(echo -c a.c -o piped.o)
  [ -s piped.o ]
}

# is_never_evicted COMMAND...: it compiles pinned.c, and the older job gives way.
is_never_evicted() {
  leave_little_room
  script pinned.c 'say early' 'hold 56' 'await pinned.release'
  background "$@" >said
  local job=$!
  await_eviction
  poll_until has_job waiting elder.c
  assert_equal "$(<said)" early
  touch pinned.release
  finish "$job"
  end_elder
  assert_equal "$(cat pinned.*.attempts | wc -l)" 1
}

@test "a job whose command line cannot be read is admitted but never evicted" {
  echo @loop >loop
  is_never_evicted buildguard "$GCC" @loop -c pinned.c -o pinned.o
}
