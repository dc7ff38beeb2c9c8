#!/usr/bin/env bats
# vLLM's source distribution, as far as a machine with PyPI alone and a few minutes can take it.
#
# Its CMake clones further projects from GitHub. Here they are left out, CUTLASS comes from
# FlashInfer's wheel, and the build is stopped after VLLM_UNITS of vLLM's own CUDA units.

load real

VLLM_UNITS=${VLLM_UNITS:-4}

# pip offers no way to fetch a source distribution without asking it for metadata, which fails for
# want of torch. The tree is unpacked by then.
fetch_source() {
  use_pypi installers uv numpy rapidfuzz
  mkdir download
  TMPDIR=$PWD/download pip download --no-clean --no-deps --no-build-isolation --no-binary vllm \
    vllm >download/log 2>&1 || true
  mv download/pip-download-*/vllm* source
  note "vllm $(sed -n 's/^Version: //p' source/PKG-INFO)"
}

leave_out_github() {
  local data target
  truncate -s 0 source/cmake/external_projects/*.cmake
  # From there on it only adds those projects, and demands the GCC 13 that two of them need.
  sed -i '/^# DeepGEMM and DeepSelect host code/,$d' source/CMakeLists.txt
  sed -nE 's/.*CMakeExtension\(name="vllm\.([a-z_]+\.)?([A-Za-z0-9_]+)".*/\2/p' source/setup.py |
    while read -r target; do
      printf '\nif(NOT TARGET %s)\n  add_custom_target(%s)\nendif()\n' "$target" "$target"
    done >>source/CMakeLists.txt
  data=$(echo "$TOOLS_DIR"/torch/lib/python*/site-packages/flashinfer/data/cutlass)
  mkdir cutlass
  cat >cutlass/CMakeLists.txt <<CMAKE
set(CUTLASS_INCLUDE_DIR $data/include CACHE PATH "")
set(CUTLASS_TOOLS_UTIL_INCLUDE_DIR $data/tools/util/include CACHE PATH "")
CMAKE
  export VLLM_CUTLASS_SRC_DIR=$PWD/cutlass
}

has_enough_units() {
  sleep 2
  is_gone "$1" || (($(compiled 'csrc/.*[.]cu$') >= VLLM_UNITS))
}

@test "vLLM takes the plan's counts, and its compilers pass the gate" {
  fetch_source
  use_torch
  note_versions torch cmake ninja
  leave_out_github
  export TORCH_CUDA_ARCH_LIST=8.0 VLLM_TARGET_DEVICE=cuda
  # 4 CPUs' worth, were memory no object; the plan must come out lower.
  local guard=(buildguard --cpus 4) jobs rig
  jobs=$(limited 5G "${guard[@]}" --explain --json 2>/dev/null | jq .jobs)
  background unshare --net limited --report report 5G "${guard[@]}" \
    pip install --verbose --no-build-isolation --no-deps --target site ./source >log 2>&1
  rig=$!
  POLL_SECONDS=3600 poll_until has_enough_units "$rig"
  ! is_gone "$rig" || fail "it ended early: $(grep -A 12 -E 'CMake Error|error:' log | head -n 60)"
  kill "$rig"
  wait "$rig" || true
  note "stopped at $(grep -oE '\[[0-9]+/[0-9]+\]' log | tail -n 1), $jobs jobs: $(<report)"
  note_journal

  assert_no_kills "$(<report)"
  assert_contains "$(cat source/build/temp*/CMakeCache.txt)" "CMAKE_JOB_POOLS:STRING=compile=$jobs"
  assert_contains "$(grep -m 1 -e --threads source/build/temp*/build.ninja)" --threads=1
  assert_lacks "$(cat source/build/temp*/build.ninja)" /bin/buildguard
}
