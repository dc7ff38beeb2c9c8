#!/usr/bin/env bats
# --confine on cgroup v2, with swap. One guest runs every case: see confine-guest.sh.

load helpers

setup_file() {
  common_setup
  [ -x "$BUILD_DIR/lib/buildguard/buildguard-confine" ] ||
    lacking "built without libcgroup" || return 0
  need vm systemd-run dbus-daemon || return 0
  VM_MEMORY_MAX=300M VM_SWAP=512 in-vm "$SOURCE_DIR/tests/integration/confine-guest.sh" \
    "$BUILD_DIR" >"$BATS_FILE_TMPDIR/seen"
}

seen() {
  sed -n "s/^$1: //p" "$BATS_FILE_TMPDIR/seen"
}

# assert_confined CASE CGROUP_PREFIX
assert_confined() {
  assert_contains "$(seen "$1")" "cgroup=$2"
  assert_contains "$(seen "$1")" "max=$((40 << 20)) word=\$HOME"
  assert_contains "$(seen "$1")" "the kernel killed 1 process"
  assert_contains "$(seen "$1")" "status=137 left=0 control=[]"
  assert_equal "$(seen server)" alive
}

@test "as root, alone in a cgroup, which is left as it was found" {
  assert_confined root /pod/root/buildguard-
}

@test "as a user, alone in a delegated cgroup" {
  assert_confined delegated /pod/delegated/buildguard-
}

@test "in a systemd user session, through a scope" {
  assert_confined systemd /pod/user/app.slice/run-
}

@test "beside other processes and without systemd, nothing runs" {
  assert_contains "$(seen crowded)" "holds other processes"
  assert_contains "$(seen crowded)" --memory
  assert_contains "$(seen crowded)" "status=125 left=0"
  assert_lacks "$(seen crowded)" cgroup=
}
