#!/usr/bin/env bats
# Nothing is removed or altered that the attempt did not certainly write.

load helpers
load gate

@test "an output that the evicted attempt had not touched is left alone" {
  script a.c "${OUTGROW[@]}" 'write new'
  echo old >a.o
  while_evicted() {
    assert_equal "$(<a.o)" old
  }
  evict_once buildguard "$GCC" -c a.c -o a.o
  assert_equal "$(<a.o)" new
}

@test "an output that is a device, as /dev/null is, stays one" {
  need root
  # A copy of /dev/null, which a failure here may safely remove.
  mknod null c 1 3
  script a.c 'write a' "${OUTGROW[@]}"
  evict_once buildguard "$GCC" -c a.c -o null
  [ -c null ]
}

@test "an output that is a link stays one" {
  mkdir store
  ln -s store/a.o a.o
  script a.c 'write a' "${OUTGROW[@]}"
  evict_once buildguard "$GCC" -c a.c -o a.o
  [ -L a.o ]
  assert_equal "$(<store/a.o)" a
}

@test "gcc -o /dev/null is gated" {
  echo 'int a;' >a.c
  buildguard gcc -c a.c -o /dev/null
  [ -c /dev/null ]
  assert_equal "$(ended a.c .outcome)" ok
}

@test "a real compile gives the same object, side files and warnings after an eviction" {
  local flags=(-g -Wall -MD -gsplit-dwarf -fstack-usage -frandom-seed=1 -ftest-coverage)
  mkdir plain gated
  write_table a.c 1
  sed -i '1i #warning once' a.c
  printf '%s\n' "${flags[@]}" '-c a.c' '-o "out/a b.o"' >options
  mkdir out
  gcc @options 2>plain/said
  mv out/* plain
  evict_once buildguard gcc @options
  mv said out/* gated
  diff -r plain gated
  assert_no_temporary_files
}

@test "an output that the command does not name is never removed, as another rule may own it" {
  need clang
  write_table foo.c 1
  # Once the job has started, and before it can grow, another rule builds foo.o.
  write_lines clang-as-well '#!/bin/sh' '[ -e foo.o ] || echo other >foo.o' 'exec clang "$@"'
  chmod +x clang-as-well
  ln -s clang-as-well my-clang
  while_evicted() {
    assert_equal "$(<foo.o)" other
  }
  evict_once buildguard ./my-clang -emit-llvm -c foo.c
  [ -s foo.bc ]
}

@test "files that only look like a compiler's drafts are left alone" {
  script a.c 'first touch a-1a2b3c4d.o.tmp' 'first touch a.o.tmp1a2b3c4' "${OUTGROW[@]}"
  evict_once buildguard "$GCC" -c a.c -o a.o
  ls a-1a2b3c4d.o.tmp a.o.tmp1a2b3c4
}

# survives_signal ARGUMENT...: a tool that adds to db.txt is ended by SIGTERM.
survives_signal() {
  write_lines gen '#!/bin/sh' 'echo more >>db.txt' 'touch ready' 'exec sleep 600'
  chmod +x gen
  echo precious >db.txt
  rm -f ready
  background buildguard --compiler gen ./gen "$@"
  poll_until test -e ready
  kill -TERM $!
  finish $! 143
  assert_equal "$(<db.txt)" $'precious\nmore'
}

@test "a file that a tool updates in place survives a signal" {
  touch other.txt
  survives_signal db.txt -o db.txt
  survives_signal other.txt -o db.txt
}

@test "a compiler that crashes leaves what it would leave unguarded" {
  script a.c 'write partial' 'sh kill -SEGV $(ps -o ppid= $PPID)'
  ulimit -c 0
  run -139 buildguard "$GCC" -c a.c -o a.o
  assert_equal "$(<a.o)" partial
}

@test "a job that a variable makes append to a file is not run twice" {
  script a.c 'sh echo line >>$CC_PRINT_HEADERS_FILE' "${STAY[@]}"
  is_never_evicted env CC_PRINT_HEADERS_FILE=headers buildguard "$GCC" -c a.c -o a.o
  assert_equal "$(<headers)" line
}

@test "nor is one that has changed a file that an unknown option names" {
  script a.c 'sh echo line >>remarks' "${STAY[@]}"
  is_never_evicted buildguard --log log "$GCC" -fnew-remarks-file=remarks -c a.c -o a.o
  assert_equal "$(<remarks)" line
  assert_contains "$(<log)" "it has changed remarks"
}

@test "nor one that has any file open for appending, even one named after its output" {
  script hog.c "${STAY[@]}"
  script a.c "sh exec 5>>a.o.log; echo line >&5; $GCC hog.c"
  is_never_evicted buildguard "$GCC" -c a.c -o a.o
  assert_equal "$(<a.o.log)" line
}

@test "or named as gcc's temporary files are" {
  script hog.c "${STAY[@]}"
  script a.c "sh exec 5>>ccreport.log; echo line >&5; $GCC hog.c"
  is_never_evicted buildguard "$GCC" -c a.c -o a.o
  assert_equal "$(<ccreport.log)" line
}

@test "but a build's log, which every job inherits, keeps none from being restarted" {
  script a.c "${OUTGROW[@]}" 'write a'
  evict_once buildguard "$GCC" -c a.c -o a.o 7>>build.log
}

@test "a clang that crashes keeps the files that it wrote for a bug report" {
  need clang
  echo '#pragma clang __debug crash' >a.c
  run ! buildguard clang a.c -o program
  ls "$(grep -o "$TMPDIR/[^ ]*[.]c$" <<<"$output")"
}

@test "a file that a job leaves in its own TMPDIR on purpose ends up in the usual one" {
  install_puppet nvcc
  script a.cu 'sh echo $TMPDIR >$TMPDIR/trace.json'
  buildguard "$TOOLS/nvcc" -c a.cu -o a.o
  assert_equal "$(ls -A "$TMPDIR")" trace.json
  assert_contains "$(<"$TMPDIR/trace.json")" "$TMPDIR/buildguard."
}

@test "an evicted clang leaves no draft or temporary file" {
  need clang
  write_table a.c 1
  mkdir out
  evict_once buildguard clang -fno-integrated-cc1 -fno-integrated-as -c a.c -o out/a.o
  assert_equal "$(ls -A out) $(<said)" "a.o "
  assert_no_temporary_files
}
