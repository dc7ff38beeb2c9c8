#!/usr/bin/env bats
# A job that cannot fit even alone is run again with its heap in a file.
# shellcheck disable=SC2016 # the puppet's shell expands them

load helpers
load gate

setup() {
  gate_setup
  need spill
  export BUILDGUARD_SPILL_DIR=$PWD/disk
  mkdir disk
}

# big MIB STEP...: a.c climbs to MIB, takes the steps, and checks all that it holds.
big() {
  RAMP_STEP_MIB=8 ramp a.c "$1"
  sed -i '/^work 300$/,$d' a.c
  printf '%s\n' "${@:2}" check 'write a' >>a.c
}

# compile [OPTION]...: as `run`, under a limit of 100 MiB.
compile() {
  run limited --report report 100M buildguard "$@" "$GCC" -c a.c -o a.o
}

# on_small_disk MIB COMMAND...: with a file system of that size on ./disk, whose blocks are in a
# file in ./device. DEVICE_MIB limits what can really be written there.
on_small_disk() {
  mkdir -p device
  unshare --mount sh -ec '
    [ -z "$DEVICE_MIB" ] || mount -t tmpfs -o "size=${DEVICE_MIB}M" none device
    mkfs.ext4 -q -m 0 -O ^has_journal device/image "$1M" >/dev/null
    mount -o loop,errors=continue device/image disk
    shift
    exec "$@"' - "$@"
}

IF_SPILLED='sh [ -z "$BUILDGUARD_SPILL_CONTROL" ] ||'

@test "it finishes with no kernel kill, says so once, and is spilled at once the next time" {
  need limited
  big 160 'warn a warning'
  is_killed 100M "$GCC" -c a.c -o a.o
  compile
  assert_equal "$status $(<a.o) ${#lines[@]} ${lines[0]}" "0 a 2 a warning"
  [[ ${lines[1]} =~ "a.c did not fit in 100 MiB, so its heap was spilled to $PWD/disk".*about\ 1[6-9][0-9]\ MiB ]]
  assert_no_kills "$(<report)"
  assert_equal "$(restart_reasons)" spill
  assert_json "$(ended a.c .)" '.spill_bytes > 100 * 1048576 and .peak_bytes >= 160 * 1048576'
  assert_equal "$(ls -A disk)" ""

  rm a.c.attempts
  compile --quiet
  assert_equal "$status $output $(attempts a.c)" "0 a warning 1"
  run -0 buildguard "$GCC" -c a.c -o a.o
  assert_equal "$output" "a warning"
}

@test "the build's closing lines count the spill, or name the file that did not fit" {
  need limited shim
  big 160
  run -0 limited --report report 100M buildguard sh -c '"$0" -c a.c -o a.o 2>/dev/null' "$GCC"
  [[ $output == 'buildguard: '*'spilled 1 job to disk; see `buildguardctl report'* ]] || fail "$output"
  run -1 limited --report report 100M buildguard --spill 0 \
    sh -c '"$0" -c a.c -o a.o 2>/dev/null || exit 1' "$GCC"
  assert_contains "${lines[-2]}" "the kernel killed"
  assert_contains "${lines[-1]}" 'a.c did not fit in memory. Try --spill'
}

@test "the --spill that a failure advises makes the job pass" {
  need limited
  big 320
  compile
  [[ $status != 0 && $output =~ Try\ (--spill\ [0-9]+[MG]), ]] || fail "$output"
  compile "${BASH_REMATCH[1]/ /=}"
  assert_equal "$status" 0
}

@test "a spill that proves needless gives no advice on the limit, and is not repeated" {
  script a.c 'first hold 96' 'first work 5000' 'hold 16' 'work 300' 'write a'
  run -0 buildguard --memory 64M "$GCC" -c a.c -o a.o
  assert_contains "$output" "a.c seemed about to outgrow 64 MiB, so its heap was spilled"
  assert_lacks "$output" "would have avoided"
  run -0 buildguard --memory 64M "$GCC" -c a.c -o a.o
  assert_equal "$output" ""
}

