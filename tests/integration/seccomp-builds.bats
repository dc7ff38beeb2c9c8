#!/usr/bin/env bats
# Builds that the preload cannot see: each dies under its limit with the preload alone, and passes
# with --seccomp. Then Yama, in a guest.
# shellcheck disable=SC2016 # the inner shells expand

load helpers

setup() {
  common_setup
  [ -x "$BUILD_DIR/lib/buildguard/buildguard-seccomp" ] || lacking "built without libseccomp"
}

# Four units that take g++ 12 about 110 MiB each.
write_cxx_units() {
  local unit
  for unit in a b c d; do
    echo "#define X8(x) x, x, x, x, x, x, x, x
      int ${unit}[] = {X8(X8(X8(X8(X8(X8(1)))))), X8(X8(X8(X8(X8(X8(2))))))};" >$unit.cpp
  done
}

# assert_saved LIMIT COMMAND...
assert_saved() {
  local limit=$1
  shift
  run ! limited "$limit" buildguard "$@"
  assert_kills "$output"
  rm -f ./*.o
  run -0 limited "$limit" buildguard --seccomp "$@"
  assert_no_kills "$output"
  assert_equal "$(find . -name '*.o' -size +0 | wc -l)" 4
}

@test "SCons, which scrubs the environment" {
  need limited shim scons g++
  write_cxx_units
  echo 'Object(Glob("*.cpp"))' >SConstruct
  assert_saved 220M scons -j4
}

@test "env -i ninja" {
  need limited shim ninja g++
  write_cxx_units
  printf 'rule cxx\n  command = g++ -c $in -o $out\n' >build.ninja
  printf 'build %s.o: cxx %s.cpp\n' a a b b c c d d >>build.ninja
  assert_saved 220M env -i PATH="$PATH" ninja -j4
}

@test "a static compiler under make" {
  need limited shim
  gcc -D_GNU_SOURCE -static "$SOURCE_DIR/tests/lab/replay-cc.c" -o g++
  for unit in a b c d; do write_curve $unit.c 100 20 60 100 100 100 100 100 100 100 100; done
  printf 'all: a.o b.o c.o d.o\n%%.o: %%.c\n\t./g++ -c $< -o $@\n' >Makefile
  assert_saved 280M --job-memory 800M make -j4
}

@test "a job that the kernel kills is explained on its own stderr" {
  need limited
  install_stand_in g++
  write_curve a.c 50 50 200
  run -1 limited 100M buildguard --seccomp sh -c 'env -i ./g++ -c a.c -o a.o 2>errors'
  assert_contains "$(<errors)" "a.c ran out of memory and cannot be restarted"
}

@test "under Yama a user's orphans are gated too, and where it forbids all reading, we say so" {
  need vm
  install_stand_in g++
  write_curve a.c 1 1
  run -0 in-vm bash -ec '
    mkdir /opt/built /opt/work && mount --bind "$0" /opt/built && cp g++ a.c /opt/work
    cd /opt/work && mkfifo orphaned && chown -R 65534 .
    guard() {
      setpriv --reuid 65534 --regid 65534 --clear-groups \
        /opt/built/bin/buildguard --seccomp --state-dir . "$@" 2>&1 | cat
    }
    echo 1 >/proc/sys/kernel/yama/ptrace_scope
    guard sh -c "( (read -r _ <orphaned; exec env -i ./g++ -c a.c -o 1.o) & ); echo >orphaned"\;"
      until [ -s 1.o ]; do sleep 0.1; done"
    echo 2 >/proc/sys/kernel/yama/ptrace_scope
    guard env -i ./g++ -c a.c -o 2.o
    echo "ok=$(grep -cw ok journal.jsonl) jobs=$(grep -cw start journal.jsonl) objects=$(cat ?.o | wc -l)"' "$BUILD_DIR"
  assert_contains "$output" "ok=1 jobs=1 objects=2"
  assert_equal "$(grep -c 'carrying on without --seccomp: .*ptrace_scope' <<<"$output")" 1
}
