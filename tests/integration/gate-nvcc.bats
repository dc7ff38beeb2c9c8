#!/usr/bin/env bats
# The real nvcc: under a limit, through evictions, and behind compiler caches.

load helpers
load gate
load tools

setup() {
  default_settings_setup
}

# Drops their code from the page cache, as far as no process has it mapped.
forget_compilers() {
  local top
  top=$(nvcc --dryrun -x cu -c unit1.c 2>&1 | sed -n 's/^#\$ TOP=//p')
  find -L "$top/bin" "$top/nvvm" "$(gcc -print-prog-name=cc1plus)" -type f \
    -exec dd if={} iflag=nocache count=0 status=none \;
}

@test "nvcc" {
  need nvcc
  local i
  for i in 1 2 3; do
    printf '#include <regex>\n__global__ void kernel%d(int *out) { *out = %d; }\n' "$i" "$i" >"unit$i.c"
  done
  write_makefile "$(type -P nvcc) -x cu"
  # Reads the compilers into the page cache outside the limit. If their code counted against it, the
  # unguarded build would drop and reread that code for minutes before the kernel killed it.
  make unit1.o >/dev/null
  rm unit1.o
  is_killed 360M make -j3
  rm -f ./*.o "$TMPDIR"/*
  # The guarded build gets no such help.
  forget_compilers
  passes_unharmed 360M buildguard make -j3
  for i in 1 2 3; do
    assert_contains "$(nm "unit$i.o")" "kernel$i"
  done
  assert_no_temporary_files
}

TWO=(-gencode 'arch=compute_80,code=sm_80' -gencode 'arch=compute_90,code=sm_90')

# write_kernel: nvcc has a warning for each architecture, and ptxas a report.
write_kernel() {
  echo '__global__ void twice(float *x) { int unused; *x *= 2; }' >a.cu
}

# describe OBJECT MESSAGES: nvcc puts the names of its temporary files into the rest of an object,
# and with threads it prints the architectures' messages in another order.
describe() {
  objcopy -O binary --only-section=.nv_fatbin "$1" "$1.fatbin"
  sha256sum <"$1.fatbin"
  grep -v 'Compile time' "$2" | sort
}

@test "its stages are jobs that history knows again, and evicting them changes nothing" {
  need nvcc
  write_kernel
  local compile=(nvcc "${TWO[@]}" -Xptxas -v -c a.cu -o a.o) unguarded known
  "${compile[@]}" 2>said
  unguarded=$(describe a.o said)
  buildguard --cpus 2 --log log env "${compile[@]}" 2>said
  assert_equal "$(describe a.o said)" "$unguarded"
  assert_contains "$(<log)" '--threads is raised'
  assert_equal "$(ended a.cu .stage | sort | paste -sd,)" \
    'cicc compute_80,cicc compute_90,cudafe++,gcc,gcc -E,gcc -E compute_80,gcc -E compute_90,ptxas sm_80,ptxas sm_90'
  known=$(history_size)

  coproc evict-at-random 1 150
  buildguard --cpus 2 "${compile[@]}" 2>said
  kill "$COPROC_PID"
  assert_equal "$(describe a.o said)" "$unguarded"
  assert_equal "$(restart_reasons) $(history_size)" "evicted $known"
  assert_no_temporary_files
}

@test "a fixed --threads passes with room for one stage" {
  need nvcc
  write_table table.h 1
  printf '#ifdef __CUDA_ARCH__\n#include "table.h"\n#endif\n__global__ void k() {}\n' >a.cu
  local compile=(nvcc "${TWO[@]}" --threads 32 -c a.cu -o a.o) limit
  buildguard "${compile[@]}"
  limit=$(journal 'map(.peak_bytes // 0) | max * 1.5 / 1024 | floor')K
  rm -r a.o "${JOURNAL%/*}"
  is_killed "$limit" "${compile[@]}"
  passes_unharmed "$limit" buildguard env "${compile[@]}"
  assert_contains "$(nm a.o)" _Z1kv
}

@test "ccache: a miss that our NVCC_THREADS may have caused is pointed out, and keep hits" {
  need nvcc ccache
  write_kernel
  # shellcheck disable=SC2016 # make expands it
  printf 'NVCC_THREADS ?= 4\nall: ; ccache nvcc -w --threads $(NVCC_THREADS) -c a.cu -o a.o\n' >Makefile
  make -s
  run -0 buildguard --nvcc-threads keep make -s
  assert_equal "$output $(compiled a.cu)" ' 0'
  run -0 buildguard make -s
  assert_equal "$(grep -c -e '--nvcc-threads keep' <<<"$output")" 1
  rm "$JOURNAL"
  run -0 buildguard --cpus 64 --memory 1G make -s
  assert_equal "$output $(compiled a.cu)" ' 0'
}

@test "sccache: the stages that it starts are jobs, and what it stored unguarded is a hit" {
  need nvcc
  use_conda sccache sccache=0.11
  write_kernel
  export SCCACHE_SERVER_UDS=$BATS_TEST_TMPDIR/sccache
  # The client starts a server, and `limited` ends it.
  limited 2G sccache nvcc -arch=sm_80 -c a.cu -o a.o
  limited 2G buildguard sccache nvcc -arch=sm_80 -c a.cu -o a.o
  assert_equal "$(ended "$PWD/a.cu" '.stage | select(test(" -E") | not)')" ''
  SCCACHE_DIR=$PWD/empty limited 2G buildguard sccache nvcc -arch=sm_80 -c a.cu -o a.o
  assert_equal "$(ended "$PWD/a.cu" '.stage | select(test(" -E") | not)' | paste -sd,)" \
    'cudafe++,cicc compute_80,ptxas sm_80,gcc'
}