@test "a job that fits never loads the library" {
  need limited
  big 40 'sh ! grep -q spill /proc/$PPID/maps'
  compile
  assert_equal "$status $output $(attempts a.c)" "0  1"
}

@test "--memory spills a job that exceeds it, and --spill 0 does not" {
  big 96
  run -0 buildguard --memory 64M --spill 0 "$GCC" -c a.c -o a.o
  assert_equal "$output $(attempts a.c)" " 1"
  run -0 buildguard --memory 64M "$GCC" -c a.c -o a.o
  assert_contains "$output" "a.c did not fit in 64 MiB"
}

@test "spilled memory behaves as ordinary memory does, through forks and threads" {
  gcc -O1 -fno-builtin -pthread "$SOURCE_DIR/tests/fixtures/heap-user.c" -o heap-user
  big 96 "$IF_SPILLED ./heap-user "{calls,fork,raw-fork,threads,descriptors}" 2>>faults"
  run -0 buildguard --memory 64M --spill 1G "$GCC" -c a.c -o a.o
  assert_equal "$(<faults)" ""
  assert_equal "$(restart_reasons)" spill
}

@test "real compilers write the same objects" {
  need clang
  write_table table.c 7
  echo 'const char more[] = {F(1)};' >>table.c
  for compiler in gcc clang; do
    "$compiler" -c table.c -o plain.o
    run -0 buildguard --memory 64M --spill 1G "$compiler" -c table.c -o spilled.o
    assert_contains "$output" "its heap was spilled"
    cmp plain.o spilled.o
  done
}

@test "a preloaded allocator makes way, and other preloads stay" {
  need limited clang
  write_table table.c 7
  clang -c table.c -o plain.o
  local allocator
  allocator=$(gcc -print-file-name=libtcmalloc_minimal.so.4)
  [ -e "$allocator" ] || lacking "needs libtcmalloc-minimal4"
  big 160 'sh grep -q libm.so /proc/$PPID/maps'
  run -0 limited --report report 100M env LD_PRELOAD="$allocator libm.so.6" \
    buildguard "$GCC" -c a.c -o a.o
  assert_no_kills "$(<report)"
  # clang takes most of its memory through C++'s new.
  for allocator in "$allocator" libjemalloc.so.2; do
    run -0 env LD_PRELOAD="$allocator" MALLOC_CONF=dss:primary BUILDGUARD_STATE_DIR="$PWD/own" \
      buildguard --memory 64M --spill 1G clang -c table.c -o spilled.o
    cmp plain.o spilled.o
  done
  assert_json "$(JOURNAL=own/journal.jsonl journal 'map(.spill_bytes | values)')" \
    'length == 2 and min > 64 * 1048576'
}

@test "it needs hardly more of ulimit -v than the job does" {
  need limited
  big 160
  run -0 limited --report report 100M sh -c 'ulimit -v 220000; exec "$@"' - \
    buildguard "$GCC" -c a.c -o a.o
  assert_contains "$output" "its heap was spilled"
  assert_no_kills "$(<report)"
}

@test "a job that only fails when it is spilled gets its run in memory" {
  big 96 "$IF_SPILLED exit 1"
  run -0 buildguard --memory 64M "$GCC" -c a.c -o a.o
  assert_equal "$output $(<a.o) $(restart_reasons)" " a spill spill-failed"
}

@test "a compile error past the limit is shown, and is not taken for lack of memory" {
  need limited
  big 112 'warn error: a typo' 'exit 3'
  compile
  assert_equal "$status ${lines[0]} $(attempts a.c)" "3 error: a typo 2"
  assert_no_kills "$(<report)"
  big 112 'exit 3'
  compile
  assert_equal "$status" 3
  assert_no_kills "$(<report)"
}

@test "so is an early error in a file that history knows to be large" {
  big 96
  buildguard --memory 64M "$GCC" -c a.c -o a.o
  script a.c 'warn error: a typo' 'exit 3'
  run -3 buildguard --memory 64M "$GCC" -c a.c -o a.o
  assert_equal "$output" "error: a typo"
}

