#!/usr/bin/env bats
# What works without the shim works the same with it.

load helpers
load gate
load shim

@test "an exec that fails gives its caller the same errno" {
  build_starter
  mkdir -p directory/gcc
  install -D -m 644 "$GCC" forbidden/gcc
  write_lines text/gcc 'echo run by a shell'
  write_lines script/gcc '#!/no/such/interpreter'
  mkdir loader
  build_program loader/gcc 'return 0' -Wl,--dynamic-linker=/no/such/loader
  install -D "$GCC" machine/gcc
  printf '\xfe\xfe' | dd of=machine/gcc bs=1 seek=18 conv=notrunc status=none
  chmod +x text/gcc script/gcc
  local function dir call
  for function in execve execvp posix_spawn posix_spawnp; do
    for dir in missing directory forbidden text script loader machine; do
      [[ $function$dir != execvpmachine ]] || continue # the shell would be given a binary
      call=(./starter "$function" "$PWD/$dir/gcc" -c a.c -o a.o)
      assert_equal "$function $dir $(buildguard --compiler gcc "${call[@]}" 2>&1)" \
        "$function $dir $("${call[@]}" 2>&1)"
    done
  done
}

@test "a large environment is carried without a leak in the parent of vfork" {
  build_starter
  script a.c 'write a'
  run -0 env STARTER_REPEAT=10 buildguard ./starter execve "$GCC" -c a.c -o a.o
  assert_equal "$output, $(compiled a.c) jobs" "grew by 0 pages, 10 jobs"
}

@test "a job sees the environment that was asked for" {
  build_program tools/g++ "$PRINT_ENVIRONMENT"
  touch a.c
  local compile=(tools/g++ -c a.c -o a.o) asked=(A=1 LD_PRELOAD=libm.so.6 LD_LIBRARY_PATH=/none)
  assert_equal "$(buildguard env -i "${asked[@]}" "${compile[@]}" | xargs)" "${asked[*]}"
  assert_equal "$(buildguard env -i "${compile[@]}")" ""
  assert_equal "$(jobs_started)" 2
  assert_equal "$(buildguard "${compile[@]}" | grep -v ^_= | sort)" \
    "$("${compile[@]}" | grep -v ^_= | sort)"
}

@test "the job has the user's preloads, and its supervisor does not" {
  need faketime
  build_program tools/g++ 'return system("date +%Y")'
  touch a.c
  local frozen=(faketime -f '2001-01-01 00:00:00') compile=(tools/g++ -c a.c -o a.o)
  export ASAN_OPTIONS=verify_asan_link_order=0
  assert_equal "$(buildguard "${frozen[@]}" "${compile[@]}")" 2001
  assert_equal "$("${frozen[@]}" buildguard "${compile[@]}")" 2001
  assert_equal "$("${frozen[@]}" buildguard --no-preload "${compile[@]}")" 2001
  assert_equal "$(journal 'map(select(.event == "end" and .time_ms > 1e12)) | length')" 3
}

@test "fakeroot still fakes, inside a job and out" {
  need fakeroot
  build_program tools/g++ 'return system("stat -c %u a.c")'
  touch a.c
  run -0 buildguard fakeroot sh -c 'chown 77 a.c; stat -c %u a.c; tools/g++ -c a.c -o a.o'
  assert_equal "${lines[*]} $(jobs_started)" "77 77 1"
}

@test "a preload after the shim still sees each exec, the compiler's too" {
  cc -w -shared -fPIC -D_GNU_SOURCE -x c - -o spy.so -ldl <<'C'
#include <dlfcn.h>
#include <stdio.h>
int execve(const char *path, char *const *argv, char *const *envp)
{
    dprintf(1, "%s\n", path);
    return ((int (*)())dlsym(RTLD_NEXT, "execve"))(path, argv, envp);
}
C
  script a.c 'write a'
  run -0 buildguard env LD_PRELOAD="$SHIM_LINK:$PWD/spy.so" sh -c "/bin/true; $GCC -c a.c -o a.o"
  assert_equal "${lines[*]} $(compiled a.c)" "/bin/true $GCC 1"
}

@test "Bear records a gated compile, whichever is outermost" {
  need bear make
  is_sanitized && export ASAN_OPTIONS=verify_asan_link_order=0
  script a.c 'write a'
  write_makefile "\$(LAUNCHER) $GCC"
  local words
  for words in 'buildguard bear -- make' 'bear -- buildguard make' 'bear -- make LAUNCHER=buildguard'; do
    rm -f a.o compile_commands.json "$JOURNAL"
    $words
    assert_json "$(<compile_commands.json)" 'map(.file) | unique == ["'"$PWD"'/a.c"]'
    assert_equal "$(compiled a.c)" 1
  done
}

@test "a 32-bit program hears nothing from its loader, and a 32-bit compiler is gated" {
  [ -e /lib/ld-linux.so.2 ] || lacking "needs libc6-i386"
  printf '.globl _start\n_start: movl $1, %%eax\n xorl %%ebx, %%ebx\n int $0x80\n' | as --32 -o exit.o
  ld -m elf_i386 -pie -dynamic-linker /lib/ld-linux.so.2 exit.o -o program
  cp program arm-linux-gcc
  touch a.c
  assert_equal "$(buildguard ./program 2>&1)" ""
  assert_equal "$(buildguard sh -c './program && ./arm-linux-gcc -c a.c -o a.o' 2>&1)" ""
  assert_equal "$(jobs_started)" 1
}

