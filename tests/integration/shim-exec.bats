#!/usr/bin/env bats
# How a compiler reaches the gate: from any parent, and through any environment.

load helpers
load gate
load shim

# assert_reaches_gate FUNCTION...: through each, with the environment scrubbed.
assert_reaches_gate() {
  local function
  unset ASAN_OPTIONS UBSAN_OPTIONS
  for function; do
    script "$function.c" "write $function"
    run -0 buildguard ./starter "$function" "$GCC" -c "$function.c" -o "$function.o"
    assert_equal "$function: $output$(compiled "^${function}[.]c$")" "$function: 1"
  done
}

@test "every exec and spawn function leads to the gate, on a small stack and after vfork" {
  build_starter
  assert_reaches_gate "${FUNCTIONS[@]}"
}

@test "so does the posix_spawn of a program that was linked before glibc 2.15" {
  [ "$(uname -m)" = x86_64 ] || skip "only x86 has two versions"
  write_lines old.h '__asm__(".symver posix_spawn, posix_spawn@GLIBC_2.2.5");' \
    '__asm__(".symver posix_spawnp, posix_spawnp@GLIBC_2.2.5");'
  build_starter cc -include old.h
  assert_reaches_gate posix_spawn posix_spawnp
  write_lines text 'echo run by a shell'
  chmod +x text
  assert_equal "$(buildguard ./starter posix_spawn ./text 1 2 3 4)" "run by a shell"
}

@test "so they do under musl" {
  need musl-gcc
  build_starter musl-gcc
  assert_reaches_gate "${FUNCTIONS[@]}"
}

@test "and under gcc's and clang's sanitizers" {
  need gcc clang
  local build
  for build in gcc:address gcc:thread clang:address clang:thread; do
    build_starter "${build%:*}" "-fsanitize=${build#*:}"
    rm -f "$JOURNAL"
    # ThreadSanitizer cannot start with the address randomization of recent kernels.
    mv starter sanitized
    write_lines starter '#!/bin/sh' "exec setarch -R $PWD/sanitized \"\$@\""
    chmod +x starter
    assert_reaches_gate execvp posix_spawn system
  done
}

@test "the child of each function sees only the environment that it was given" {
  build_starter
  build_program show "$PRINT_ENVIRONMENT"
  local function
  for function in "${FUNCTIONS[@]}"; do
    assert_equal "$(buildguard ./starter "$function" "$PWD/show" 1 2 3 "it" | sort)" \
      "$(./starter "$function" "$PWD/show" 1 2 3 "it" | sort)"
  done
  assert_equal "$(buildguard env -i env)" ""
  assert_equal "$(buildguard env -i LD_PRELOAD=libm.so.6 A=1 LD_X=2 env -u B env | xargs)" \
    "LD_PRELOAD=libm.so.6 A=1 LD_X=2"
  assert_equal "$(buildguard env -i LD_PRELOAD= bash -c 'echo "[${LD_PRELOAD-}]${!BUILDGUARD*}"')" "[]"
}

@test "so does a static child, which could not take the guard out again" {
  build_program show "$PRINT_ENVIRONMENT" -static
  assert_equal "$(buildguard env -i A=1 ./show)" A=1
}

@test "a job in a scrubbed environment is restarted, with the settings of the build" {
  leave_little_room
  script a.c "${OUTGROW[@]}" 'write a'
  background buildguard env -i sh -c "env -i $GCC -c a.c -o a.o"
  local build=$!
  await_eviction
  end_elder
  finish "$build"
  assert_equal "$(<a.o) $(restart_reasons)" "a evicted"
}

@test "history stays in the user's home when a build sets another" {
  script a.c 'write a'
  env -u BUILDGUARD_STATE_DIR buildguard env -i HOME="$PWD/other" "$GCC" -c a.c -o a.o
  [ -s "$HOME/.cache/buildguard/journal.jsonl" ]
  [ ! -e other ]
}

@test "the launcher finds the build's settings in a scrubbed environment too" {
  script a.c 'write a'
  buildguard env -i "$BUILD_DIR/bin/buildguard" "$GCC" -c a.c -o a.o
  assert_equal "$(compiled a.c)" 1
}

@test "BUILDGUARD_DISABLE and --no-preload win, on either side of the scrubbing" {
  script a.c 'write a'
  local compile=("$GCC" -c a.c -o a.o)
  buildguard env BUILDGUARD_DISABLE=1 env -i "${compile[@]}"
  buildguard env -i BUILDGUARD_DISABLE=1 "${compile[@]}"
  buildguard buildguard --no-preload env -i "${compile[@]}"
  assert_equal "$(jobs_started) $(attempts a.c)" "0 3"
}

