#!/usr/bin/env bats
# nvcc under a real limit, on a first run.

load helpers
load gate

setup() {
  default_settings_setup
}

@test "nvcc" {
  need nvcc
  local i
  for i in 1 2 3; do
    printf '#include <regex>\n__global__ void kernel%d(int *out) { *out = %d; }\n' "$i" "$i" >"unit$i.c"
  done
  write_makefile "$(type -P nvcc) -x cu"
  # Reads the compilers into the page cache outside the limit. If their code counted against it, the
  # unguarded build would drop and reread that code for minutes before the kernel killed it.
  make unit1.o >/dev/null
  rm unit1.o
  is_killed 360M make -j3
  rm -f ./*.o "$TMPDIR"/*
  passes_unharmed 360M buildguard make -j3
  for i in 1 2 3; do
    assert_contains "$(nm "unit$i.o")" "kernel$i"
  done
  assert_no_temporary_files
}
