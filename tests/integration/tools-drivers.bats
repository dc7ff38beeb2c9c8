#!/usr/bin/env bats
# make, ninja and cargo, each told to run more compilers than its limit holds.

load helpers
load tools

setup() {
  common_setup
  need limited shim gcc python3
}

write_ninja_file() {
  write_units .
  cat >build.ninja <<'NINJA'
rule cc
  command = gcc -MD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
rule link
  command = gcc -shared $in -o $out
build a.o: cc a.c
build b.o: cc b.c
build c.o: cc c.c
build units.so: link a.o b.o c.o
NINJA
}

@test "the system's make" {
  write_make_project .
  assert_rescued 110M make -j
  assert_units units.so
}

@test "the system's ninja, which then finds nothing to do with or without the guard" {
  need ninja
  write_ninja_file
  assert_rescued 110M ninja -j3
  assert_units units.so
  assert_contains "$(ninja)" "no work to do"
  assert_contains "$(buildguard ninja)" "no work to do"
}

@test "ninja 1.13 as a client of make 4.4's jobserver, which loses no token" {
  use_conda make make=4.4
  use_conda ninja ninja=1.13
  write_ninja_file
  printf 'all:\n\t+ninja\n' >Makefile
  assert_rescued 110M make -j3
  assert_contains "$output" "Jobserver mode detected"
  assert_lacks "$output" "jobserver tokens"
  assert_units units.so
}

# rustc is never restarted, so here the gate's first guess has to keep the crates apart.
@test "cargo" {
  need cargo
  local name
  for name in a b c; do
    cargo new --quiet --vcs none --lib "$name"
    cat >"$name/src/lib.rs" <<'RUST'
pub const SUM: usize = {
    let (ballast, mut sum) = ([1u8; 40 << 20], 0);
    while sum < 50_000 { sum += ballast[sum] as usize }
    sum
};
RUST
  done
  printf '[workspace]\nmembers = ["a", "b", "c"]\nresolver = "2"\n' >Cargo.toml
  is_killed 170M cargo build --offline -j3
  cargo clean --quiet
  run -0 limited 170M buildguard cargo build --offline -j3
  assert_no_kills "$output"
  assert_equal "$(compiled 'lib[.]rs$')" 3
  run -0 cargo build --offline
  assert_lacks "$output" Compiling
}
