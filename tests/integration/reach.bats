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

@test "an SDK's scripts, which start each compiler through a loader and under another name" {
  install_stand_in sdk/.mips-linux-gcc.bin
  local loader unit
  loader=$(readelf -l "$REPLAY_CC" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
  write_lines sdk/mips-linux-gcc '#!/bin/sh' \
    "exec $loader --library-path lib sdk/.mips-linux-gcc.bin \"\$@\""
  chmod +x sdk/mips-linux-gcc
  for unit in a b c; do
    write_curve $unit.c 100 20 40 60 60 60
  done
  write_makefile sdk/mips-linux-gcc
  is_killed 100M make -j3
  rm -f ./*.o
  passes_unharmed 100M buildguard make -j3
  assert_equal "$(compiled '^[abc].c$')" 3
}

@test "the stages of a gcc whose own name is not in the table" {
  cp "$(realpath "$(type -P gcc)")" driver
  echo 'int a = 1;' >a.c
  local stages
  stages=$(dirname "$(gcc -print-prog-name=cc1)")
  ./driver -B"$stages/" -c a.c -o plain.o
  buildguard sh -c "./driver -B$stages/ -c a.c -o a.o"
  cmp plain.o a.o
  assert_equal "$(journal 'map(select(.outcome == "ok").compiler)')" '["cc1","as"]'
}
