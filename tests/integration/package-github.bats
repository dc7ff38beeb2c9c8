#!/usr/bin/env bats
# The scripts behind action.yml and the release workflow, with files in place of GitHub's runner.

load helpers

setup() {
  common_setup
  unset BUILDGUARD_STATE_DIR
  mkdir -p "runner temp" job/workspace
  export RUNNER_TEMP="$PWD/runner temp" GITHUB_WORKSPACE=$PWD/job/workspace GITHUB_ENV=$PWD/variables \
    GITHUB_PATH=$PWD/path GITHUB_OUTPUT=$PWD/outputs GITHUB_STEP_SUMMARY=$PWD/summary
}

install_action() {
  tar -cf release.tar -C "$BUILD_DIR" ./bin ./lib
  TARBALL=release.tar "$SOURCE_DIR/packaging/action/install"
}

# step COMMAND...: as a later step of the job, in a session of its own.
step() {
  local variables
  mapfile -t variables <"$GITHUB_ENV"
  setsid --wait env "${variables[@]}" PATH="$(<"$GITHUB_PATH"):$PATH" "$@"
}

# The cache's path must come from the environment, which alone survives inside a composite action.
cached_files() {
  sed -n "s/^$(sed -nE 's/^ *path: \$\{\{ env\.(\w+) \}\}$/\1/p' "$SOURCE_DIR/action.yml")=//p" "$GITHUB_ENV"
}

@test "the action guards later steps, names their history, and posts one report of them all" {
  need shim node
  install_action
  install_stand_in tools/gcc
  write_curve first.c 1 1 2
  write_curve second.c 1 1 2
  step tools/gcc -c first.c -o first.o
  step tools/gcc -c second.c -o second.o
  assert_equal "$(step sh -c 'command -v buildguard')" "$RUNNER_TEMP/buildguard/bin/buildguard"
  run -0 compgen -G "$(cached_files)"
  assert_lacks "$output" journal

  step node "$GITHUB_WORKSPACE/$(sed -n 's|^ *- uses: \./||p' "$SOURCE_DIR/action.yml")/post.js"
  assert_contains "$(<summary)" first
  assert_contains "$(<summary)" second
}

@test "the next run's summary says what grew, from a report that is cached with the history" {
  need shim node
  install_stand_in tools/gcc
  local mib
  for mib in 10 90; do
    rm -rf "$GITHUB_ENV" "$GITHUB_PATH" summary "${RUNNER_TEMP:?}"/*
    install_action
    [ ! -e cache.tar ] || tar -xPf cache.tar
    write_curve a.c 50 $mib $mib
    step tools/gcc -c a.c -o a.o
    step node job/.buildguard-summary/post.js
    compgen -G "$(cached_files)" | tar -cPf cache.tar -T -
  done
  grep -E '^\| .a\.c. \| 1. MiB \| 9. MiB \| .* \|  \|$' summary
}

@test "a step that the kernel killed is in the summary" {
  need shim node python3 limited
  export -f install_action step
  # shellcheck disable=SC2016 # the inner shell expands it
  run -0 limited 100M bash -c 'install_action; step python3 -c "b\"x\" * (200 << 20)"
    step node job/.buildguard-summary/post.js'
  assert_contains "$output" "::warning title=buildguard::a step failed, probably for lack of memory"
  assert_contains "$(<summary)" "the kernel killed 1 process"
}

@test "a job that compiled nothing still passes" {
  need node
  install_action
  run -0 step node job/.buildguard-summary/post.js
  assert_contains "$output" "No summary was posted"
}

@test "a bad input is named, and changes no later step" {
  TARBALL=missing run -1 "$SOURCE_DIR/packaging/action/install"
  assert_contains "$output" "::error title=buildguard::the input 'tarball'"
  CACHE=perhaps run -1 "$SOURCE_DIR/packaging/action/install"
  assert_contains "$output" "the input 'cache'"
  [ ! -e "$GITHUB_ENV" ]
}

# A checkout with a release in dist/, where gh and docker only note their arguments.
prepare_release() {
  local program
  mkdir -p packaging dist
  cp "$SOURCE_DIR"/packaging/{publish,common.sh} packaging
  echo 'AC_INIT([buildguard], [1.2.3])' >configure.ac
  (cd dist && echo source >buildguard-1.2.3.tar.gz && sha256sum buildguard-* >SHA256SUMS)
  for program in gh docker; do
    write_lines "tools/$program" '#!/bin/sh' "echo $program \"\$@\" >>calls"
  done
  chmod +x tools/*
  PATH=$PWD/tools:$PATH
}

@test "publish uploads every file, and the image for both machines" {
  prepare_release
  packaging/publish v1.2.3 Owner/Name
  grep '^gh release create v1.2.3 .*dist/buildguard-1.2.3.tar.gz' calls | grep dist/SHA256SUMS
  grep '^docker .*linux/amd64,linux/arm64 .*--tag owner/name:1.2.3' calls
}

@test "publish uploads nothing under a wrong tag, or if a file was changed or added" {
  prepare_release
  run -1 packaging/publish v1.2.4 name
  assert_contains "$output" "configure.ac says 1.2.3"
  touch dist/stray
  run -1 packaging/publish v1.2.3 name
  rm dist/stray
  echo changed >dist/buildguard-1.2.3.tar.gz
  run -1 packaging/publish v1.2.3 name
  assert_contains "$output" SHA256SUMS
  [ ! -e calls ]
}
