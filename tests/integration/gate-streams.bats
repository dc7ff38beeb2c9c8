#!/usr/bin/env bats
# Data, dialogues, prompts and write errors behave as they do unguarded.

load helpers
load gate

# works_alike COMMAND: a shell command, in which `gcc` is guarded, does what it does unguarded.
works_alike() {
  rm -f result
  bash -c "$1" >plain.said
  mv result plain.result
  timeout 60 bash -c "gcc() { buildguard gcc \"\$@\"; }; $1" >gated.said
  cmp plain.said gated.said
  cmp plain.result result
  [ -s result ]
}

@test "queries and preprocessing pass straight through" {
  leave_no_room
  echo 'int a = 1;' >a.c
  works_alike 'gcc --version >result'
  works_alike 'gcc -print-file-name=libc.a >result'
  works_alike 'gcc -E a.c >result'
  works_alike 'cat a.c | gcc -E - >result'
  works_alike 'gcc -MM a.c >result'
  assert_equal "$(journal 'map(.file | values) | unique')" '["elder.c"]'
}

@test "jobs whose data is in a stream are gated, and their data is intact" {
  echo 'int a = 1;' >a.c
  echo '-x c -S - -o result' >options
  mkfifo fifo.c fifo.s
  works_alike 'gcc -x c -S - -o result <a.c'
  works_alike 'cat a.c | gcc -x c -S /dev/stdin -o result'
  works_alike 'gcc -x c -S <(cat a.c) -o result'
  works_alike 'cat a.c | gcc @options'
  works_alike 'gcc -S a.c -o - | cat >result'
  works_alike 'gcc -S a.c -o /dev/stdout | cat >result'
  works_alike 'cat a.c >fifo.c & gcc -S fifo.c -o result; wait'
  works_alike 'cat fifo.s >result & gcc -S a.c -o fifo.s; wait'
  works_alike 'gcc -S -include <(cat a.c) -x c /dev/null -o result'
  works_alike 'gcc -MD -MF /dev/stdout -c a.c | cat >result'
  works_alike 'gcc -S a.c -o - | gcc -x assembler -c - -o result'
  works_alike '{ head -c 9000000 /dev/zero | tr "\0" " "; cat a.c; } | gcc -x c -S - -o result'
  assert_equal "$(compiled .)" 13
}

@test "a compiler that refuses its options does not wait for a source that never comes" {
  mkfifo silent
  run -1 timeout 60 buildguard gcc --no-such-option -x c -c - <>silent
}

@test "a source on stdin is read whole again after an eviction, however late it arrives" {
  script a.c 'touch a.ready' 'sh cat >got' "${OUTGROW[@]}"
  write_lines "$TOOLS/clang" '#!/bin/sh' 'exec "$GCC" a.c -o a.o'
  chmod +x "$TOOLS/clang"
  evict_once sh -c '{ seq 20000; until [ -e a.ready ]; do sleep 0.01; done; seq 20001 40000; } |
    buildguard --compiler clang "$TOOLS/clang" -x c -c - -o a.o'
  (($(attempts a.c) > 1))
  seq 40000 | cmp - got
}

@test "a compiler that cannot be supervised still gets its source" {
  write_lines gcc 'cat >got' # with no #! line, only execvp can run it
  chmod +x gcc
  seq 20000 | buildguard ./gcc -x c -c - -o a.o
  assert_equal "$(journal 'map(.outcome | values)')" '["unguarded"]'
  seq 20000 | cmp - got
}

@test "a response file that is a pipe is left for the compiler to read" {
  need clang
  echo 'int a = 1;' >a.c
  buildguard clang @<(echo -c a.c -o piped.o)
  [ -s piped.o ]
}

@test "stdout is passed on at once, and the job is then never evicted" {
  script a.c 'say data' 'sh until [ -s a.out ]; do sleep 0.01; done' "${STAY[@]}"
  is_never_evicted buildguard "$GCC" -c a.c -o a.o
  assert_equal "$(<a.out)" data
}

@test "any other job that has read from a pipe is never evicted" {
  script a.c 'sh head -c 5 >got' "${STAY[@]}"
  is_never_evicted sh -c 'printf input | buildguard $GCC -c a.c -o a.o'
  assert_equal "$(<got)" input
}

@test "a file on stdin is read again after an eviction, and its offset moves once" {
  script a.c 'sh head -c 2 >got' "${OUTGROW[@]}"
  printf abcdef >file
  evict_once sh -c '{ head -c 1 >first; buildguard $GCC -c a.c -o a.o; cat >rest; } <file'
  assert_equal "$(<first) $(<got) $(<rest)" "a bc def"
}

@test "what others read from that file meanwhile does not count against the job" {
  script a.c 'touch a.ready' 'await a.read' "${OUTGROW[@]}"
  printf abcdef >file
  evict_once bash -c '{ buildguard $GCC -c a.c -o a.o <&0 &
    until [ -e a.ready ]; do sleep 0.01; done; head -c 2 >first; touch a.read
    wait; cat >rest; } <file'
  assert_equal "$(<first) $(<rest)" "ab cdef"
}

@test "a job takes from stdin just what it reads, also after an eviction" {
  script a.c 'sh head -c 2 >got' "${OUTGROW[@]}"
  evict_once sh -c 'printf "abcdef" | { buildguard $GCC -c a.c -o a.o; cat >rest; }'
  assert_equal "$(<got) $(<rest)" "ab cdef"
}

@test "a source may include /dev/stdin, however long that is" {
  echo '#include "/dev/stdin"' >a.c
  seq -f 'int v%g;' 20000 >declarations
  gcc -c a.c -o plain.o < <(cat declarations)
  buildguard gcc -c a.c -o gated.o < <(cat declarations)
  cmp plain.o gated.o
}

