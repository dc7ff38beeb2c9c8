#!/usr/bin/env bats
# The README's commands. Package managers are stand-ins here, so nothing is installed.

load helpers

setup() {
  common_setup
  cp "$SOURCE_DIR/bootstrap" .
  printf '%s\n' "# comment" "" "build present-pkg grep" "build tool-pkg tool" "test extra-pkg -" \
    "lint other-pkg other" >packages.txt
  mkdir tools
  for program in cat chmod dirname env grep; do
    ln -s "$(type -P "$program")" tools/
  done
}

# stub NAME SCRIPT
stub() {
  printf '#!/bin/sh\n%s\n' "$2" >"tools/$1"
  chmod +x "tools/$1"
}

# debian USER_ID
debian() {
  stub id "echo $1"
  stub dpkg-query 'grep -qsw -- "$3" installed && echo install ok installed'
  stub apt-cache 'echo "Package: $2"'
  stub apt-get 'case $* in *" install "*) echo "$*" >>installed ;; esac'
}

bootstrap() {
  PATH=$PWD/tools ./bootstrap "$@"
}

@test "on Debian only what is missing is installed, once, and it says so" {
  debian 0
  run -0 bootstrap packages test
  assert_contains "$output" "installing missing packages with apt-get: tool-pkg extra-pkg"
  assert_equal "$(sed 's/.* install //' installed)" "tool-pkg extra-pkg"
  run -0 bootstrap packages test
  assert_equal "$output" ""
}

@test "with no command and nothing missing, it goes on to build" {
  stub tool true
  stub autoreconf 'exit 42'
  run -42 bootstrap
  assert_lacks "$output" install
}

@test "a user goes through sudo, or is told what root must run" {
  debian 1000
  run -1 bootstrap demo
  assert_contains "$output" "apt-get install tool-pkg"
  [ ! -e installed ]
  stub sudo 'echo >used-sudo; exec "$@"'
  run -0 bootstrap packages build
  ls used-sudo installed
}

@test "elsewhere what is missing is named" {
  run -1 bootstrap test
  assert_contains "$output" "tool (Debian: tool-pkg)"
  assert_lacks "$output" present-pkg
  assert_lacks "$output" other-pkg
}

@test "a bats that is too old gives way to that of a later release" {
  debian 0
  ln -s "$(type -P mkdir)" tools/
  stub autoreconf 'bats --version; exit 42'
  stub bats 'echo Bats 1.2.1'
  stub dpkg 'echo amd64'
  stub newer 'echo Bats 1.10.0'
  stub dpkg-deb "mkdir -p usr/bin && $(type -P cp) ../tools/newer usr/bin/bats"
  install -D /bin/true packaging/apt-fetch
  run -42 bootstrap test
  assert_contains "$output" "Bats 1.10.0"
}

@test "a bats that is too old and cannot be replaced is named before anything is built" {
  debian 0
  stub autoreconf 'exit 42'
  stub bats 'echo Bats 1.2.1'
  run -1 bootstrap test
  assert_contains "$output" "need bats 1.7 or later, and this is Bats 1.2.1"
  for version in 1.7.0 1.11.1 2.0.0; do
    stub bats "echo Bats $version"
    run -42 bootstrap test
  done
}

@test "an unknown command or purpose is refused" {
  run -2 bootstrap tset
  assert_contains "$output" usage
  run -1 bootstrap packages tset
  assert_contains "$output" tset
}

@test "the demo passes under a limit that kills its build unguarded" {
  need limited shim g++
  run -0 limited 900M "$SOURCE_DIR/examples/demo/run" demo
  assert_no_kills "$output"
  assert_contains "$output" "buildguardctl report"
  rm demo/*.o
  is_killed 900M make -C demo -j6
}
