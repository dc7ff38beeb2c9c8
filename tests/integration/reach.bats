#!/usr/bin/env bats
# Builds that hide their compilers or flood the queue, under real limits and with no options.

load helpers
load tools

setup() {
  common_setup
  need limited shim
}

@test "SCons, which scrubs the environment" {
  need scons
  write_units .
  echo 'SharedLibrary("units", Glob("*.c"))' >SConstruct
  assert_rescued 150M scons -j3
  assert_units libunits.so
}

@test "a bare make -j over more jobs than the limit could hold waiting" {
  install_stand_in gcc
  write_curve a.c 100 1 1
  # shellcheck disable=SC2016 # make expands them
  write_lines Makefile 'all: $(addsuffix .o,$(shell seq 120))' '%.o: ; ./gcc -c a.c -o $@; :'
  is_killed 32M make -rsj
  rm -f ./*.o
  passes_unharmed 32M buildguard make -rsj
  assert_equal "$(compiled a.c)" 120
}
