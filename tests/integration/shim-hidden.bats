#!/usr/bin/env bats
# A guarded program sees its own environment and the job counts, and nothing else of ours.
# shellcheck disable=SC2016 # other shells expand them

load helpers
load gate
load shim

# sorted_environment COMMAND...: what it prints, less the job counts and the shell's own variable.
sorted_environment() {
  "$@" | grep -vE '^(_|MAX_JOBS|NVCC_THREADS)=' | sort
}

@test "whichever way the guard is started, and at any depth" {
  local deep=(sh -c 'env sh -c "env; :"; :') plain way
  export BUILDGUARD_LOG=relative BUILDGUARD_MEMORY=1G
  plain=$(sorted_environment "${deep[@]}")
  for way in buildguard 'buildguard --quiet --memory 2G buildguard --max-jobs 3' 'buildguard --each' \
    'buildguard --task' 'buildguard --pools --task' "env LD_PRELOAD=$SHIM"; do
    # shellcheck disable=SC2086 # several words
    assert_equal "$way: $(sorted_environment $way "${deep[@]}" | grep -vE '_(THREADS|WORKERS|SIZE)=')" \
      "$way: $(grep -vE '_(THREADS|WORKERS|SIZE)=' <<<"$plain" | settled_for "$way")"
  done
}

# With LD_PRELOAD alone, a relative path can only be made absolute in the variable itself.
settled_for() {
  if [[ $1 == env* ]]; then sed "s|=relative|=$PWD/relative|"; else cat; fi
}

@test "below a shell that has evaluated --print-env" {
  script a.c 'write a'
  assert_equal "$(eval "$(buildguard --print-env)" && sorted_environment env)" "$(sorted_environment env)"
  (eval "$(buildguard --print-env)" && sh -c "env $GCC -c a.c -o a.o")
  assert_equal "$(compiled a.c)" 1
}

@test "under --seccomp" {
  [ -e "$BUILD_DIR/lib/buildguard/buildguard-seccomp" ] || lacking "built without libseccomp"
  assert_equal "$(sorted_environment buildguard --seccomp --memory 1G env)" "$(sorted_environment env)"
}

@test "the user's LD_PRELOAD is as it was typed, even if empty" {
  local value
  export ASAN_OPTIONS=verify_asan_link_order=0
  for value in '' libm.so.6 ' libm.so.6: libdl.so.2 :'; do
    assert_equal "$(LD_PRELOAD=$value buildguard env sh -c 'echo "[${LD_PRELOAD-unset}]"')" "[$value]"
  done
}

@test "an option still beats the variable, and a later change beats both" {
  local limit='buildguard --explain --json | jq .memory.limit_bytes/1048576'
  export BUILDGUARD_MEMORY=30M
  assert_equal "$(buildguard --memory 20M env sh -c "$limit")" 20
  assert_equal "$(buildguard --memory 20M env -i PATH="$PATH" sh -c "$limit")" 20
  assert_equal "$(buildguard --memory 20M env BUILDGUARD_MEMORY=10M sh -c "$limit")" 10
  assert_equal "$(buildguard env -u BUILDGUARD_MEMORY sh -c "$limit")" \
    "$(env -u BUILDGUARD_MEMORY sh -c "$limit")"
}

@test "buildguardctl finds the build's settings all the same" {
  script a.c 'write a'
  run -0 buildguard --state-dir other sh -c "$GCC -c a.c -o a.o; cd /; buildguardctl report --json"
  assert_contains "$output" a.c
}

@test "the auxiliary vector follows the environment, under glibc and musl" {
  need musl-gcc
  write_lines page.c '#include <elf.h>' '#include <stdio.h>' \
    'int main(int argc, char **argv, char **envp) {' '  while (*envp++) {}' \
    '  for (unsigned long *pair = (unsigned long *)envp; *pair != AT_NULL; pair += 2)' \
    '    if (*pair == AT_PAGESZ) printf("%lu\n", pair[1]);' '}'
  local compiler way
  for compiler in cc musl-gcc; do
    $compiler page.c -o page
    for way in buildguard 'buildguard env -i' 'buildguard env LD_PRELOAD=' "env LD_PRELOAD=$SHIM" \
      "env BUILDGUARD_PLANNED=1 LD_PRELOAD=$SHIM"; do
      assert_equal "$compiler $way: $($way ./page)" "$compiler $way: $(getconf PAGESIZE)"
    done
  done
}

@test "a program that execs by a raw system call passes nothing on, unless it is known to build" {
  build_program runtime 'syscall(SYS_execve, argv[1], argv + 1, envp)' -include sys/syscall.h
  script a.c 'write a'
  assert_lacks "$(buildguard ./runtime /bin/cat /proc/self/maps)" buildguard-
  cp runtime srun
  buildguard sh -c "./srun /bin/sh -c '$GCC -c a.c -o a.o; env'" >seen
  assert_equal "$(compiled a.c)" 1
  assert_lacks "$(<seen)" LD_PRELOAD
}

@test "a Slurm step gets a plan of its own, and keeps the options and the user's count" {
  build_program srun 'execvp(argv[1], argv + 1)'
  local step=(./srun env SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_CPUS_PER_TASK=1)
  script a.c 'write a'
  unset BUILDGUARD_CPUS
  buildguard --log log --job-memory 1M "${step[@]}" sh -c "env; $GCC -c a.c -o a.o" >seen
  assert_equal "$(grep -c 'planned for' log) $(grep '^MAX_JOBS=' seen) $(compiled a.c)" '1 MAX_JOBS=1 1'
  assert_lacks "$(<seen)" BUILDGUARD_CARRIED
  assert_lacks "$(<seen)" BUILDGUARD_LOG
  assert_equal "$(MAX_JOBS=5 buildguard "${step[@]}" printenv MAX_JOBS)" 5
}

@test "nor does a static one, unless it is the command or its words name a build tool" {
  build_program show "$PRINT_ENVIRONMENT" -static
  assert_equal "$(sorted_environment buildguard env ./show)" "$(sorted_environment ./show)"
  assert_contains "$(buildguard --quiet ./show)" LD_PRELOAD
  assert_contains "$(buildguard env ./show nobody make)" LD_PRELOAD
}

@test "a server runs a compiler as part of the build whose environment it was sent" {
  build_program server 'static char text[1 << 16], *entries[999]; size_t count = 0;
    size_t length = fread(text, 1, sizeof text, stdin);
    for (char *at = text; at < text + length; at += strlen(at) + 1)
      if (strncmp(at, "LD_PRELOAD=", 11)) entries[count++] = at;
    execve(argv[1], argv + 1, entries)' -include string.h
  build_program sccache 'while (*envp) printf("%s%c", *envp++, 0)'
  script a.c 'write a'
  buildguard --log later ./sccache >request
  buildguard --log earlier ./server "$GCC" -c a.c -o a.o <request
  assert_contains "$(<later)" "a.c: ends"
}

@test "a launcher inside a job does not make a second job" {
  script a.c 'write a'
  buildguard --log log --task sh -c "env -i $BUILD_DIR/bin/buildguard --log log $GCC -c a.c -o a.o"
  assert_equal "$(jobs_started)" 1
  assert_contains "$(<log)" "part of another job"
}

@test "a home that the build gives its programs stays empty" {
  script a.c 'write a'
  mkdir stage
  env -u BUILDGUARD_STATE_DIR buildguard env HOME="$PWD/stage" sh -c "$GCC -c a.c -o a.o"
  assert_equal "$(ls -A stage)" ""
  [ -s "$HOME/.cache/buildguard/journal.jsonl" ]
}