@test "a static compiler is gated under a dynamic parent, and a dynamic one under a static parent" {
  build_program tools/g++ 'fclose(fopen(argv[4], "w"))' -static
  build_static_run
  script a.c 'write a'
  touch b.c
  buildguard sh -c './static-run tools/gcc -c a.c -o a.o && tools/g++ -c b.c -o b.o'
  assert_equal "$(compiled a.c) $(compiled b.c)" "1 1"
}

@test "a job is started once, not first with the shim and then again" {
  need strace
  script a.c 'write a'
  ASAN_OPTIONS=detect_leaks=0 strace -fqo trace -e trace=execve buildguard sh -c "$GCC -c a.c -o a.o; :"
  assert_equal "$(compiled a.c) $(grep -c "execve(\"$GCC\"" trace)" "1 1"
}

@test "the wrapper, the shim's two ways and --seccomp agree on what is a job" {
  [ -e "$BUILD_DIR/lib/buildguard/buildguard-seccomp" ] || lacking "built without libseccomp"
  build_static_run
  install_puppet mycc
  install_puppet other
  mkdir links
  ln -s ../tools/mycc links/gcc
  ln -s ../tools/gcc links/compile
  ln -s ../tools/other links/build
  write_lines links/g++ '#!/bin/sh' "exec $GCC \"\$@\""
  write_lines links/listed '#!/bin/sh' "exec $TOOLS/other \"\$@\""
  chmod +x links/g++ links/listed
  script a.c 'write a'
  local expected setting program way compile
  while read -r expected setting program; do
    compile=(env "$setting" "links/$program" -c a.c -o a.o)
    for way in launcher exec constructor seccomp; do
      rm -f "$JOURNAL"
      case $way in
        launcher) env "$setting" buildguard "${compile[@]:2}" ;;
        exec) buildguard "${compile[@]}" ;;
        constructor) buildguard env "$setting" ./static-run "${compile[@]:2}" ;;
        seccomp) env "$setting" buildguard --no-preload --seccomp "${compile[@]}" ;;
      esac </dev/null
      assert_equal "$setting $program by $way: $(jobs_started)" "$setting $program by $way: $expected"
    done
  done <<ROWS
1 A=1 gcc
1 A=1 compile
0 A=1 build
1 A=1 g++
0 A=1 listed
1 BUILDGUARD_COMPILER=listed listed
1 BUILDGUARD_COMPILER=other build
0 BUILDGUARD_DISABLE=yes gcc
0 BUILDGUARD_DISABLE='On' gcc
1 BUILDGUARD_DISABLE=no gcc
ROWS
}

@test "the log tells what the shim left alone, and an unwritable log is mentioned once" {
  build_program plain 'return 0' -static
  buildguard --log log env -i ./plain
  assert_contains "$(<log)" "planned: "
  grep -Eq "^\[$(date -u +%Y)-[0-9-]{5}T[0-9:]{8}[.][0-9]{3}Z [0-9]+\] ./plain: leaves the guard" log
  assert_equal "$(cut -c 1-11 log | uniq | wc -l)" 1

  script a.c 'write a'
  run -0 buildguard --log missing/log sh -c "buildguard true; $GCC -c a.c -o a.o"
  assert_equal "$output" \
    "buildguard: carrying on without --log: cannot write to 'missing/log': No such file or directory"
  assert_equal "$(compiled a.c)" 1
}

@test "what a tool runs for its caller, as in mold -run, stays guarded" {
  build_program tools/mold 'execvp(argv[2], argv + 2)'
  script a.c 'write a'
  local command=(tools/mold -run "$GCC" -c a.c -o a.o)
  buildguard "${command[@]}"
  buildguard env "${command[@]}"
  buildguard env -i "${command[@]}"
  assert_equal "$(compiled a.c)" 3
}

@test "a static command is pointed out once, and planned as with the gate off" {
  build_static_run
  run -0 buildguard ./static-run buildguard ./static-run true
  assert_equal "$output" \
    "buildguard: this build's compilers may run unguarded: the command is a static program; add --seccomp"
  assert_equal "$(buildguard --quiet ./static-run true 2>&1)" ""
  assert_json "$(buildguard --explain --json ./static-run)" '(.gate | not) and (.gap | test("static"))'
}

@test "a compiler in the working directory is not swapped for one on PATH" {
  build_program start 'execv("gcc", argv)'
  build_program gcc 'puts("this one")'
  assert_equal "$(buildguard ./start --version)" "this one"
}