@test "nor does a program in a sandbox that hides the shim" {
  need bwrap namespaces
  assert_equal "$(buildguard bwrap --dev-bind / / --tmpfs "${SHIM%/*}" sh -c 'env echo hi' 2>&1)" hi
}

@test "a set-uid program is given nothing, and ldd does not list the shim" {
  need root
  build_program show "$PRINT_ENVIRONMENT"
  assert_lacks "$(buildguard ldd ./show)" buildguard-
  chown 1 show
  chmod u+s show
  assert_equal "$(buildguard env -i A=1 ./show)" A=1
}

@test "nor does the loader, though a program that it runs is guarded" {
  local loader
  loader=$(readelf -l /bin/sh | sed -n 's/.*interpreter: \(.*\)]/\1/p')
  assert_lacks "$(buildguard "$loader" --list /bin/sh)" buildguard-
  script a.c 'write a'
  buildguard env "$loader" /usr/bin/env "$GCC" -c a.c -o a.o
  assert_equal "$(compiled a.c)" 1
}

@test "a program may use the names of the C library's extensions for itself" {
  write_lines own.c '#include <stdio.h>' \
    'int syscall = 1, getauxval = 1, on_exit = 1, environ = 1, setenv = 1, fflush_unlocked = 1;' \
    'int main(void) { return printf("%d", syscall + environ) < 0; }'
  cc -w -std=c99 -rdynamic own.c -o own
  assert_equal "$(buildguard ./own) $(LD_PRELOAD=$SHIM ./own)" "2 2"
}

@test "and a library may have a variable named wait" {
  cc -shared -fPIC -x c - -o own.so <<<'int wait; int count(void) { return ++wait; }'
  cc -x c - -x none "$PWD/own.so" -o own <<<'int count(void); int main(void) { return count(); }'
  run -1 buildguard ./own
}

@test "a program that has dropped root hears nothing of a shim that only root can read" {
  need root
  mkdir -m 700 private
  cp -a "$BUILD_DIR/bin" "$BUILD_DIR/lib" private
  local drop
  for drop in setuid seteuid; do
    build_program drop "return $drop(65534) || system(\"env\") || execlp(\"env\", \"env\", NULL)"
    run -0 private/bin/buildguard ./drop
    assert_lacks "$output" LD_PRELOAD
    assert_lacks "$output" BUILDGUARD_CARRIED
  done
}

@test "where the shim loads but the wrapper cannot, the compiler just runs" {
  build_starter
  cp -a "$BUILD_DIR/lib" .
  mkdir bin
  cc -shared -fPIC -x c /dev/null -o gone.so
  script a.c 'write a'
  local lacks function plan
  for lacks in -Wl,--dynamic-linker=/no/such/loader -Wl,--no-as-needed,gone.so; do
    build_program bin/buildguard 'return 0' "$lacks"
    for plan in A=1 'BUILDGUARD_PLANNED=1 BUILDGUARD_ROOT=elsewhere'; do
      for function in execve posix_spawn system; do
        rm -f a.o
        # shellcheck disable=SC2086 # several words
        run -0 env $plan LD_PRELOAD="$PWD/lib/buildguard/${SHIM_LINK##*/}" \
          ./starter "$function" "$GCC" -c a.c -o a.o
        assert_equal "$output$(<a.o)" a
      done
    done
  done
}

@test "valgrind keeps its compiler" {
  need valgrind
  build_program tools/g++ 'volatile char *byte = malloc(1); byte[5] = 1'
  touch a.c
  run -9 buildguard valgrind -q --error-exitcode=9 tools/g++ -c a.c -o a.o
}

@test "so do strace and gdb, and the loader, behind which it is gated" {
  need strace gdb
  build_program tools/g++ 'char own[999] = ""; readlink("/proc/self/exe", own, 998); puts(own)' -g
  touch a.c
  local compile=(tools/g++ -c a.c -o a.o) loader
  run -0 buildguard strace -e trace=readlink "${compile[@]}"
  assert_contains "$output" "readlink(\"/proc/self/exe\""
  run -0 buildguard gdb -batch -nx -ex 'break main' -ex run -ex 'print argv[2]' --args "${compile[@]}"
  assert_contains "$output" '"a.c"'
  assert_equal "$(jobs_started)" 0
  loader=$(readelf -l tools/g++ | sed -n 's/.*interpreter: \(.*\)]/\1/p')
  assert_equal "$(buildguard "$loader" "${compile[@]}")" "$(realpath "$loader")"
  assert_equal "$(jobs_started)" 1
}

@test "so does qemu-user, whoever starts it" {
  local qemu
  qemu=qemu-$(uname -m)
  need "$qemu"
  build_static_run
  build_program tools/g++ 'access("marker", F_OK)'
  touch a.c
  assert_contains "$(buildguard "$qemu" -strace tools/g++ -c a.c -o a.o 2>&1)" '"marker"'
  assert_contains "$(buildguard ./static-run "$qemu" -strace tools/g++ -c a.c -o a.o 2>&1)" '"marker"'
}
