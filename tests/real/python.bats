#!/usr/bin/env bats
# Packages from PyPI, installed from source as a user would, build isolation included.

load real

# installs_only_guarded LIMIT COMMAND...: the command installs into ./site.
installs_only_guarded() {
  dies_unguarded "$@"
  passes_guarded "$@"
  note "$(basename -s .dist-info site/*.dist-info | xargs)"
  export PYTHONPATH=$PWD/site
}

PIP=(pip install --no-cache-dir --no-compile --no-deps --target site)

@test "scikit-build-core: Levenshtein" {
  use_pypi installers uv numpy rapidfuzz
  installs_only_guarded 500M "${PIP[@]}" --no-binary levenshtein levenshtein
  python -c 'import Levenshtein
assert Levenshtein.median(["spam", "spim", "spam"]) == "spam"'
}

@test "meson-python: contourpy" {
  use_pypi installers uv numpy rapidfuzz
  installs_only_guarded 900M "${PIP[@]}" --no-binary contourpy contourpy
  python -c 'import contourpy
assert len(contourpy.contour_generator(z=[[0, 0], [1, 1]]).lines(0.5)) == 1'
}

@test "uv: kiwisolver, greenlet and ujson at once" {
  use_pypi installers uv numpy rapidfuzz
  note_versions uv
  UV_CONCURRENT_BUILDS=3 installs_only_guarded 450M uv pip install --no-cache --target site \
    --python "$(type -P python)" --no-binary kiwisolver,greenlet,ujson kiwisolver greenlet ujson
  python -c 'import greenlet, kiwisolver, ujson
assert ujson.loads("[1]") == [1] and greenlet.greenlet(kiwisolver.Variable).switch().value() == 0'
}

# The sources are trivial: what takes the memory is torch's own header.
@test "torch.utils.cpp_extension" {
  use_torch
  note_versions torch
  echo '#include <torch/extension.h>
torch::Tensor twice(torch::Tensor x) { return 2 * x; }' >twice.cpp
  echo '#include <torch/extension.h>
torch::Tensor twice(torch::Tensor x);
PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("twice", twice); }' >module.cpp
  local jit='import torch, torch.utils.cpp_extension as extension
assert extension.load("twice", ["twice.cpp", "module.cpp"]).twice(torch.ones(1)) == 2'
  dies_unguarded 2300M python -c "$jit"
  passes_guarded 2300M python -c "$jit"
  assert_equal "$(compiled '[.]cpp$')" 2
}
