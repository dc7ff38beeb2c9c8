#!/usr/bin/env bats
# When buildguard's own bookkeeping fails, the job runs all the same, and in silence.

load helpers
load gate

setup() {
  gate_setup
  RUNTIME=$BUILDGUARD_RUNTIME_DIR/buildguard-$EUID
  script a.c 'say out' 'warn err' 'write a'
}

# compiles [PREFIX]...: the compile gives just what it gives unguarded.
compiles() {
  rm -f a.o a.c.attempts
  run -0 "$@" buildguard "$GCC" -c a.c -o a.o
  assert_equal "$output $(<a.o) $(attempts a.c)" $'out\nerr a 1'
}

assert_outcomes() {
  assert_equal "$(ended a.c .outcome | xargs)" "$*"
}

# compiles_after SHELL_COMMAND: which changes the mounts of a private namespace.
compiles_after() {
  need namespaces
  compiles env -u BUILDGUARD_RUNTIME_DIR unshare --mount sh -ec "$1"'; exec "$@"' sh
}

# A tmpfs at $1 with no room at all.
FILL='fill() { mount -t tmpfs -o size=4k full "$1"; head -c 4096 /dev/zero >"$1/filler"; }'

@test "with no home, jobs are still held back" {
  leave_no_room
  background env -u HOME -u BUILDGUARD_STATE_DIR buildguard "$GCC" -c a.c -o a.o >said 2>&1
  local job=$!
  poll_until has_job waiting a.c
  end_elder
  finish "$job"
  assert_equal "$(<said)" $'out\nerr'
}

