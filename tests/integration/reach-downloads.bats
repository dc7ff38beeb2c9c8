#!/usr/bin/env bats
# Reach, with tools that come from conda-forge and PyPI.

load helpers
load tools

setup() {
  common_setup
  need shim
}

# write_go_module ENTRIES: three packages, each with a table of that size.
write_go_module() {
  use_conda go go-nocgo
  export GOCACHE=$BATS_TEST_TMPDIR/cache GOPATH=$BATS_TEST_TMPDIR/gopath GOPROXY=off \
    GOTOOLCHAIN=local CGO_ENABLED=0
  unset GOFLAGS GOENV GOROOT
  write_lines go.mod 'module example.test/m' 'go 1.19'
  local package
  for package in a b c; do
    write_lines $package/$package.go "package $package" 'var Table = []int32{' "$(seq -f %g, "$1")" '}'
  done
}

go_jobs() {
  journal 'map(select(.event == "end" and .compiler == "compile" and .outcome == "ok")) | length'
}

@test "Go, whose driver and compiler are static" {
  need limited
  write_go_module 200000
  GOCACHE=$PWD/control is_killed 260M go build -p 3 ./...
  passes_unharmed 260M buildguard go build -p 3 ./...
  assert_equal "$(go_jobs)" 3
}

@test "Go's cache and output are the same, also from inside a scrubbed build" {
  write_go_module 3
  buildguard env -i PATH="$PATH" GOCACHE="$GOCACHE" CGO_ENABLED=0 sh -c 'go build -C a -o ../guarded.a'
  assert_equal "$(go_jobs)" 1
  assert_lacks "$(go build -x ./a 2>&1)" /compile
  GOCACHE=$PWD/other go build -o plain.a ./a
  cmp guarded.a plain.a
}

@test "the user's GOFLAGS and -toolexec stand" {
  write_go_module 3
  write_lines spy '#!/bin/sh' "echo >>$PWD/spied" 'exec "$@"'
  chmod +x spy
  go env -w GOFLAGS=-x
  assert_contains "$(buildguard go build ./a 2>&1)" WORK=
  assert_equal "$(go_jobs)" 1
  go env -w GOFLAGS="-toolexec=$PWD/spy"
  assert_contains "$(buildguard go build ./b 2>&1)" "already has a -toolexec"
  [ -s spied ]
}

@test "without the gate, the count reaches meson-python through python -m build" {
  use_pypi meson-build build meson-python ninja
  write_units .
  write_lines pyproject.toml '[build-system]' 'build-backend = "mesonpy"' 'requires = []' \
    '[project]' 'name = "units"' 'version = "1"'
  write_lines meson.build "project('units', 'c')" "static_library('units', 'a.c', 'b.c', 'c.c')"
  # It fails if another compile is under way.
  write_lines alone '#!/bin/sh' "mkdir $PWD/busy || exit" 'cc "$@"; status=$?' "rmdir $PWD/busy" \
    'exit $status'
  chmod +x alone
  export CC=$PWD/alone
  local build=(python -m build --wheel --no-isolation --skip-dependency-check)
  run ! "${build[@]}"
  assert_contains "$output" busy
  run -0 buildguard --no-preload --max-jobs 1 "${build[@]}"
}

@test "the shim works under glibc 2.17" {
  [ "$(uname -m)" = x86_64 ] || skip "the sysroot is for x86-64"
  need micromamba
  install_once "$TOOLS_DIR/glibc-2.17" micromamba create --yes --prefix "$TOOLS_DIR/glibc-2.17" \
    --channel conda-forge sysroot_linux-64=2.17
  local root=$TOOLS_DIR/glibc-2.17/x86_64-conda-linux-gnu/sysroot function
  cc -w -pthread --sysroot="$root" -B"$root/usr/lib64" -L"$root/lib64" -L"$root/usr/lib64" \
    -Wl,--dynamic-linker="$root/lib64/ld-linux-x86-64.so.2" -Wl,-rpath="$root/lib64" \
    "$SOURCE_DIR/tests/fixtures/starter.c" -o starter
  assert_contains "$(LD_TRACE_LOADED_OBJECTS=1 ./starter)" "$root/lib64/libc.so.6"
  echo 'int a;' >a.c
  for function in execve execvp execle fexecve execveat posix_spawn posix_spawnp system popen; do
    rm -f "$JOURNAL"
    run -0 buildguard ./starter $function "$(command -v gcc)" -c a.c -o a.o
    assert_equal "$function: $output$(compiled a.c)" "$function: 1"
  done
}
