#!/usr/bin/env bats
# The tarballs and the wheels on each C library and machine, under a real kernel's limit.

load ../integration/helpers

# run_on MACHINE SYSTEM: leaves what `scenario` printed in $output.
run_on() {
  HOME=$USER_HOME "$BATS_TEST_DIRNAME/make-root" "$PWD/root" "$1" "$2"
  if [ "$1" = aarch64 ]; then
    run -0 "$BATS_TEST_DIRNAME/in-arm-vm" root scenario
    assert_contains "$output" "page: 64 KiB"
  else
    VM_DISK=2048 VM_TIMEOUT=600 run -0 in-vm sh -ec '
      cp -a root /disk
      for directory in dev proc sys; do mount --rbind /$directory /disk/root/$directory; done
      chroot /disk/root /bin/scenario'
  fi
}

assert_works_on() {
  local form name
  run_on "$@"
  assert_contains "$output" "user: 65534"
  grep -E '^none unguarded: status=1 kills=[1-9]' <<<"$output"
  assert_contains "$output" "none unspilled: status=137 kills=1"
  for form in tarball wheel; do
    for name in prefix preload seccomp; do
      assert_contains "$output" "$form $name: status=0 kills=0 gated=3"
    done
    [ "$2" != musl ] || continue
    assert_contains "$output" "$form confine: status=0"
    assert_contains "$output" "$form spill: status=0 kills=0"
  done
}

@test "x86_64 with glibc 2.17" { assert_works_on x86_64 glibc-2.17; }
@test "x86_64 with Debian 13" { assert_works_on x86_64 debian-13; }
@test "x86_64 with musl" { assert_works_on x86_64 musl; }
@test "aarch64 with glibc 2.17" { assert_works_on aarch64 glibc-2.17; }
@test "aarch64 with Debian 13" { assert_works_on aarch64 debian-13; }
@test "aarch64 with musl" { assert_works_on aarch64 musl; }