@test "a runaway is given up at --spill, before the kernel acts" {
  need limited
  big 600
  compile
  assert_equal "$status" 1
  assert_contains "$output" "it needs more than the 200 MiB of disk that --spill allows"
  assert_no_kills "$(<report)"
  assert_equal "$(ended a.c .outcome)" out-of-memory
}

@test "a directory that is missing, or in memory, is named" {
  big 96
  run -0 buildguard --memory 64M --spill-dir gone "$GCC" -c a.c -o a.o
  assert_contains "$output" "gone cannot be used (No such file or directory)"
  run -0 buildguard --memory 64M --spill-dir /dev/shm "$GCC" -c a.c -o a.o
  assert_contains "$output" "/dev/shm cannot be used (it is not on a local disk)"
  BUILDGUARD_SPILL_DIR='' TMPDIR=/dev/shm run -0 buildguard --memory 64M "$GCC" -c a.c -o a.o
  assert_contains "$output" "was spilled to /var/tmp"
}

@test "a disk that is full, or fills meanwhile, is named, and leaves no object" {
  need limited namespaces mkfs.ext4
  big 160 'write partial'
  run -1 on_small_disk 32 limited --report report 100M buildguard "$GCC" -c a.c -o a.o
  assert_contains "$output" "the disk of $PWD/disk is too full"
  sed -i "1i $IF_SPILLED fallocate -l 270M disk/filler" a.c
  run -1 on_small_disk 300 limited --report report 100M buildguard "$GCC" -c a.c -o a.o
  assert_contains "$output" "took no more of its heap (No space left on device)"
  [ ! -e a.o ]
}

@test "after a write to the disk has failed, a success does not count" {
  need namespaces mkfs.ext4
  big 96 "$IF_SPILLED sync -f disk || true" "$IF_SPILLED echo wrong >>a.o"
  DEVICE_MIB=16 run -0 on_small_disk 300 buildguard --memory 64M "$GCC" -c a.c -o a.o
  assert_contains "$output" "its heap could not be written to $PWD/disk"
  assert_equal "$(restart_reasons) $(attempts a.c)" "spill spill-failed 3"
}

@test "it works on overlayfs" {
  need limited namespaces
  big 160
  mkdir lower upper work
  run -0 unshare --mount sh -ec "
    mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none disk
    limited --report report 100M buildguard $GCC -c a.c -o a.o"
  assert_contains "$output" "its heap was spilled"
  assert_no_kills "$(<report)"
  assert_equal "$(ls -A upper)" ""
}

@test "a statically linked compiler fails as it would have, with the reason" {
  need limited
  gcc -D_GNU_SOURCE -static "$SOURCE_DIR/tests/lab/puppet-cc.c" -o "$GCC"
  big 160
  compile
  assert_equal "$status" 1
  assert_contains "$output" "statically linked"
}

@test "watch, metrics and report show it, and SIGKILL leaves no file" {
  big 96 "$IF_SPILLED touch ready" 'await never'
  set -m
  background buildguard --memory 64M "$GCC" -c a.c -o a.o
  local job=$!
  set +m
  poll_until test -e ready
  assert_json "$(buildguardctl watch --json --count 1 --interval 0.01)" \
    '.jobs[0].spilled and .spills == 1'
  assert_contains "$(buildguardctl watch --count 1 --interval 0.01)" spilled
  assert_contains "$(buildguardctl metrics --interval 0.01)" "buildguard_spills_total 1"
  kill -KILL -- "-$job"
  poll_until has_no_jobs
  assert_equal "$(ls -A disk)" ""

  big 96
  run -0 buildguard --memory 64M "$GCC" -c a.c -o a.o
  assert_json "$(buildguardctl report --json)" '[.. | .spilled? | numbers] == [1]'
  assert_contains "$(buildguardctl report)" "spilled"
}