@test "a dialogue over stdin and stdout goes as it does unguarded" {
  need g++ python3
  write_lines m.cc 'export module m;' 'export int f() { return 1; }'
  cat >mapper.py <<'PYTHON'
import subprocess, sys
compiler = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
replies = {"HELLO": "HELLO 1 test", "MODULE-REPO": "PATHNAME .", "MODULE-EXPORT": "PATHNAME m.gcm"}
for line in compiler.stdout:
    more = " ;" if line.endswith(";\n") else ""
    print(replies.get(line.split()[0], "OK") + more, file=compiler.stdin, flush=True)
sys.exit(compiler.wait())
PYTHON
  local compile=(buildguard g++ -std=c++20 -fmodules-ts -c m.cc -o m.o)
  timeout 60 python3 mapper.py "${compile[@]}" '-fmodule-mapper=<>'
  # Here nothing on the command line shows it.
  CXX_MODULE_MAPPER='<>' timeout 60 python3 mapper.py "${compile[@]}"
  assert_equal "$(compiled m.cc)" 2
}

@test "a prompt on stderr reaches whoever is to answer it" {
  mkfifo answer
  script a.c 'warn password?' 'sh read word <answer' 'write a'
  start_job a
  poll_until grep -q password a.err
  echo secret >answer
  finish $!
}

@test "a job that prints more than can be held is passed on as it goes" {
  script a.c 'sh head -c 3000000 /dev/zero >&2' 'touch a.ready' 'await a.release'
  start_job a
  poll_until test -e a.ready
  (($(stat -c %s a.err) > 2000000))
  touch a.release
  finish $!
  assert_equal "$(stat -c %s a.err)" 3000000
}

@test "more output than the limit has memory for" {
  need limited
  script a.c 'sh head -c 200000000 /dev/zero' 'sh head -c 200000000 /dev/zero >&2'
  passes_unharmed 64M bash -c 'buildguard $GCC -c a.c -o a.o 2> >(wc -c >errors) | wc -c >data; wait'
  assert_equal "$(<data) $(<errors)" "200000000 200000000"
}

# fails_alike SHELL_COMMAND: it holds $1, which is nothing or buildguard.
fails_alike() {
  local plain=0 gated=0
  bash -o pipefail -c "$1" bash 2>plain.said || plain=$?
  bash -o pipefail -c "$1" bash buildguard 2>gated.said || gated=$?
  ((plain != 0)) || fail "it passed unguarded: $1"
  assert_equal "$gated $(<gated.said)" "$plain $(<plain.said)"
}

@test "a write that fails gives the status and the message that it gives unguarded" {
  script a.c 'sh seq 5000'
  script late.c 'work 200' 'sh seq 5000'
  script errors.c 'sh seq 5000 >&2'
  fails_alike '$1 $GCC -c a.c -o a.o >/dev/full'
  fails_alike '$1 $GCC -c a.c -o a.o 1</dev/zero'
  fails_alike 'ulimit -c 0 -f 4; $1 $GCC -c a.c -o a.o >data'
  fails_alike '$1 $GCC -c late.c -o a.o | sleep 0.05'
  fails_alike '$1 $GCC -c errors.c -o a.o 2>/dev/full'
}

@test "a disk that fills while the job prints to it never gives status 0" {
  need namespaces
  script a.c 'sh head -c 20000000 /dev/zero >disk/filler || true' 'say data'
  mkdir disk
  run -1 unshare --mount sh -c 'mount -t tmpfs -o size=18m disk disk
    buildguard $GCC -c a.c -o a.o >disk/data'
  assert_contains "$output" "cannot write to stdout: No space left on device"
}

@test "what a process prints after its job has ended still arrives" {
  script a.c 'sh (until [ -e a.release ]; do sleep 0.01; done; echo late; echo later >&2) &'
  buildguard "$GCC" -c a.c -o a.o >a.out 2>a.err 3>&-
  touch a.release
  poll_until grep -q later a.err
  poll_until grep -q late a.out
}

@test "so does what it prints just as the job ends, even after a failure" {
  touch a.c
  write_lines filtered '#!/bin/bash' 'exec > >(cat) 2> >(sleep 0.1; cat >&2)' 'echo data' \
    'echo error >&2' 'exit 1'
  chmod +x filtered
  local round
  for round in 1 2 3 4 5; do
    run -1 bash -o pipefail -c '{ buildguard --compiler filtered ./filtered -c a.c -o a.o | cat >data; } 2>&1 | cat'
    assert_equal "$round $(<data) $output" "$round data error"
  done
}

@test "a signal ends a job whose reader has stopped reading" {
  script a.c 'touch a.ready' 'sh head -c 3000000 /dev/zero'
  mkfifo unread
  exec 7<>unread
  background buildguard "$GCC" -c a.c -o a.o >unread
  local job=$!
  poll_until read -r -t 0 -u 7
  kill -TERM "$job"
  finish "$job" 143
}

@test "a terminal that has gone since a warning was printed does not fail the job" {
  need python3
  script a.c 'warn early' 'touch a.ready' 'await a.release'
  timeout 60 python3 -c 'import os, subprocess, sys, time
master, terminal = os.openpty()
job = subprocess.Popen(sys.argv[1:], stdout=terminal, stderr=terminal)
while not os.path.exists("a.ready"):
    time.sleep(0.01)
os.close(master)
open("a.release", "w").close()
sys.exit(job.wait())' buildguard "$GCC" -c a.c -o a.o
}
