#!/usr/bin/env bats
# ccache, sccache and distcc: only a compile that really happens here may be held back.

load helpers
load tools

setup() {
  common_setup
  need limited shim gcc python3
}

teardown() {
  common_teardown
  remove_public_dir
}

has_outgrown_the_cap() {
  [ "$(journal 'any(.peak_bytes > 32 * 1048576)')" = true ]
}

# Takes more than all the room that the gate has to give, for longer than any test lasts.
fill_the_gate() {
  export BUILDGUARD_MEMORY=32M BUILDGUARD_STATE_DIR=$BATS_TEST_TMPDIR/full
  export JOURNAL=$BUILDGUARD_STATE_DIR/journal.jsonl
  install_stand_in tools/gcc
  # shellcheck disable=SC2046 # a list of numbers
  write_curve blocker.c 500 $(yes '60 64' | head -n 300)
  background buildguard tools/gcc -c blocker.c -o blocker.o
  poll_until has_outgrown_the_cap
  # The control: a compile that does reach the gate now waits.
  echo 'int small;' >small.c
  run -124 timeout 1 buildguard gcc -c small.c
}

ccache_count() {
  ccache --print-stats | awk -v name="$1" '$1 == name { print $2 }'
}

@test "ccache: misses are gated, and hits stay hits and never wait" {
  need ccache
  write_make_project .
  assert_rescued 110M make -j CC='ccache gcc'
  assert_units units.so
  ccache --zero-stats
  rm ./?.o
  make CC='ccache gcc' a.o b.o c.o
  assert_equal "$(ccache_count direct_cache_hit)" 3

  fill_the_gate
  rm ./?.o
  timeout 60 buildguard make CC='ccache gcc' a.o
  timeout 60 buildguard ccache gcc -c -o b.o b.c
  CCACHE_NODIRECT=1 CCACHE_PREFIX=buildguard timeout 60 buildguard make CC='ccache gcc' c.o
  assert_equal "$(ccache_count direct_cache_hit) $(ccache_count preprocessed_cache_hit)" "5 1"
  assert_equal "$(ccache_count cache_miss) $(compiled .)" "0 0"
}

@test "sccache: a server that starts under the guard is gated, and an earlier one is pointed out" {
  need ninja
  use_conda sccache sccache=0.11
  write_units .
  # shellcheck disable=SC2016 # ninja expands them
  printf 'rule cc\n  command = sccache gcc -c $in -o $out\n' >build.ninja
  printf 'build %s.o: cc %s.c\n' a a b b c c >>build.ninja
  export SCCACHE_SERVER_UDS=$BATS_TEST_TMPDIR/sccache SCCACHE_IDLE_TIMEOUT=60
  assert_json "$(buildguard --explain --json ninja)" .gate
  # The first client starts the server, and `limited` ends it.
  SCCACHE_DIR=$PWD/control is_killed 110M ninja -j3
  rm -f ./?.o
  run -0 limited 110M buildguard ninja -j3
  assert_no_kills "$output"
  assert_equal "$(compiled '(^|/)[abc][.]c$')" 3
  gcc -shared ./?.o -o units.so
  assert_units units.so

  # What was compiled under the guard is a hit without it.
  rm ./?.o
  sccache --start-server 3>&-
  ninja
  assert_json "$(sccache --show-stats --stats-format json)" '.stats.cache_hits.counts["C/C++"] == 3'
  run -0 buildguard ninja
  local plan
  plan=$(buildguard --explain --json ninja)
  sccache --stop-server
  assert_contains "${lines[0]}" 'sccache --stop-server'
  assert_json "$plan" '.gate | not'
  buildguard sccache --start-server 3>&-
  plan=$(buildguard --explain --json ninja)
  sccache --stop-server
  assert_json "$plan" .gate
}

@test "distcc: remote jobs pass a full gate, and buildguard keeps the worker within its limit" {
  need distcc distccd
  make_public_dir
  write_make_project .
  start_worker 110M
  run ! make -j CC='distcc gcc'
  stop_worker
  assert_kills "$(<"$PUBLIC/report")"

  rm -f ./?.o
  start_worker 110M "$PUBLIC/buildguard/bin/buildguard"
  fill_the_gate
  timeout 120 buildguard make -j CC='distcc gcc' a.o b.o c.o
  stop_worker
  assert_no_kills "$(<"$PUBLIC/report")"
  assert_equal "$(compiled '[abc][.]c$')" 0
  assert_equal "$(JOURNAL=$PUBLIC/worker/journal.jsonl compiled '[.]i$')" 3
  gcc -shared ./?.o -o units.so
  assert_units units.so
}
