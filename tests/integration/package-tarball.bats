#!/usr/bin/env bats
# The static part of a release's tarball, on this system and in roots that hold one C library alone.

load helpers
load package-helpers

setup_file() {
  common_setup
  need apt-get || return 0
  export TARBALL=$PWD/tree.tar.gz
  local toolchain
  toolchain=$(HOME=$USER_HOME "$SOURCE_DIR/packaging/toolchain" "$(uname -m)" musl)
  "$SOURCE_DIR/packaging/stage" tree all "$toolchain"
  top=$SOURCE_DIR sh -ec '. "$top/packaging/common.sh"; write_archive "$1" "$2"' - "$PWD/tree" "$TARBALL"
}

unpack_into() {
  mkdir -p "$1"
  tar -xf "$TARBALL" -C "$1" --strip-components=1
}

# make_root COMPILER: root/, with the tarball, a stand-in gcc, and a small env(1) that
# prints MAX_JOBS if given no command, both dynamically linked by COMPILER.
make_root() {
  mkdir -p root/{bin,proc,tmp,work}
  unpack_into root/opt/guard
  "$1" -D_GNU_SOURCE -o root/bin/gcc "$SOURCE_DIR/tests/lab/replay-cc.c"
  "$1" -x c -o root/bin/tool - <<'C'
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    for (argv++; *argv && **argv != '/'; argv++)
        putenv(*argv);
    return *argv ? execv(*argv, argv) : puts(getenv("MAX_JOBS")) < 0;
}
C
  write_curve root/work/unit.c 1 1 2
}

loader_of() {
  readelf --program-headers "$1" | sed -n 's/.*interpreter: \(.*\)\]/\1/p'
}

in_root() {
  BUILDGUARD_STATE_DIR=/state BUILDGUARD_RUNTIME_DIR=/tmp \
    unshare --mount --pid --fork --mount-proc --root=root --wd=/work "$@"
}

assert_root_works() {
  in_root /opt/guard/bin/buildguard /bin/tool /bin/gcc -c unit.c -o unit.o
  assert_unit_in_journal root/work root/state
  run -0 in_root /opt/guard/bin/buildguardctl report --json
  assert_contains "$output" unit.c
  # The shim alone, as after ENV LD_PRELOAD.
  BUILDGUARD_MAX_JOBS=1 run -0 in_root /bin/tool \
    LD_PRELOAD=/opt/guard/lib/buildguard/libbuildguard-libasan.so /bin/tool
  assert_equal "$output" 1
}

@test "nothing in it needs a library, except the one that is loaded into a spilled compiler" {
  unpack_into tree
  local file
  for file in tree/bin/{buildguard,buildguardctl} tree/lib/buildguard/*; do
    [ -f "$file" ]
    [[ $file != *-spill.so ]] || continue
    assert_equal "$(loader_of "$file")$(needed_libraries "$file")" ""
  done
}

@test "it carries the licence texts of what is linked in" {
  unpack_into tree
  cd tree/share/doc/buildguard
  assert_contains "$(<NOTICE)" "Redistributions in binary form must reproduce"
  assert_contains "$(<NOTICE)" "Permission is hereby granted"
  assert_contains "$(<LGPL-2.1)" "GNU LESSER GENERAL PUBLIC LICENSE"
}

@test "it gates a compiler after being moved, and when called through a link" {
  unpack_into first
  mv first "second place"
  ln -s "$PWD/second place/bin/buildguard" link
  assert_gated ./link env
}

@test "it runs a script that has no #! line, as a shell would" {
  unpack_into tree
  write_lines tools/script 'echo "ran with $1"'
  chmod +x tools/script
  PATH=$PWD/tools:$PATH run -0 tree/bin/buildguard script "one word"
  assert_equal "$output" "ran with one word"
}

@test "--seccomp gates a compiler without the preload" {
  unpack_into tree
  assert_gated tree/bin/buildguard --no-preload --seccomp env
}

@test "it works in a root with glibc alone" {
  need namespaces
  make_root cc
  ldd root/bin/gcc | grep -o '/[^ ]*' | xargs cp --parents --dereference -t root
  assert_root_works
}

@test "buildguardctl says that it cannot read NVIDIA GPUs, where there are some" {
  need namespaces
  make_root cc
  run -0 in_root /opt/guard/bin/buildguardctl info
  assert_lacks "$output" NVIDIA
  install -D /dev/null root/dev/nvidiactl
  run -0 in_root /opt/guard/bin/buildguardctl info
  assert_contains "$output" "this static build cannot load libnvidia-ml"
}

@test "it works in a root with musl alone" {
  need namespaces musl-gcc
  make_root musl-gcc
  cp --parents --dereference "$(loader_of root/bin/gcc)" root
  assert_contains "$(ls root/lib)" ld-musl
  assert_root_works
  # A release's tarball has this helper from the glibc build.
  cp /bin/true root/opt/guard/lib/buildguard/buildguard-confine
  run -125 in_root /opt/guard/bin/buildguard --confine 1G /bin/tool
  assert_contains "$output" "--confine was built for a C library that this system lacks"
}
