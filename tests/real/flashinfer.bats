#!/usr/bin/env bats
# FlashInfer's JIT builds its FP4 CUTLASS GEMM module for sm_120: 17 units of up to 6 GiB.
# Compiling needs no GPU once the architecture is named.

load real

JIT='from flashinfer.jit.gemm.core import gen_gemm_sm120_module_cutlass_fp4 as module
module().build()'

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
