#!/usr/bin/env bats
# Builds that the shim cannot see, since the parent of their compilers is static: each dies under its
# limit with the shim alone, and passes with --seccomp. Then Yama, in a guest.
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
  is_killed "$limit" buildguard "$@"
  rm -f ./*.o
  run -0 limited "$limit" buildguard --seccomp "$@"
  assert_no_kills "$output"
  assert_equal "$(find . -name '*.o' -size +0 | wc -l)" 4
}

# write_static_parent FILE CALL: it starts the rest of its arguments by that call.
write_static_parent() {
  echo "#include <unistd.h>
    int main(int count, char **words) { return $2; }" | gcc -D_GNU_SOURCE -static -x c - -o "$1"
}

@test "a static parent that scrubs the environment" {
  need limited shim ninja g++
  write_cxx_units
  write_static_parent scrub 'execvpe(words[1], words + 1, (char *[]){"PATH=/usr/bin:/bin", 0})'
  printf 'rule cxx\n  command = g++ -c $in -o $out\n' >build.ninja
  printf 'build %s.o: cxx %s.cpp\n' a a b b c c d d >>build.ninja
  assert_saved 220M ./scrub ninja -j4
}

@test "a static compiler with a static parent" {
  need limited shim
  gcc -D_GNU_SOURCE -static "$SOURCE_DIR/tests/lab/replay-cc.c" -o g++
  write_static_parent run 'execv(words[1], words + 1)'
  for unit in a b c d; do write_curve $unit.c 100 20 60 100 100 100 100 100 100 100 100; done
  printf 'all: a.o b.o c.o d.o\n%%.o: %%.c\n\t./run ./g++ -c $< -o $@\n' >Makefile
  assert_saved 280M make -j4
}

@test "a job that the kernel kills is explained on its own stderr" {
  need limited
  install_stand_in g++
  write_curve a.c 50 50 200
  run -1 limited 100M buildguard --no-preload --seccomp sh -c 'env -i ./g++ -c a.c -o a.o 2>errors'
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
        /opt/built/bin/buildguard --no-preload --seccomp --state-dir . "$@" 2>&1 | cat
    }
    echo 1 >/proc/sys/kernel/yama/ptrace_scope
    guard sh -c "( (read -r _ <orphaned; exec env -i ./g++ -c a.c -o 1.o) & ); echo >orphaned"\;"
      until [ -s 1.o ]; do sleep 0.1; done"
    echo 2 >/proc/sys/kernel/yama/ptrace_scope
    guard env -i ./g++ -c a.c -o 2.o
    echo "ok=$(grep -cwE "ok|unknown" journal.jsonl) jobs=$(grep -cw start journal.jsonl) objects=$(cat ?.o | wc -l)"' "$BUILD_DIR"
  assert_contains "$output" "ok=1 jobs=1 objects=2"
  assert_equal "$(grep -c 'carrying on without --seccomp: .*ptrace_scope' <<<"$output")" 1
}
