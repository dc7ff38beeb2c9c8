#!/usr/bin/env bats
# Real compilers under a real limit, on a first run: unguarded, the build is killed; guarded, it
# passes and the kernel kills nothing.

load helpers
load gate

setup() {
  default_settings_setup
}

write_tables() {
  local i
  for i in 1 2 3 4; do
    write_table "unit$i.c" "$i"
  done
}

# is_rescued LIMIT: also, the objects are those of a -j1 build.
is_rescued() {
  mkdir serial
  passes_unharmed "$1" make -j1
  mv ./*.o serial
  is_killed "$1" make -j4
  rm -f ./*.o "$TMPDIR"/*
  passes_unharmed "$1" buildguard make -j4
  local object
  for object in serial/*.o; do
    cmp "$object" "${object#serial/}"
  done
  assert_equal "$(journal 'map(.outcome | values)')" '["ok","ok","ok","ok"]'
  assert_no_temporary_files
}

@test "gcc" {
  write_tables
  write_makefile "$(type -P gcc)"
  is_rescued 280M
}

@test "clang" {
  need clang
  write_tables
  write_makefile "$(type -P clang)"
  is_rescued 240M
}

@test "a link" {
  printf '%s\n' '.data' '.rept 1000000' '.dc.a main' '.endr' '.section .note.GNU-stack,""' >big.s
  echo 'int main(void) { return 0; }' >main.c
  gcc -c big.s main.c
  mv main.o main.obj
  mv big.o big.obj
  printf '%s\n' 'all: 1.o 2.o 3.o 4.o' '.PHONY: all' '%.o:' $'\t@gcc main.obj big.obj -o $@' >Makefile
  is_rescued 260M
  ./1.o
}
