#!/usr/bin/env bats
# The Dockerfile, and the lines that docs/recipes.md gives for a user's own, under real engines in a
# guest. The limit holds two of the build's three compiles.

load ../integration/helpers

write_base_image() {
  HOME=$USER_HOME "$BATS_TEST_DIRNAME/make-root" "$PWD/root" x86_64 debian-13
  rm -r root/opt/*
  cp "$(type -P make)" root/bin
  mkdir -m 777 root/work
  (cd root/work && write_makefile gcc && for name in a b c; do
    # shellcheck disable=SC2046 # a list of numbers
    write_curve "$name.c" 50 $(seq 2 2 56) $(yes 56 | head -n 20)
  done)
  tar -cf base.tar -C root .
}

write_build_contexts() {
  mkdir -p buildguard/dist user
  cp "$SOURCE_DIR"/{Dockerfile,.dockerignore} buildguard
  cp "$DIST"/buildguard-*-linux-*.tar.gz buildguard/dist
  printf '%s\n' 'FROM base' 'WORKDIR /work' 'USER 65534' >user/Dockerfile
  sed -n '/^```dockerfile$/,/^```$/{/^```/!p}' "$SOURCE_DIR/docs/recipes.md" >>user/Dockerfile
  sed 's/^RUN buildguard/RUN/' user/Dockerfile >user/unguarded
  sed '/^COPY/q' user/Dockerfile >user/plain
}

# assert_guards_under ENGINE STATUS_WHEN_KILLED
assert_guards_under() {
  local name
  need vm
  write_base_image
  write_build_contexts
  VM_RAM=2048 VM_DISK=4096 VM_TIMEOUT=1200 run -0 in-vm \
    bash -c 'bash "$@" 2>&1 | cat' - "$BATS_TEST_DIRNAME/image-guest.sh" "$1" # no terminal
  assert_line "buildguard: Advanced Micro Devices X86-64"
  assert_line "buildguard outside /usr/local: 0"
  assert_line "for-arm: AArch64"
  assert_line "unguarded: status=$2"
  assert_line "exec without the preload: status=$2"
  for name in "build step" entrypoint spill env-file exec; do
    assert_line "$name: status=0"
  done
  assert_contains "$output" "its heap was spilled"
  assert_contains "$output" "144 MiB"
}

assert_line() {
  grep -qxF "$1" <<<"$output" || fail "expected the line '$1'"
}

@test "Podman: the image guards a build step, the entrypoint and a later exec" {
  need podman crun
  assert_guards_under podman 137
  grep '^unguarded build step: status=[1-9]' <<<"$output"
}

@test "Docker: the image guards the entrypoint and a later exec" {
  local package
  # Unpacked and not installed, since its package would start a daemon on this system.
  HOME=$USER_HOME "$SOURCE_DIR/packaging/apt-fetch" bookworm amd64 docker.io containerd runc tini
  for package in ./*.deb; do dpkg-deb --extract "$package" docker; done
  assert_guards_under docker 2
  # BuildKit ignores the limit, as the recipes say.
  assert_line "unguarded build step: status=0"
}