@test "a state directory that cannot be made, or holds the wrong kind of files" {
  touch file
  compiles env BUILDGUARD_STATE_DIR="$PWD/file/state"
  compiles
  local kept=("$BUILDGUARD_STATE_DIR"/*)
  rm "${kept[@]}"
  mkfifo "${kept[@]}"
  compiles timeout 60
  rm -f "${kept[@]}"
  mkdir "${kept[@]}"
  compiles
}

@test "a full or read-only state directory" {
  mkdir "$BUILDGUARD_STATE_DIR"
  compiles_after "$FILL"'; mount -t tmpfs shm /dev/shm; fill "$BUILDGUARD_STATE_DIR"'
  compiles_after 'mount -t tmpfs shm /dev/shm; mount -t tmpfs -o ro state "$BUILDGUARD_STATE_DIR"'
}

@test "with /dev/shm full or missing, the ledger moves on to XDG_RUNTIME_DIR" {
  export XDG_RUNTIME_DIR=$BUILDGUARD_RUNTIME_DIR
  compiles_after "$FILL; fill /dev/shm"
  compiles_after 'mount -t tmpfs dev /dev; mknod /dev/null c 1 3'
  assert_outcomes ok ok
  ls "$RUNTIME"/ledger-*
}

@test "with no room for a ledger anywhere, the job is still supervised" {
  compiles_after "$FILL"'; fill "$TMPDIR"; export BUILDGUARD_RUNTIME_DIR=$TMPDIR'
  assert_outcomes ok
}

@test "a TMPDIR that is missing or full" {
  compiles env TMPDIR="$PWD/missing"
  compiles_after "$FILL"'; mount -t tmpfs shm /dev/shm; fill "$TMPDIR"'
}

@test "tight limits on file size and descriptors" {
  compiles
  compiles prlimit --fsize=64
  local count
  for count in 8 9 10 11 12 13 14 16; do
    compiles sh -c 'exec 3>&- 4>&- prlimit --nofile='"$count"' "$@"' sh
  done
}

@test "a --runtime-dir that does not exist yet is made, with its parents" {
  BUILDGUARD_RUNTIME_DIR=new/deep/run compiles
  ls "new/deep/run/buildguard-$EUID"/ledger-*
}

@test "root makes nothing in another user's home, and no home that is missing" {
  need root
  unset BUILDGUARD_STATE_DIR
  install -d -o nobody user user/.cache user/.cache/buildguard
  local home=$PWD/user before
  before=$(find user)
  HOME=$home compiles buildguard
  HOME=$home XDG_CACHE_HOME=$home/other compiles buildguard
  HOME=$home compiles buildguard --state-dir "$home/state"
  HOME=$PWD/missing compiles buildguard
  assert_equal "$(find user)" "$before"
  [ ! -e missing ]
}

@test "a symlink where the runtime directory should be is not followed" {
  mkdir elsewhere
  ln -s "$PWD/elsewhere" "$RUNTIME"
  compiles
  assert_equal "$(ls -A elsewhere)" ""
}

@test "a runtime directory that is another user's, or open to all, is not used" {
  need root
  mkdir -m 777 "$RUNTIME"
  compiles
  chmod 700 "$RUNTIME"
  chown nobody "$RUNTIME"
  compiles
  assert_equal "$(ls -A "$RUNTIME")" ""
}

@test "a ledger that is another user's, or a link, is replaced and not written to" {
  need root
  compiles
  local ledger=("$RUNTIME"/ledger-*)
  ln "${ledger[0]}" foreign
  cp foreign before
  chown nobody foreign
  compiles
  ln -sf "$PWD/before" "${ledger[0]}"
  compiles
  cmp before foreign
  assert_outcomes ok ok ok
}

# overwrite FILE FROM OCTAL_BYTE: to its end.
overwrite() {
  head -c $(($(stat -c %s "$1") - $2)) /dev/zero | tr '\0' "\\$3" |
    dd of="$1" bs=64k seek="$2" oflag=seek_bytes conv=notrunc status=none
}

# Each is a command that is given the ledger. Those from byte 8 on leave its magic number.
# shellcheck disable=SC2016
DAMAGE=('truncate -s 0 "$1"' 'truncate -s 4096 "$1"' 'rm "$1"' 'overwrite "$1" 0 377'
  'overwrite "$1" 8 377' 'overwrite "$1" 8 000' 'overwrite "$1" 8 001')

damage_ledger() {
  local command=$1
  echo "damage: $command"
  set -- "$RUNTIME"/ledger-*
  eval "$command"
}

@test "a corrupt ledger" {
  local damage
  compiles
  for damage in "${DAMAGE[@]}"; do
    damage_ledger "$damage"
    compiles timeout 60
  done
}

@test "a ledger that is damaged under a running and a waiting job" {
  local damage job
  for damage in "${DAMAGE[@]}"; do
    rm -rf "$RUNTIME" "$BUILDGUARD_STATE_DIR"
    leave_no_room
    start_job a
    job=$!
    poll_until has_job waiting a.c
    damage_ledger "$damage"
    end_elder
    finish "$job"
    assert_equal "$(cat a.out a.err a.o elder.err | xargs)" "out err a"
  done
}

# evicts_without SYSCALLS
evicts_without() {
  pkg-config --exists libseccomp || lacking "needs libseccomp"
  cc -o hide-syscalls "$SOURCE_DIR/tests/fixtures/hide-syscalls.c" -lseccomp
  leave_little_room
  script a.c 'warn once' "${OUTGROW[@]}" 'write a'
  background ./hide-syscalls "$1" buildguard "$GCC" -c a.c -o a.o 2>said
  local job=$!
  await_eviction
  end_elder
  finish "$job"
  assert_equal "$(<a.o) $(<said)" "a once"
  assert_nothing_left
}

@test "on a kernel without pidfd_open or memfd_create, eviction still works" {
  evicts_without pidfd_open,pidfd_send_signal,memfd_create,close_range,clone3
}

@test "with no /proc, the compiler still runs" {
  is_sanitized && return # the sanitizers themselves need /proc
  compiles_after 'mount -t tmpfs shm /dev/shm; mount -t tmpfs none /proc'
}

@test "where no job would be gated, the plan counts whole peaks and says why" {
  need namespaces shim
  assert_json "$(unshare --pid --fork buildguard --explain --json)" '.gate == false'
  assert_contains "$(unshare --pid --fork buildguard --explain)" "another PID namespace"
  assert_contains "$(BUILDGUARD_IN_JOB=1 buildguard --explain)" "Off: this runs inside"
}
