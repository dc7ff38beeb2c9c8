#!/usr/bin/env bats
# A short, seeded part of tests/differential/run, which `make differential` runs in full.

load helpers

setup() {
  common_setup
  need shim python3
  export TMPDIR=$PWD
}

differential() {
  "$SOURCE_DIR/tests/differential/run" --build-dir "$BUILD_DIR" "$@"
}

assert_evictions() {
  [[ $output =~ \ [1-9][0-9]*\ evictions ]] || fail "nothing was evicted: $output"
}

@test "gcc's options leave the same when guarded and when evicted" {
  run -0 differential gcc --count 8
  assert_evictions
  run -0 differential gcc --only={-save-temps,-fstack-usage,-E,-Wp\,,-Xassembler}
  assert_contains "$output" "5 accepted"
  assert_evictions
}

@test "so do clang's" {
  need clang
  run -0 differential clang --count 6
  assert_evictions
}

@test "a difference in any part is found, and one between unguarded runs is not" {
  run -1 differential --script '[ -z "$MAX_JOBS" ] || {
    echo out; echo err >&2; rm unit.c; chmod +x other; echo >>unit.cu; touch "$TMPDIR/left"; exit 3; }'
  assert_contains "$output" "$(printf 'guarded %s, ' status stderr stdout tmp/left work/{other,unit.c,unit.cu})"
  run -0 differential --script 'date +%N; head -c 9 /dev/urandom >noise'
}

@test "generated calls of every interposed function go as they do without the shim" {
  need shim musl-gcc
  run -0 "$SOURCE_DIR/tests/differential/interposers" 1 600
  [[ $output =~ ^600\ calls\ agree.*\ [1-9][0-9]*\ of\ them\ as\ jobs$ ]]
  CC=musl-gcc "$SOURCE_DIR/tests/differential/interposers" 601 300
}
