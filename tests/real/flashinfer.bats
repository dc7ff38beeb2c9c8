#!/usr/bin/env bats
# FlashInfer's JIT builds its FP4 CUTLASS GEMM module for sm_120: 17 units of up to 6 GiB.
# Compiling needs no GPU once the architecture is named.

load real

IMPORT='from flashinfer.jit.gemm.core import gen_gemm_sm120_module_cutlass_fp4 as module'
JIT="$IMPORT; module().build()"

use_flashinfer() {
  use_torch
  export OFFLINE=1
  note_versions flashinfer-python torch ninja
  export FLASHINFER_CUDA_ARCH_LIST=12.0f FLASHINFER_WORKSPACE_BASE=$PWD PYTHONWARNINGS=ignore
}

list_products() {
  find .cache -type f \( -name '*.o' -o -name '*.so' \) -printf '%T@ %s %p\n' | sort
}

@test "FlashInfer's JIT is killed unguarded" {
  use_flashinfer
  dies_unguarded 8G python -c "$JIT"
}

@test "FlashInfer's JIT passes guarded, and switching the guard rebuilds nothing" {
  use_flashinfer
  passes_guarded 8G python -c "$JIT"
  assert_equal "$(compiled '[.]cu$')" "$(find .cache -name '*.cuda.o' | wc -l)"
  local built
  built=$(list_products)
  assert_contains "$built" fp4_gemm_cutlass_sm120.so

  measure "again, unguarded" 8G python -c "$JIT"
  assert_equal "$status" 0
  measure "again, guarded" 8G buildguard python -c "$JIT"
  assert_equal "$status" 0
  measure "again, preloaded" 8G env LD_PRELOAD="$SHIM_LINK" python -c "$JIT"
  assert_equal "$status" 0
  assert_equal "$(list_products)" "$built"
}

# device_code OBJECT: nvcc puts the names of its temporary files into the rest of an object.
device_code() {
  objcopy -O binary --only-section=.nv_fatbin "$1" /dev/stdout | sha256sum
}

@test "one of its units, which needs over 6 GiB, is spilled under 4 GiB" {
  use_flashinfer
  need spill
  local file unit plain_code
  file=$(python -c "$IMPORT; spec = module(); spec.write_ninja(); print(spec.ninja_path)")
  unit=$(ninja -f "$file" -t targets all | grep -om 1 '^.*bfloat16_128_128_128[.]cuda[.]o')
  # So that the names of internal symbols are the same each time.
  export NVCC_APPEND_FLAGS=-frandom-seed=1
  BUILDGUARD_STATE_DIR=$PWD/plain JOURNAL=$PWD/plain/journal.jsonl \
    passes_guarded 8G ninja -f "$file" "$unit"
  plain_code=$(device_code "$unit")
  mv "$unit" plain.o
  passes_guarded 4G ninja -f "$file" "$unit"
  assert_equal "$(restart_reasons) $(device_code "$unit")" "spill $plain_code"
}
