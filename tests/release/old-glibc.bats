#!/usr/bin/env bats
# pip itself, and Python, as a user without root in a system that has nothing newer than glibc 2.17.

load ../integration/helpers
load as-nobody

@test "on glibc 2.17, pip picks the manylinux wheel, whose module guards and spills" {
  need namespaces micromamba
  HOME=$USER_HOME "$BATS_TEST_DIRNAME/make-root" "$PWD/root" x86_64 glibc-2.17
  HOME=$USER_HOME CONDA_OVERRIDE_GLIBC=2.17 micromamba create --quiet --yes --always-copy \
    --prefix "$PWD/root/opt/python" --override-channels --channel conda-forge python=3.11 pip
  cp -R "$DIST" root/dist
  mknod -m 666 root/dev/null c 1 3
  run -0 as_nobody python -c 'import os; print(os.confstr("CS_GNU_LIBC_VERSION"), os.getuid())'
  assert_equal "$output" "glibc 2.17 65534"

  as_nobody python -m venv venv
  run -0 as_nobody pip install --no-index --find-links /dist buildguard-bin
  assert_contains "$output" manylinux2014_x86_64
  run -0 as_nobody sh -c 'echo >a.c; python -c "import buildguard, subprocess
buildguard.install(\"--memory=120M\")
subprocess.run(\"g++ -c a.c -o a.o\".split(), check=True)" && cat a.o'
  assert_contains "$output" "its heap was spilled"
  assert_contains "$output" intact
}
