#!/usr/bin/env bats
# Real tools whose jobs have workers of their own, under real limits and with default settings.
# Each is padded with a puppet's memory at the point where large programs make it heavy.

load helpers
load gate

setup() {
  default_settings_setup
  script pad.c 'hold 100' 'work 300'
}

# pad_stage NAME REAL_PROGRAM PATTERN: stage/NAME is heavy when its arguments match.
pad_stage() {
  mkdir -p stage
  write_lines "stage/$1" '#!/bin/sh' \
    "case \"\$* \" in $3) $GCC $PWD/pad.c || exit ;; esac" "exec $2 \"\$@\""
  chmod +x "stage/$1"
}

write_lto_objects() {
  local i
  for i in 1 2 3 4; do
    echo "int f$i(int x) { return x * $i; }" | "$@" -fPIC -x c -c - -o "f$i.o"
  done
}

@test "one link whose LTO workers outgrow the limit is run leaner, to the same output" {
  write_lto_objects gcc -flto
  pad_stage lto1 "$(gcc -print-prog-name=lto1)" '*"-fltrans "*'
  local link=(gcc -B stage -shared -flto=4 -flto-partition=1to1 f1.o f2.o f3.o f4.o -o lib.so)
  "${link[@]}"
  mv lib.so plain.so
  is_killed 200M "${link[@]}"
  rm -f "$TMPDIR"/*
  passes_unharmed 200M buildguard "${link[@]}"
  cmp plain.so lib.so
  assert_equal "$(restart_reasons)" leaner
  assert_no_temporary_files
}

@test "a leaner ThinLTO link has one CPU and one thread, and gives the same output" {
  need clang ld.lld
  write_lto_objects clang -flto=thin
  # It is heavy unless it has been told both ways to use one worker.
  mkdir stage
  write_lines stage/ld.lld '#!/bin/sh' \
    "case \"\$(nproc) \$*\" in 1\\ *--thinlto-jobs=1*) ;; *) $GCC pad.c || exit ;; esac" \
    "exec $(type -P ld.lld) \"\$@\""
  chmod +x stage/ld.lld
  script pad.c 'hold 400'
  local link=(clang -shared -flto=thin -fuse-ld=lld '-Wl,--thinlto-jobs=4' f1.o f2.o f3.o f4.o)
  "${link[@]}" -o plain.so
  passes_unharmed 300M buildguard "${link[@]}" -B stage -o lib.so
  cmp plain.so lib.so
  assert_equal "$(restart_reasons)" leaner
}

@test "CMake's LTO links under make, small ones first" {
  need cmake
  pad_stage lto1 "$(gcc -print-prog-name=lto1)" '*large*-fwpa* | *-fwpa*large*'
  echo 'int main(void) { return 0; }' >main.c
  write_lines CMakeLists.txt 'cmake_minimum_required(VERSION 3.13)' 'project(lto C)' \
    'set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)' 'add_executable('{small{1..3},large{1..3}}' main.c)' \
    'add_dependencies(large'{1..3}' small1 small2 small3)'
  cmake -B build -G 'Unix Makefiles' -DCMAKE_C_COMPILER=gcc -DCMAKE_C_FLAGS="-B$PWD/stage" >/dev/null
  is_killed 190M cmake --build build -j4
  rm -f build/small? build/large?
  passes_unharmed 190M sh -c 'buildguard cmake --build build -j4 >/dev/null'
  build/large3
}

@test "the links inside rustc, under cargo" {
  need cargo
  pad_stage linker cc '*/deps/heavy*'
  mkdir -p src/bin
  write_lines Cargo.toml '[package]' 'name = "app"' 'version = "0.1.0"' 'edition = "2021"'
  echo 'fn main() {}' | tee src/bin/{easy{1..3},heavy{1..3}}.rs >/dev/null
  script pad.c 'hold 200' 'work 500'
  export RUSTFLAGS="-Clinker=$PWD/stage/linker -Cprefer-dynamic"
  is_killed 420M cargo build --offline -j4
  rm -r target
  passes_unharmed 420M buildguard cargo build --offline --quiet -j4
  assert_equal "$(compiled 'src/bin/')" 6
}

@test "cargo clippy" {
  need cargo cargo-clippy
  local name
  write_lines Cargo.toml '[workspace]' 'resolver = "2"' 'members = ["pad", "one", "two"]'
  for name in pad one two; do
    mkdir -p $name/src
    write_lines $name/Cargo.toml '[package]' "name = \"$name\"" 'version = "0.1.0"' 'edition = "2021"'
  done
  printf '[lib]\nproc-macro = true\n' >>pad/Cargo.toml
  printf '[dependencies]\npad = { path = "../pad" }\n' | tee -a {one,two}/Cargo.toml >/dev/null
  echo 'pad::pad!();' | tee {one,two}/src/lib.rs >/dev/null
  cat >pad/src/lib.rs <<RUST
#[proc_macro]
pub fn pad(nothing: proc_macro::TokenStream) -> proc_macro::TokenStream {
    assert!(std::process::Command::new("$GCC").arg("$PWD/pad.c").status().unwrap().success());
    nothing
}
RUST
  script pad.c 'hold 200' 'work 500'
  is_killed 380M cargo clippy --offline -j4
  rm -r target
  passes_unharmed 380M buildguard cargo clippy --offline --quiet -j4
  assert_equal "$(ended one/src/lib.rs .compiler)" clippy-driver
}

@test "rustc without a jobserver is given an empty one when it is run leaner" {
  need rustc
  write_lines linker '#!/bin/sh' \
    "[ -n \"\$CARGO_MAKEFLAGS\" ] || $GCC pad.c || exit" 'exec cc "$@"'
  chmod +x linker
  echo 'fn main() { println!("{:?}", std::env::args().collect::<Vec<_>>()); }' >a.rs
  script pad.c 'hold 500'
  passes_unharmed 400M buildguard rustc -Ccodegen-units=4 -Clinker=./linker a.rs -o a
  assert_equal "$(restart_reasons) $(./a)" 'leaner ["./a"]'
}
