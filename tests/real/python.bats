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
  installs_only_guarded 400M "${PIP[@]}" --no-binary levenshtein levenshtein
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

@test "torch.utils.cpp_extension: chamferdist" {
  use_torch
  note_versions torch
  installs_only_guarded 2800M "${PIP[@]}" --no-build-isolation --no-binary chamferdist chamferdist
  python -c 'import torch, chamferdist
assert chamferdist.ChamferDistance()(torch.zeros(1, 1, 3), torch.ones(1, 1, 3)) == 3'
}
