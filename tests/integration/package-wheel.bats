#!/usr/bin/env bats
# The wheel and the Python module, built once from a git URL and installed outside the source.

load helpers
load package-helpers

# The user's own pip.conf says where hatchling comes from.
pip() {
  HOME=$USER_HOME "$VENV/bin/pip" --disable-pip-version-check --no-cache-dir "$@"
}

setup_file() {
  common_setup
  need python3 git || return 0
  export VENV=$BATS_FILE_TMPDIR/venv REPOSITORY=$BATS_FILE_TMPDIR/repository WHEEL
  python3 -m venv "$VENV" || lacking "needs Python's venv module" || return 0
  pip download --quiet --retries 1 --no-deps hatchling ||
    lacking "needs a Python package index" || return 0
  # The working tree, not its last commit.
  top=$SOURCE_DIR sh -ec '. "$top/packaging/common.sh"; copy_source "$1"' - "$REPOSITORY"
  git -C "$REPOSITORY" init --quiet
  git -C "$REPOSITORY" add .
  git -C "$REPOSITORY" -c user.name=test -c user.email=test@localhost commit --quiet -m test
  pip wheel --quiet --wheel-dir "$BATS_FILE_TMPDIR" "git+file://$REPOSITORY"
  WHEEL=$(echo "$BATS_FILE_TMPDIR"/*.whl)
  pip install --quiet --no-index "$WHEEL"
}

setup() {
  common_setup
  PATH=$VENV/bin:$PATH
}

@test "the wheel is buildguard-bin, for any Python on this platform" {
  assert_equal "${WHEEL##*/}" "buildguard_bin-$(built_version)-py3-none-linux_$(uname -m).whl"
}

@test "its programs need no library but libc" {
  assert_equal "$(needed_libraries "$VENV/bin/buildguard")" libc.so.6
  assert_equal "$(needed_libraries "$VENV/bin/buildguardctl")" libc.so.6
  assert_equal "$(needed_libraries "$VENV/lib/buildguard/libbuildguard-preload.so")" ""
  assert_json "$("$VENV/bin/buildguardctl" info --json)" '.version >= 1'
}

@test "its wrapper gates a compiler, through a link that it makes itself" {
  assert_gated "$VENV/bin/buildguard" env
  output=$("$VENV/bin/buildguard" --explain --json | jq -r .env.LD_PRELOAD)
  assert_equal "$output" "$(realpath "$VENV")/lib/buildguard/libbuildguard-libasan.so"
  [ -L "$output" ]
}

@test "it has the modes whose libraries the system has" {
  assert_gated "$VENV/bin/buildguard" --no-preload --seccomp env
  rm "$VENV/lib/buildguard/buildguard-confine"
  run -125 "$VENV/bin/buildguard" --confine 1G true
  assert_contains "$output" "from source with libcgroup"
}

@test "plan() returns the explanation, as its types describe it, and changes nothing" {
  python - <<'PYTHON'
import os, buildguard
before = dict(os.environ)
plan = buildguard.plan("--no-preload", "--cpus=8", "--memory", "96M", "--job-memory=32M", "ninja")
assert (plan["jobs"], plan["command"]) == (3, ["ninja", "-j3"]), plan
assert plan["memory"]["limit_bytes"] == 96 << 20, plan
assert plan.keys() == buildguard.Plan.__annotations__.keys(), plan
assert plan["memory"].keys() == buildguard.Memory.__annotations__.keys(), plan
assert os.environ == before
assert os.path.exists(os.path.join(buildguard.__path__[0], "py.typed"))
PYTHON
}

@test "install() sets, returns and withdraws variables, and leaves the user's own" {
  NVCC_THREADS=1 python - <<'PYTHON'
import os, buildguard
strict = buildguard.install("--no-preload", "--max-jobs=1")
assert strict["MAX_JOBS"] == strict["CARGO_BUILD_JOBS"] == "1", strict
assert strict.items() <= os.environ.items() and "NVCC_THREADS" not in strict, strict
os.environ["BUILDGUARD_PRELOAD"] = "1"
gated = buildguard.install()
assert "CARGO_BUILD_JOBS" not in os.environ
assert buildguard.install()["LD_PRELOAD"] == gated["LD_PRELOAD"] == os.environ["LD_PRELOAD"]
PYTHON
}

INSTALL_THEN_RUN='import buildguard, subprocess, sys
buildguard.install()
subprocess.run(sys.argv[1:], check=True)'

@test "after install(), compilers are gated, with no buildguard on PATH" {
  assert_gated env PATH=/nonexistent "$VENV/bin/python" -c "$INSTALL_THEN_RUN"
}

@test "the module also works from pip install --target, in a path with a blank" {
  pip install --quiet --no-index --target "$PWD/my packages" "$WHEEL"
  assert_gated env PYTHONPATH="$PWD/my packages" python -S -c "$INSTALL_THEN_RUN"
}

@test "a bad setting raises ValueError with the program's message" {
  BUILDGUARD_JOB_MEMORY=lots run -1 python -c 'import buildguard; buildguard.install()'
  assert_contains "$output" "ValueError: buildguard: BUILDGUARD_JOB_MEMORY: 'lots'"
}

@test "a missing build tool is named, with the packages to install" {
  hide_program automake
  run -1 "$REPOSITORY/packaging/stage" "$PWD/tree" json
  assert_contains "$output" "cannot build buildguard without: automake"
  assert_contains "$output" "apt-get install gcc"
}

@test "no document says to install the name that is another project's" {
  run -1 grep -rE '(pipx?3?|uv (tool|add)|uvx)( install| run)?( -[^ ]+)* buildguard([^-_/a-z]|$)' \
    "$REPOSITORY"/README* "$REPOSITORY"/{docs,man,examples,packaging}
}

@test "once uninstalled, the module no longer imports" {
  python3 -m venv --without-pip other
  pip --python other/bin/python install --quiet --no-index "$WHEEL"
  other/bin/python -c 'import buildguard; buildguard.install()'
  pip --python other/bin/python uninstall --quiet --yes buildguard-bin
  run -1 other/bin/python -c 'import buildguard'
  assert_contains "$output" ModuleNotFoundError
}
