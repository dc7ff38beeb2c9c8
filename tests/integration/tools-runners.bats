#!/usr/bin/env bats
# Real runners of tests and commands, under real limits and with default settings. Each runs three
# tasks of which no two fit together.

load helpers
load gate

setup() {
  default_settings_setup
  install_puppet work
  local name
  for name in a b c; do
    script $name.c 'hold 150' 'work 300'
  done
}

# is_rescued LIMIT NAME_REGEX COMMAND...
is_rescued() {
  is_killed "$1" "${@:3}"
  run -0 limited "$1" buildguard --each "${@:3}"
  assert_no_kills "$output"
  assert_equal "$(compiled "$2")" 3
}

@test "xargs" {
  write_lines list {a,b,c}.c
  is_rescued 256M '^work [abc].c$' xargs -a list -n 1 -P 8 "$TOOLS/work"
}

@test "GNU parallel" {
  need parallel
  is_rescued 256M 'work [abc].c' parallel --will-cite -j 8 "$TOOLS/work" ::: {a,b,c}.c
}

@test "ctest" {
  need ctest
  write_lines CTestTestfile.cmake "add_test("{a\ "$TOOLS/work a",b\ "$TOOLS/work b",c\ "$TOOLS/work c"}".c)"
  is_rescued 256M '^work [abc].c$' ctest -j 8
}

@test "meson test" {
  need meson ninja
  write_lines meson.build "project('tasks')" "foreach name : ['a', 'b', 'c']" \
    "  test(name, find_program('tools/work'), args: files(name + '.c'))" endforeach
  meson setup build >/dev/null
  is_rescued 300M '^work .*[abc].c$' meson test -C build --num-processes 8
}

@test "run-clang-tidy" {
  need run-clang-tidy
  local name
  for name in a b c; do
    write_table $name.c 1 && sed -i 's/, F(1)//' $name.c
    jq -n --arg file $name.c --arg directory "$PWD" '{$directory, $file, command: "cc -c \($file)"}'
  done | jq -s . >compile_commands.json
  is_rescued 130M '/[abc].c$' run-clang-tidy -j 8 -p . '-checks=-*,misc-redundant-expression'
}

@test "cargo test, whose tests are threads of one program, is run again on one CPU" {
  need cargo
  (($(nproc) > 1)) || lacking "needs two CPUs"
  mkdir src
  write_lines Cargo.toml '[package]' 'name = "suite"' 'version = "0.1.0"' 'edition = "2021"'
  local name
  for name in a b c; do
    echo "#[test] fn $name() { assert!(std::process::Command::new(\"tools/work\")" \
      ".arg(\"$name.c\").status().unwrap().success()); }"
  done >src/lib.rs
  cargo test --offline --lib --no-run
  is_killed 280M cargo test --offline --lib
  run -0 limited 280M buildguard --each --idempotent cargo test --offline --lib
  assert_no_kills "$output"
  assert_equal "$(grep -c 'running 3 tests' <<<"$output") $(restart_reasons)" "1 leaner"
}
