#!/usr/bin/env bats
# The gate under real cgroup v1 limits, when things go wrong.

load helpers
load gate

setup() {
  gate_setup
  need limited shim
}

@test "a prior ten times too low" {
  ramps 6 80
  is_killed 320M make -j6
  rm -f ./*.o
  # The prior is an eighth of this.
  passes_unharmed 320M buildguard --job-memory 64M make -j6
  assert_ramps_built
  assert_equal "$(journal 'map([.limit_bytes, .source] | select(.[0])) | unique')" \
    "[[$((320 << 20)),\"cgroup-v1\"]]"
}

@test "the benchmarks' stand-in, which appends to a file beside its output, can be evicted" {
  install_stand_in "$GCC"
  local i
  for i in 1 2 3 4; do
    echo 20 "$(seq 2048 2048 81920)" >"unit$i.c"
  done
  write_makefile "$GCC"
  passes_unharmed 200M buildguard make -j4
  assert_equal "$(restart_reasons)" evicted
}

@test "a prior far above the limit" {
  ramps 3 16
  passes_unharmed 320M buildguard --job-memory 100G make -j3
  assert_ramps_built
}

@test "small jobs do not let a burst of heavy ones start at once" {
  local i
  for i in {1..20}; do
    script "small$i.c" 'write small'
  done
  for i in {1..32}; do
    script "unit$i.c" 'hold 120' "write unit$i.c"
  done
  write_makefile "$GCC"
  echo unit{1..32}.o : small{1..20}.o >>Makefile
  unset BUILDGUARD_JOB_MEMORY
  passes_unharmed 512M buildguard make -j64
  assert_ramps_built
  (($(journal 'map(select(.event == "restart")) | length') <= 16))
}

@test "directory entries that the kernel can drop are not taken for memory in use" {
  need python3
  mkdir empty
  limited --report report 96M sh -c 'python3 -c "import os
for i in range(400000): os.access(f\"empty/{i}.h\", os.F_OK)"
    buildguard --explain --json >plan; rmdir empty'
  assert_json "$(<plan)" '.memory.headroom_bytes > 72 * 1048576'
}

@test "a late stage is seen even if /proc/loadavg is not the kernel's, as with LXCFS" {
  need namespaces
  script stage.c 'hold 40' 'await done'
  script a.c 'await go' "sh $GCC stage.c"
  echo '0.50 0.40 0.30 2/900 3141592' >loadavg
  background unshare --mount sh -c \
    'mount --bind loadavg /proc/loadavg && exec buildguard $GCC -c a.c -o a.o'
  poll_until has_job running a.c
  sleep 0.3 # for the first looks, which go through all of /proc anyway
  touch go
  # The next look of that kind would come after 10 s.
  POLL_SECONDS=7 poll_until has_job running a.c 40
  touch 'done'
  finish $!
}

@test "Slurm jobs with allocations of one size do not share a budget" {
  SLURM_JOB_ID=1 leave_no_room
  script a.c 'write a'
  SLURM_JOB_ID=2 start_job a
  finish $!
  SLURM_JOB_ID=1 start_job a
  poll_until has_job waiting a.c
  end_elder
}

@test "all that a Slurm step holds counts against its memory" {
  cp /bin/bash slurmstepd
  script server.c 'hold 64' 'touch server.ready' 'await done'
  script elder.c 'touch elder.ready' 'await done'
  script a.c 'write a'
  export SLURM_JOB_ID=1
  ulimit -m $((64 << 10))
  background ./slurmstepd -c '$GCC server.c &
    until [ -e server.ready ]; do sleep 0.01; done
    buildguard $GCC -c elder.c -o elder.o &
    until [ -e elder.ready ]; do sleep 0.01; done
    buildguard --log log $GCC -c a.c -o a.o && wait'
  poll_until grep -qs 'a.c: waits.*Slurm' log
  touch 'done'
  finish $!
  assert_equal "$(<a.o)" a
}

@test "several builds at once share the limit" {
  local build
  for build in one two three; do
    mkdir $build
    (cd $build && ramps 2 80)
  done
  passes_unharmed 320M sh -ec 'for build in one two three; do
    buildguard make -sj2 -C $build & pids="$pids $!"; done; for pid in $pids; do wait $pid; done'
  for build in one two three; do
    (cd $build && assert_ramps_built)
  done
  assert_equal "$(journal 'map(.build) | unique | length')" 3
}

@test "another process takes half the memory in the middle of a build" {
  ramp server.c 220
  mv server.c server.cu
  sed -i -e '1i await unit3.ready' -e '$c touch loaded' -e '$a await built' server.cu
  local i
  for i in 1 2 3; do
    script unit$i.c 'hold 74' "touch unit$i.ready" 'await loaded' "write unit$i.c"
  done
  write_makefile "$GCC"
  passes_unharmed 440M sh -c '$GCC server.cu & buildguard make -j3; status=$?
    touch built; wait $! && exit $status'
  assert_ramps_built
  assert_equal "$(restart_reasons)" evicted
}

@test "TMPDIR on tmpfs: its files count, and an eviction frees them" {
  need namespaces
  local i
  for i in 1 2 3 4; do
    script unit$i.c 'temp 20' 'work 100' 'temp 40' 'work 100' 'temp 60' 'work 100' 'temp 80' \
      'work 300' "write unit$i.c"
  done
  write_makefile "$GCC"
  local on_tmpfs=(unshare --mount sh -c 'mount -t tmpfs tmp "$TMPDIR" && "$@" && ls -A "$TMPDIR"' sh)
  passes_unharmed 300M "${on_tmpfs[@]}" buildguard make -j4
  assert_ramps_built
  assert_equal "$(restart_reasons)" evicted
}

@test "a low pids.max" {
  ramps 8 8
  sed -i -e 's/^work 300$/work 50/' -e '1i await go' unit*.c
  background limited --pids 14 256M make -j8 >said 2>&1
  poll_until grep -q 'temporarily unavailable' said
  touch go
  finish $! 2
  rm -f ./*.o
  passes_unharmed --pids 14 256M buildguard make -j8
  assert_ramps_built
}

@test "jobs leave process ids for a build tool that starts the rest of its work late" {
  local i
  for i in 1 2 3 4; do
    script unit$i.c 'await done'
  done
  background limited --report report --pids 20 256M bash -c '
    for i in 1 2 3 4; do buildguard $GCC -c unit$i.c -o unit$i.o & done
    until [ -e late ]; do sleep 0.02; done
    exec sh -c "for i in 1 2 3 4 5 6 7 8; do sleep 1 & done; : >done; wait"'
  poll_until journal_has '.event == "start"'
  sleep 0.5 # in which a gate that left none would start the others
  touch late
  finish $!
}

@test "a read-only cgroup mount and an unprivileged user are enough" {
  need namespaces
  ramps 4 80
  as_nobody_with_read_only_cgroups() {
    mount -o remount,bind,ro /sys/fs/cgroup/memory
    # Where the user nobody can reach them, wherever the build tree is.
    mount -t tmpfs mnt /mnt
    mkdir -p /mnt/lib /mnt/work/tmp
    cp -a "$BUILD_DIR/bin" /mnt
    cp -a "$BUILD_DIR/lib/buildguard" /mnt/lib
    cp unit*.c "$GCC" /mnt/work
    chown -R nobody /mnt/work
    (cd /mnt/work && write_makefile ./gcc && setpriv --reuid nobody --regid nogroup --clear-groups \
      env -u BUILDGUARD_STATE_DIR -u BUILDGUARD_RUNTIME_DIR HOME=/mnt/work TMPDIR=/mnt/work/tmp \
      /mnt/bin/buildguard --runtime-dir /mnt/work make -j4)
    cp /mnt/work/*.o /mnt/work/.cache/buildguard/journal.jsonl .
  }
  export -f as_nobody_with_read_only_cgroups write_makefile
  passes_unharmed 320M unshare --mount bash -ec as_nobody_with_read_only_cgroups
  assert_ramps_built
  assert_equal "$(JOURNAL=journal.jsonl journal 'map(.outcome | values) | length')" 4
}

@test "a job that the kernel killed is run again, and its first words are not heard" {
  script a.c 'first warn first words' 'first write partial' 'first touch a.ready' \
    'first await a.go' 'first hold 400' 'write whole'
  script b.c 'hold 64' 'touch b.ready' 'await b.release'
  background limited --report report 256M bash -c '
    buildguard $GCC -c b.c -o b.o & until [ -e b.ready ]; do sleep 0.02; done
    buildguard $GCC -c a.c -o a.o & echo $! >a.pid; wait $! && wait' >said 2>&1
  local rig=$!
  poll_until test -e a.ready
  # With its supervisor stopped, nothing can evict the job before the kernel acts.
  kill -STOP "$(<a.pid)"
  touch a.go
  poll_until is_gone "$(head -n 1 a.c.attempts)"
  touch b.release
  kill -CONT "$(<a.pid)"
  finish "$rig"
  assert_equal "$(<a.o)$(<said) $(restart_reasons)" "whole kernel-kill"
  assert_kills "$(<report)"
}

@test "a compile error that coincides with another's kernel kill is reported once, with its status" {
  script a.c 'touch a.ready' 'await killed' 'warn error: mine' 'exit 3'
  script hog.c 'await a.ready' 'sh echo 1000 >/proc/$PPID/oom_score_adj' 'hold 400'
  run -3 limited --report report 128M sh -c \
    '($GCC hog.c 2>/dev/null; touch killed) & buildguard $GCC -c a.c -o a.o'
  assert_equal "$output" "error: mine"
  assert_equal "$(ended a.c .outcome)" failed
}

@test "a job that cannot fit alone or be spilled fails, with a diagnosis on stderr and in the journal" {
  ramp huge.c 200
  sed -i '1i write partial' huge.c
  run -1 limited --report report 96M buildguard --spill 0 "$GCC" -c huge.c -o huge.o
  local diagnosis text
  diagnosis=$(ended huge.c .diagnosis)
  for text in "$output" "$diagnosis"; do
    assert_contains "$text" huge.c
    assert_contains "$text" "96 MiB"
    assert_contains "$text" cgroup
  done
  assert_equal "$(grep -c 'signal terminated' <<<"$output")" 1
  assert_json "$(ended huge.c .)" '.outcome == "out-of-memory" and .status == 1 and .peak_bytes > 0'
  (($(attempts huge.c) <= 2))
  [ ! -e huge.o ]
  assert_no_temporary_files
}

@test "a threaded nvcc that cannot fit is rescued with --threads=1" {
  install_puppet nvcc
  script hog.c 'hold 400'
  script a.cu "sh case \$NVCC_APPEND_FLAGS in -DMINE\\ *--threads=1) ;; *) $GCC hog.c ;; esac" 'write a'
  export NVCC_APPEND_FLAGS=-DMINE
  run -0 limited --report report 96M buildguard "$TOOLS/nvcc" --threads 4 -c a.cu -o a.o
  assert_lacks "$output" terminated
  assert_equal "$(<a.o)" a
  assert_contains "$(restart_reasons)" nvcc-threads
}
