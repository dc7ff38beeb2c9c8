#!/usr/bin/env bats
# Build tools that scrub the environment and run their compilers in a sandbox or from a server.
# shellcheck disable=SC2016,SC2154 # the recipe's shell expands; run sets output

load real

# Three sources, each of which takes g++ about 400 MiB.
write_heavy_units() {
  local name
  for name in a b c; do
    cat >$name.cpp <<CXX
template <int Depth, long Index> struct Node {
    static const long sum = Node<Depth - 1, 2 * Index>::sum + Node<Depth - 1, 2 * Index + 1>::sum;
};
template <long Index> struct Node<0, Index> { static const long sum = Index; };
long $name() { return Node<16, 1>::sum; }
CXX
  done
}

# Bazel would download these two repositories, which only pass its built-in rules on.
write_bazel_workspace() {
  local repository rule
  local -A rules=([cc]="cc_library cc_binary cc_test cc_import cc_toolchain cc_toolchain_suite"
    [java]="java_library java_binary java_import java_runtime java_toolchain")
  for repository in cc java; do
    write_lines "rules_$repository/$repository/BUILD"
    touch "rules_$repository/WORKSPACE"
    for rule in ${rules[$repository]}; do
      echo "def $rule(**arguments): native.$rule(**arguments)"
    done >"rules_$repository/$repository/defs.bzl"
    echo "local_repository(name = 'rules_$repository', path = 'rules_$repository')"
  done >WORKSPACE
  echo "cc_library(name = 'units', srcs = glob(['*.cpp']))" >BUILD
  # Left to itself, it would run one compiler for each CPU.
  write_lines .bazelrc "startup --output_user_root=$BATS_TEST_TMPDIR/bazel --max_idle_secs=120" \
    'build --jobs=3 --local_cpu_resources=3 --local_ram_resources=9999 --nosandbox_debug'
}

@test "Bazel" {
  need bazel g++
  note "$(dpkg-query --show bazel-bootstrap | xargs)"
  write_heavy_units
  write_bazel_workspace
  # The first client starts the server, and `limited` ends it.
  dies_unguarded 1100M bazel --output_base="$BATS_TEST_TMPDIR/control" build //:units
  passes_guarded 1100M bazel build //:units
  assert_lacks "$output" LD_PRELOAD
  assert_equal "$(compiled '^[abc][.]cpp$')" 3

  bazel info workspace 3>&-
  run -0 buildguard bazel build //:units
  bazel shutdown
  assert_contains "${lines[0]}" 'bazel shutdown'
}

@test "rattler-build" {
  need g++ make
  use_conda rattler-build rattler-build
  note "$(rattler-build --version)"
  mkdir source
  (cd source && write_heavy_units && echo 'all: a.o b.o c.o' >Makefile)
  write_lines recipe.yaml 'package: {name: units, version: "1"}' 'source: {path: source}' \
    'build: {script: [make -j3, cp a.o $PREFIX/]}'
  local build=(rattler-build build --recipe recipe.yaml --channel "$PWD/output" --test skip)
  OFFLINE=1 dies_unguarded 700M "${build[@]}"
  OFFLINE=1 passes_guarded 700M "${build[@]}"
  assert_equal "$(compiled '^[abc][.]cpp$')" 3
}
