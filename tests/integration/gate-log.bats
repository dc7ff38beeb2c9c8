#!/usr/bin/env bats
# --log: every decision has a reason that a user can get.

load helpers
load gate

setup() {
  gate_setup
  export BUILDGUARD_LOG=$PWD/log
}

@test "a job's wait, start, restart and end each have a line" {
  script a.c "${OUTGROW[@]}" 'write a'
  while_evicted() {
    poll_until grep -q 'a.c: waits, because its forecast does not fit under --memory' log
  }
  evict_once buildguard "$GCC" -c a.c -o a.o
  local text
  for text in 'gcc is restartable, because' 'starts after a wait of' \
    'will run again, because memory was running out' "ends as 'ok'"; do
    assert_contains "$(<log)" "a.c: $text"
  done
  assert_equal "$(grep -cvE '^\[[0-9]{4}-[0-9-]+T[0-9:.]+Z [0-9]+\] ' log)" 0
}

@test "so does each command that is passed through or only admitted" {
  echo 'int a;' >a.c
  buildguard gcc -E a.c >/dev/null
  buildguard gcc -c a.c -time=times
  assert_contains "$(<log)" "gcc -E a.c: is passed through, because it only preprocesses"
  assert_contains "$(<log)" "a.c: gcc cannot be restarted, because an option makes it append"
}

@test "a file that cannot be used is named, with the error" {
  script a.c 'write a'
  touch file
  buildguard --runtime-dir file --state-dir file/state "$GCC" -c a.c -o a.o
  assert_contains "$(<log)" "$PWD/file/buildguard-$EUID: Not a directory (errno 20)"
  assert_contains "$(<log)" "file/state/journal.jsonl: Not a directory (errno 20)"
}

@test "the log is appended to, and a file name cannot forge a line in it" {
  echo earlier >log
  script $'a\n[forged].c' 'write a'
  buildguard "$GCC" -c $'a\n[forged].c' -o a.o
  assert_equal "$(head -n 1 log)" earlier
  assert_contains "$(<log)" 'a\x0a[forged].c: ends'
}

@test "a log that cannot be written does not stop a compile" {
  script a.c 'write a'
  buildguard --log missing/log "$GCC" -c a.c -o a.o
  buildguard --log /dev/full "$GCC" -c a.c -o a.o
  assert_equal "$(compiled a.c)" 2
}
