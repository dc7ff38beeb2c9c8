#!/usr/bin/env bats
# Triton compiles a kernel for three generations of GPU, which needs no GPU.

load real

write_kernel() {
  cat >kernels.py <<'PYTHON'
import hashlib

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def twice(x, BLOCK: tl.constexpr):
    at = x + tl.arange(0, BLOCK)
    tl.store(at, tl.load(at) * 2)


for architecture in 80, 90, 120:
    source = triton.compiler.ASTSource(twice, {"x": "*fp32", "BLOCK": "constexpr"}, {"BLOCK": 1024})
    kernel = triton.compile(source, target=GPUTarget("cuda", architecture, 32))
    print(hashlib.sha256(kernel.asm["cubin"]).hexdigest())
PYTHON
}

@test "each of Triton's assemblers is a job, named by the kernel's source" {
  use_pypi triton triton
  note_versions triton
  write_kernel
  export TRITON_ALWAYS_COMPILE=1
  local unguarded known
  unguarded=$(python kernels.py)
  assert_equal "$(buildguard python kernels.py)" "$unguarded"
  assert_equal "$(ended "$PWD/kernels.py" '.stage | sub("^ptxas[a-z-]* "; "")' | xargs)" \
    'sm_80 sm_90a sm_120a'
  known=$(history_size)
  buildguard python kernels.py
  assert_equal "$(history_size)" "$known"
}
