#!/usr/bin/env bats
# Jobs that take jobserver tokens, or tell the build tool of an output, can still be restarted.

load helpers
load gate

setup() {
  gate_setup
  install_puppet rustc
  mkfifo jobserver
  exec 8<>jobserver
  printf abc >&8
}

assert_tokens_returned() {
  local tokens
  read -r -t 5 -N 3 -u 8 tokens
  assert_equal "$(fold -w 1 <<<"$tokens" | sort | xargs)" "a b c"
  run ! read -r -t 0 -u 8
}

# is_evicted_with_tokens JOBSERVER TAKE: the first attempt takes two tokens with the command TAKE.
is_evicted_with_tokens() {
  script a.c "first sh $2 >taken" "${OUTGROW[@]}" 'write a'
  while_evicted() {
    assert_equal "$(wc -c <taken)" 2
    assert_tokens_returned
  }
  evict_once env MAKEFLAGS="-j4 --jobserver-auth=$1" buildguard "$GCC" -flto=auto a.c -o program \
    9>jobserver
  assert_equal "$(<program)" a
}

@test "the tokens of an evicted link go back to make's pipe" {
  is_evicted_with_tokens 8,9 'head -c 2 <&8'
}

@test "and to its FIFO" {
  is_evicted_with_tokens "fifo:$PWD/jobserver" 'head -c 2 ${MAKEFLAGS##*fifo:}'
}

@test "they go back when the supervisor is killed, too" {
  script a.c 'sh head -c 3 <&8 >taken' 'touch a.ready' 'await nothing'
  background env MAKEFLAGS='-j4 --jobserver-auth=8,9' buildguard "$GCC" a.c -o program 9>jobserver
  poll_until test -e a.ready
  kill -KILL $!
  poll_until has_no_jobs
  assert_tokens_returned
}

@test "a job keeps no token that it does not use" {
  script a.c 'touch a.ready' 'await a.release'
  background env MAKEFLAGS='-j4 --jobserver-auth=8,9' buildguard "$GCC" a.c -o program 9>jobserver
  poll_until test -e a.ready
  assert_tokens_returned
  touch a.release
  finish $!
}

@test "descriptors that a recipe has reused, or a file in the FIFO's place, are left alone" {
  need python3
  script a.c 'work 100' 'sh readlink /proc/self/fd/3 /proc/self/fd/4 >seen; echo $MAKEFLAGS >flags'
  local link=(buildguard "$GCC" a.c -o program)
  MAKEFLAGS='-j4 --jobserver-auth=3,4' python3 -c 'import os, subprocess, sys
os.closerange(3, 5)
ends = os.pipe()
subprocess.run(sys.argv[1:], pass_fds=ends, check=True)
assert open("seen").read().split() == [os.readlink(f"/proc/self/fd/{fd}") for fd in (3, 4)]' "${link[@]}"

  env MAKEFLAGS='-j4 --jobserver-auth=3,4' "${link[@]}" 3<&8 4> >(cat >other)
  assert_contains "$(<seen)" "$PWD/jobserver"

  echo data >file
  MAKEFLAGS="--jobserver-auth=fifo:$PWD/file" "${link[@]}"
  assert_equal "$(<flags) $(<file)" "--jobserver-auth=fifo:$PWD/file data"
}

ANNOUNCEMENT='{"artifact":"liba.rmeta","emit":"metadata"}'

@test "with memory to spare, cargo hears of rustc's metadata at once" {
  script a.rs "warn $ANNOUNCEMENT" 'sh until [ -e a.release ]; do :; done'
  background buildguard --log log "$TOOLS/rustc" --json=artifacts a.rs 2>said
  poll_until grep -q rmeta said
  touch a.release
  finish $!
  assert_contains "$(<log)" "the build tool has been told"
}

@test "when memory is short it hears later, and once, so that rustc can be restarted" {
  script a.rs "warn $ANNOUNCEMENT" 'work 100' "${OUTGROW[@]}"
  evict_once buildguard "$TOOLS/rustc" --json=artifacts a.rs
  assert_equal "$(<said)" "$ANNOUNCEMENT"
}
