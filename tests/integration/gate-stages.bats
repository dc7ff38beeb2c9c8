#!/usr/bin/env bats
# nvcc's stages as jobs, played by puppets. gate-nvcc.bats has the real nvcc.
# shellcheck disable=SC2016 # the puppet's shell, or make, expands them

load helpers
load gate

TWO=(-gencode 'arch=compute_80,code=sm_80' -gencode 'arch=compute_90,code=sm_90')

setup() {
  gate_setup
  need shim
  install_puppet nvcc
  install_puppet cicc
  echo --threads >>"$TOOLS/nvcc" # as a driver that knows the option has it in its text
  PATH=$TOOLS:$PATH
  script tell.cu 'sh tr "\0" " " </proc/$PPID/cmdline >told'
  script a.cu 'sh touch $TMPDIR/tmpxft_1' \
    'sh cicc --orig_src_file_name=a.cu -arch compute_80 stage.c -o a.ptx' \
    'sh rm $TMPDIR/tmpxft_1' 'write a'
}

# threads_under PREFIX... -- OPTIONS: what a makefile's nvcc, given OPTIONS, sees of --threads.
threads_under() {
  printf 'NVCC_THREADS ?= 4\nall: ; @nvcc %s -arch=all -c tell.cu\n' "${*: -1}" >Makefile
  "${@:1:$#-2}" make -s && { grep -oE -- '--threads[ =][0-9]+' told || echo none; }
}

@test "nvcc gets a thread for each CPU, whatever the build file made of our NVCC_THREADS" {
  export BUILDGUARD_CPUS=6
  assert_equal "$(threads_under buildguard -- '--threads $(NVCC_THREADS)')" '--threads 6'
  assert_equal "$(threads_under buildguard -- -O2)" --threads=6
  assert_equal "$(threads_under buildguard --nvcc-threads keep -- '--threads $(NVCC_THREADS)')" \
    '--threads 6'
  assert_equal "$(threads_under buildguard -- '--threads 32')" '--threads 32'
  buildguard nvcc "${TWO[@]}" -c tell.cu
  assert_contains "$(<told)" --threads=2
}

@test "a count that the user chose is obeyed" {
  local option='--threads $(NVCC_THREADS)'
  assert_equal "$(threads_under env NVCC_THREADS=1 buildguard -- "$option")" '--threads 1'
  assert_equal "$(threads_under env NVCC_THREADS=2 buildguard -- "$option")" '--threads 2'
  assert_equal "$(threads_under buildguard --nvcc-threads 1 -- "$option")" '--threads 1'
  assert_equal "$(threads_under buildguard --nvcc-threads 1 -- -O2)" none
  assert_equal "$(threads_under buildguard --nvcc-threads 3 -- -O2)" --threads=3
  assert_equal "$(threads_under buildguard --nvcc-threads keep -- '--threads 1')" '--threads 1'
  local launcher
  for launcher in '' env; do
    buildguard $launcher nvcc --threads 1 "${TWO[@]}" -c tell.cu
    assert_contains "$(<told)" '--threads 1'
  done
}

costs_one_stage() {
  script stage.c "${OUTGROW[@]}" 'write ptx'
  evict_once "$@" nvcc -c a.cu -o a.o
  assert_equal "$(attempts a.cu) $(<a.o)" '1 a'
  (($(attempts stage.c) > 1))
  assert_equal "$(ended a.cu '[.compiler, .stage]')" '["cicc","cicc compute_80"]'
  assert_nothing_left
}

@test "an eviction costs one stage under the prefix" {
  costs_one_stage buildguard env
}

@test "an eviction costs one stage under the launcher" {
  costs_one_stage buildguard
}

@test "the stages are jobs behind a script named nvcc too, such as Debian installs" {
  mkdir bin
  write_lines bin/nvcc '#!/bin/sh' "exec $TOOLS/nvcc \"\$@\""
  chmod +x bin/nvcc
  script stage.c 'write ptx'
  buildguard --memory 77M bin/nvcc -c a.cu -o a.o
  assert_equal "$(ended a.cu '[.stage, .limit_bytes / 1048576]')" '["cicc compute_80",77]'
}

@test "watch and the report name a stage by its source, stage and architecture" {
  script stage.c 'touch ready' 'await release'
  background buildguard nvcc -c a.cu -o a.o
  local job=$!
  poll_until test -e ready
  assert_contains "$(buildguardctl watch --count 1 --interval 0.01)" 'a.cu (cicc compute_80)'
  assert_json "$(buildguardctl watch --count 1 --interval 0.01 --json)" \
    '.jobs | map([.file, .stage]) == [["a.cu", "cicc compute_80"]]'
  touch release
  finish "$job"
  assert_contains "$(buildguardctl report)" 'a.cu (cicc compute_80)'
}

@test "the launcher's options reach the stages, and nvcc sees nothing of ours" {
  script stage.c 'write ptx'
  buildguard --memory 77M nvcc -c a.cu -o a.o
  assert_equal "$(ended a.cu .limit_bytes)" $((77 << 20))
  script env.cu 'sh env >seen'
  env -u BUILDGUARD_CPUS buildguard --cpus 2 nvcc -c env.cu
  assert_equal "$(grep -cE 'LD_PRELOAD|BUILDGUARD_(NVCC|CPUS|PLANNED|CARRIED)' seen)" 0
}

@test "a signal to nvcc's launcher, even SIGKILL, ends its stages and leaves no file" {
  script stage.c 'touch ready' 'await never'
  local signal job
  for signal in TERM KILL; do
    rm -f ready
    background buildguard nvcc -c a.cu -o a.o
    job=$!
    poll_until test -e ready
    kill -"$signal" "$job"
    finish "$job" $((128 + $(kill -l "$signal")))
    poll_until has_no_stage
    assert_nothing_left
  done
}

has_no_stage() {
  is_gone "$(tail -n 1 stage.c.attempts)" && [ -z "$(ls "$TMPDIR")" ]
}

@test "a stage that waits is dropped when make is killed" {
  leave_no_room
  script stage.c 'write ptx'
  echo 'a.o: ; nvcc -c a.cu -o a.o' >Makefile
  background buildguard make -s
  local make=$!
  poll_until has_job waiting a.cu
  kill -KILL "$make"
  poll_until journal_has '.outcome == "interrupted"'
  end_elder
  assert_equal "$(attempts stage.c)" 0
  poll_until rmdir "$TMPDIR"
}

@test "a program named nvcc that has no toolkit beside it stays one job" {
  assert_contains "$(buildguard --explain nvcc -c a.cu)" 'each of its stages'
  rm "$TOOLS/cicc"
  buildguard nvcc "${TWO[@]}" -c tell.cu
  assert_lacks "$(<told)" --threads
  assert_equal "$(ended tell.cu '[.compiler, .stage]')" '["nvcc",null]'
}
