#!/usr/bin/env bats
# Python's build backends, installers and a JIT, each running more compilers than its limit holds.

load helpers
load tools

setup() {
  common_setup
  need limited shim gcc
  use_pypi backends scikit-build-core meson-python 'setuptools>=75' uv apache-tvm-ffi \
    'ninja>=1.13'
}

# write_project DIR BACKEND
write_project() {
  write_units "$1"
  cat >"$1/pyproject.toml" <<TOML
[build-system]
requires = []
build-backend = "$2"
[project]
name = "$1"
version = "1"
TOML
}

INSTALL=(pip install --no-index --no-build-isolation --no-cache-dir --target site)

@test "pip and scikit-build-core" {
  need cmake
  write_project units scikit_build_core.build
  cat >units/CMakeLists.txt <<'CMAKE'
cmake_minimum_required(VERSION 3.15)
project(units C)
add_library(units MODULE a.c b.c c.c)
install(TARGETS units DESTINATION .)
CMAKE
  CMAKE_BUILD_PARALLEL_LEVEL=3 assert_rescued 150M "${INSTALL[@]}" ./units
  assert_units site/libunits.so
}

@test "pip and meson-python" {
  write_project units mesonpy
  cat >units/meson.build <<'MESON'
project('units', 'c')
python = import('python').find_installation(pure: false)
shared_module('units', 'a.c', 'b.c', 'c.c', install: true, install_dir: python.get_install_dir())
MESON
  assert_rescued 150M "${INSTALL[@]}" --config-settings compile-args=-j3 ./units
  assert_units site/libunits.so
}

@test "uv builds three packages at once, and one ledger holds them all" {
  local name
  for name in a b c; do
    write_project "$name" setuptools.build_meta
    cat >>"$name/pyproject.toml" <<TOML
[tool.setuptools]
ext-modules = [{name = "$name", sources = ["$name.c"]}]
TOML
  done
  UV_CONCURRENT_BUILDS=3 assert_rescued 190M uv pip install --offline --no-build-isolation \
    --no-cache --python "$(type -P python)" --target site ./a ./b ./c
  assert_equal "$(find site -name '*.so' | wc -l)" 3
}

# The JIT of tvm-ffi works as FlashInfer's and torch's do: it writes a ninja file and runs ninja.
@test "a JIT, which rebuilds nothing when the guard is switched" {
  write_units .
  local jit='import tvm_ffi.cpp
tvm_ffi.cpp.build("units", sources=["a.c", "b.c", "c.c"], build_directory="jit")' built
  MAX_JOBS=3 assert_rescued 120M python -c "$jit"
  assert_units jit/units.so
  built=$(stat -c %y jit/*.*o)
  python -c "$jit"
  LD_PRELOAD=$SHIM_LINK python -c "$jit"
  assert_equal "$(stat -c %y jit/*.*o)" "$built"
}
