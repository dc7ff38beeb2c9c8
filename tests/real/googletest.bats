#!/usr/bin/env bats
# Debian's googletest sources through CMake, under each driver, cache and remote compiler.

load real

LIMIT=400M

teardown() {
  common_teardown
  remove_public_dir
}

# configure GENERATOR [OPTION]...
configure() {
  [ -d /usr/src/googletest ] || lacking "needs googletest"
  cmake -S /usr/src/googletest -B . -G "$@" >/dev/null
}

builds_only_guarded() {
  note "$1 $("$1" --version | head -n 1)"
  dies_unguarded "$LIMIT" "$@"
  "$1" clean
  passes_guarded "$LIMIT" "$@"
  assert_equal "$(compiled '[.]cc$')" 4
}

@test "the system's make" {
  configure 'Unix Makefiles' -DCMAKE_OPTIMIZE_DEPENDENCIES=ON
  builds_only_guarded make -j
}

@test "make 4.4" {
  use_conda make make=4.4
  configure 'Unix Makefiles' -DCMAKE_OPTIMIZE_DEPENDENCIES=ON
  builds_only_guarded make -j4
}

@test "the system's ninja" {
  configure Ninja
  builds_only_guarded ninja
}

@test "ninja 1.13" {
  use_conda ninja ninja=1.13
  configure Ninja
  builds_only_guarded ninja
}

@test "buildguard as CMake's launcher" {
  configure Ninja -DCMAKE_CXX_COMPILER_LAUNCHER=buildguard
  measure guarded "$LIMIT" ninja
  note_journal
  assert_equal "$status $(compiled '[.]cc$')" "0 4"
  assert_no_kills "$(<"$BATS_TEST_TMPDIR/report")"
}

@test "ccache" {
  configure Ninja -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
  passes_guarded "$LIMIT" ninja
  ninja clean
  passes_guarded "$LIMIT" ninja
  assert_equal "$(compiled '[.]cc$')" 4
  assert_contains "$(ccache --print-stats)" $'direct_cache_hit\t4'
}

@test "sccache" {
  use_conda sccache sccache=0.11
  note "$(sccache --version)"
  export SCCACHE_SERVER_UDS=$BATS_TEST_TMPDIR/sccache
  configure Ninja -DCMAKE_CXX_COMPILER_LAUNCHER=sccache
  dies_unguarded 360M ninja
  ninja clean
  passes_guarded 360M ninja
}

@test "distcc" {
  make_public_dir
  configure Ninja -DCMAKE_CXX_COMPILER=g++ -DCMAKE_CXX_COMPILER_LAUNCHER=distcc
  start_worker "$LIMIT"
  run ! ninja -j4
  stop_worker
  note "worker, unguarded: $(<"$PUBLIC/report")"
  assert_kills "$(<"$PUBLIC/report")"

  ninja clean
  start_worker "$LIMIT" "$PUBLIC/buildguard/bin/buildguard"
  # Too little for either of the large units, were it compiled here.
  measure "client, guarded" 128M buildguard ninja -j4
  stop_worker
  note "worker, guarded: $(<"$PUBLIC/report")"
  assert_no_kills "$(<"$PUBLIC/report")"
  assert_equal "$status $(compiled '[.]cc$')" "0 0"
  assert_equal "$(JOURNAL=$PUBLIC/worker/journal.jsonl compiled '[.]ii$')" 4
}
