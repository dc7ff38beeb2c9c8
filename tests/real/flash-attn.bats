#!/usr/bin/env bats
# flash-attn's source distribution through `pip install`, for two architectures. Its 72 kernels
# would take two cores many hours, and these tests build it a dozen times. So setup.py's list is cut
# to FLASH_KERNELS, and the features in FLASH_DISABLED are turned off with its own switches.

load real

FLASH_KERNELS=${FLASH_KERNELS:-fwd_hdim32_fp16_causal fwd_hdim64_bf16_causal}
FLASH_DISABLED=${FLASH_DISABLED:-DROPOUT ALIBI SOFTCAP}
LIMIT=${FLASH_LIMIT:-5G} # one cicc takes 3.2 GiB
ROOMY_LIMIT=9G
INSTALL=(pip install --no-build-isolation --no-deps --no-cache-dir --target site ./source)
export OFFLINE=1

unpack_source() {
  mkdir -p "$1" && cd "$1" &&
    pip download --no-deps --no-build-isolation --no-binary flash-attn flash-attn==2.8.3 &&
    mkdir source && tar -xf flash_attn-*.tar.gz -C source --strip-components 1
}

use_flash_attn() {
  need nvcc
  use_pypi flash-torch torch==2.11.0 numpy ninja packaging psutil setuptools wheel
  install_once "$TOOLS_DIR/flash-attn" unpack_source "$TOOLS_DIR/flash-attn"
  cp -a "$TOOLS_DIR/flash-attn/source" source
  sed -i -E -e "/\"csrc\/flash_attn\/.*[.](cu|cpp)\",/{/flash_(${FLASH_KERNELS// /|})_sm80/!d}" \
    -e "s/# (\"-DFLASHATTENTION_DISABLE_(${FLASH_DISABLED// /|})\")/\1/" source/setup.py
  KERNEL_COUNT=$(wc -w <<<"$FLASH_KERNELS")
  export FLASH_ATTENTION_FORCE_BUILD=TRUE FLASH_ATTN_CUDA_ARCHS='80;90'
  # torch would choose a cache by itself, and would pass an option that the caches refuse.
  export TORCH_NO_COMPILER_WRAPPER=1 TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES=1
}

forget_build() {
  rm -rf source/build site
}

wall_ms() {
  grep -oP 'wall_ms=\K[0-9]+' "$BATS_TEST_TMPDIR/report"
}

assert_installed() {
  assert_equal "$(nm -DC --defined-only site/flash_attn_2_cuda*.so | grep -cE ' [TW] .*run_mha_(fwd|bwd)_<')" \
    "$KERNEL_COUNT"
}

# installs_guarded LIMIT [OPTION]...
installs_guarded() {
  forget_build
  rm -f "$JOURNAL"
  passes_guarded "$@" "${INSTALL[@]}"
  assert_installed
}

cicc_count() {
  journal 'map(select(.outcome == "ok" and .compiler == "cicc")) | length'
}

# is_rescued: the limit kills the build unguarded, and with the guard each cicc is a job.
is_rescued() {
  dies_unguarded "$LIMIT" "${INSTALL[@]}"
  installs_guarded "$LIMIT"
  assert_equal "$(cicc_count)" $((2 * KERNEL_COUNT))
}

# fill_cache_unguarded DIR
fill_cache_unguarded() {
  forget_build
  rm -rf "$1"
  measure 'unguarded, to fill the cache,' "$ROOMY_LIMIT" "${INSTALL[@]}"
  assert_equal "$status" 0
}

@test "with no cache, against every fixed pair of MAX_JOBS and NVCC_THREADS" {
  use_flash_attn
  is_rescued
  local guarded_ms best_ms='' cpus jobs threads
  guarded_ms=$(wall_ms) cpus=$(nproc)
  # With the most at once first. One of each is tried only if nothing else passes.
  for ((jobs = cpus; jobs >= 1; jobs--)); do
    for threads in 2 1; do
      ((jobs * threads <= cpus)) && { ((jobs * threads > 1)) || [ -z "$best_ms" ]; } || continue
      forget_build
      measure "MAX_JOBS=$jobs NVCC_THREADS=$threads" "$LIMIT" \
        env MAX_JOBS=$jobs NVCC_THREADS=$threads "${INSTALL[@]}"
      [ "$status" != 0 ] || ((${best_ms:-$(wall_ms) + 1} < $(wall_ms))) || best_ms=$(wall_ms)
    done
  done
  note "guarded over the best pair: $(jq -n "$guarded_ms / $best_ms * 100 | round / 100")"
}

@test "with ccache, and with one that was filled unguarded" {
  use_flash_attn
  need ccache
  export PYTORCH_NVCC='ccache nvcc' CCACHE_DIR=$PWD/ccache
  is_rescued
  assert_contains "$output" '--nvcc-threads keep'
  fill_cache_unguarded ccache
  ccache --zero-stats
  installs_guarded "$LIMIT" --nvcc-threads keep
  assert_equal "$(ccache --print-stats | awk '/^cache_miss/ { m = $2 } /_cache_hit/ { h += $2 }
    END { print h, m }')" "$KERNEL_COUNT 0"
}

@test "with sccache, and with one that was filled unguarded" {
  use_flash_attn
  use_conda sccache sccache=0.11
  # Each run starts a server of its own, which ends with the run's cgroup.
  export PYTORCH_NVCC='sccache nvcc' SCCACHE_DIR=$PWD/sccache SCCACHE_SERVER_UDS=$BATS_TEST_TMPDIR/s
  SCCACHE_DIR=$PWD/control dies_unguarded "$LIMIT" "${INSTALL[@]}"
  installs_guarded "$LIMIT"
  assert_equal "$(cicc_count)" $((2 * KERNEL_COUNT))
  fill_cache_unguarded sccache
  installs_guarded "$LIMIT"
  assert_equal "$(journal 'map(select(.event == "end" and .stage)) | map(.stage) - ["gcc -E", "c++ -E"]')" '[]'
}
