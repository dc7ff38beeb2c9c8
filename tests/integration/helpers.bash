# What every bats file shares: `load helpers`.
#
# Each test starts in an empty directory, with the built programs and tests/lab first on PATH, a
# clean environment, and a home, a ledger and a history of its own. A file that defines its own
# setup or teardown calls common_setup or common_teardown in it.
#
# Outside `make check`: BUILD_DIR=/path/to/build bats tests/integration/NAME.bats

bats_require_minimum_version 1.7.0

SOURCE_DIR=${SOURCE_DIR:-$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)}
BUILD_DIR=${BUILD_DIR:-$SOURCE_DIR}
export SOURCE_DIR BUILD_DIR
export SHIM=$BUILD_DIR/lib/buildguard/libbuildguard-preload.so
export SHIM_LINK=$BUILD_DIR/lib/buildguard/libbuildguard-libasan.so
export REPLAY_CC=$BUILD_DIR/tests/lab/replay-cc
export VM_CACHE=${VM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/buildguard-lab}
export USER_PATH=${USER_PATH:-$PATH} USER_HOME=${USER_HOME:-$HOME}
export RUSTUP_HOME=${RUSTUP_HOME:-$USER_HOME/.rustup}

setup() {
  common_setup
}

teardown() {
  common_teardown
}

common_setup() {
  unset "${!BUILDGUARD_@}" "${!SLURM_@}" "${!XDG_@}" "${!NVCC_@}" "${!CCACHE_@}" \
    MAX_JOBS CARGO_BUILD_JOBS CMAKE_BUILD_PARALLEL_LEVEL GRPC_PYTHON_BUILD_EXT_COMPILER_JOBS \
    UV_CONCURRENT_BUILDS TOKENIZER_THREAD_POOL_SIZE TORCHINDUCTOR_COMPILE_THREADS \
    OMP_NUM_THREADS MKL_NUM_THREADS OPENBLAS_NUM_THREADS RAYON_NUM_THREADS PYTEST_XDIST_AUTO_NUM_WORKERS \
    MAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES TESTS CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS \
    LD_PRELOAD NO_COLOR
  local scratch=${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}
  export LC_ALL=C.UTF-8 HOME=$scratch/home
  export BUILDGUARD_STATE_DIR=$scratch/state BUILDGUARD_RUNTIME_DIR=$scratch/run
  export JOURNAL=$BUILDGUARD_STATE_DIR/journal.jsonl
  mkdir -p "$HOME" "$BUILDGUARD_RUNTIME_DIR" "$scratch/work"
  cd "$scratch/work" || return
  PATH=$BUILD_DIR/bin:$SOURCE_DIR/tests/lab:$PATH
  # Meson and others use sccache if they find it. A test that wants it looks in USER_PATH.
  hide_program sccache
  BACKGROUND_PIDS=()
  [ ! -e "$BATS_FILE_TMPDIR/lacking" ] || lacking "$(<"$BATS_FILE_TMPDIR/lacking")"
}

common_teardown() {
  local pid
  for pid in "${BACKGROUND_PIDS[@]}"; do
    # Only while it is still ours: the number may have been reused since it was waited for.
    [[ " $(jobs -p | xargs) " == *" $pid "* ]] || continue
    kill -TERM "$pid" && kill -CONT "$pid"
    POLL_SECONDS=5 poll_until is_gone "$pid" || kill -KILL "$pid"
    wait "$pid"
  done 2>/dev/null || true
}

# hide_program NAME: replaces each PATH directory that holds NAME by links to the rest of it.
hide_program() {
  local found directory links
  while found=$(type -P "$1"); do
    directory=${found%/*}
    links=$BATS_FILE_TMPDIR/without-$1${directory//\//-}
    if [ ! -d "$links" ]; then
      mkdir "$links"
      find "$directory/" -mindepth 1 -maxdepth 1 ! -name "$1" -exec ln -st "$links" {} +
    fi
    [[ ":$PATH:" == *":$directory:"* ]] || return 0
    PATH=:$PATH:
    PATH=${PATH//":$directory:"/":$links:"}
    PATH=${PATH:1:-1}
  done
}

## Guards

# lacking REASON: skips the test, except in CI, which has everything and must run everything.
# bats before 1.9 cannot skip from setup_file, so there write `need ... || return 0`: the reason is
# kept, and common_setup skips each test.
lacking() {
  if [ -z "${BATS_TEST_TMPDIR:-}" ]; then
    echo "$1" >"$BATS_FILE_TMPDIR/lacking"
    return 1
  fi
  [ -n "${CI:-}" ] || skip "$1"
  fail "cannot skip in CI: $1"
}

# need WHAT...: each is a program's name, or one of
#   root, shim, spill, limited (real cgroup v1 limits), vm (in-vm), namespaces (unshare as root)
need() {
  local what reason
  for what; do
    case $what in
      root) [ "$EUID" = 0 ] || lacking "needs root" ;;
      shim) [ -e "$SHIM" ] || lacking "built without the shim" ;;
      spill) [ -e "${SHIM%/*}/libbuildguard-spill.so" ] || lacking "built without jemalloc" ;;
      limited) limited 64M true 2>/dev/null || lacking "needs root and cgroup v1" ;;
      vm) reason=$(in-vm --check 2>&1) || lacking "needs a guest ($reason)" ;;
      namespaces) unshare --mount --pid --fork true 2>/dev/null || lacking "cannot unshare" ;;
      *) type -P "$what" >/dev/null || lacking "needs $what" ;;
    esac || return
  done
}

# Whether the programs under test were built with ASan, which inflates their memory.
is_sanitized() {
  grep -q __asan_init "$BUILD_DIR/bin/buildguard"
}

## Assertions. A bare `! command` or a failed `a && b` does not fail a bats test; these do.

fail() {
  echo "$*" >&2
  return 1
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
  [ "$1" = "$2" ] || fail "expected '$2', got '$1'"
}

# assert_contains TEXT PART
assert_contains() {
  [[ $1 == *"$2"* ]] || fail "expected '$2' in: $1"
}

# assert_lacks TEXT PART
assert_lacks() {
  [[ $1 != *"$2"* ]] || fail "did not expect '$2' in: $1"
}

# assert_json JSON FILTER: the jq FILTER must give true.
assert_json() {
  [ "$(jq "$2" <<<"$1")" = true ] || fail "expected $2 of: $1"
}

## Waiting

# poll_until COMMAND...: until it succeeds. The deadline, POLL_SECONDS, only catches hangs.
poll_until() {
  local deadline=$((SECONDS + ${POLL_SECONDS:-60}))
  until "$@"; do
    ((SECONDS <= deadline)) || fail "timed out waiting for: $*" || return
    sleep 0.02
  done
}

# is_gone PID: ended, whether or not anyone has reaped it.
is_gone() {
  ! grep -qs '^State:.[^ZX]' "/proc/$1/status"
}

# background COMMAND...: starts a program, with its PID in $!, that teardown ends if need be.
# bats would wait for whoever holds descriptor 3, and `&` alone leaves INT and QUIT ignored.
background() {
  env --default-signal=INT,QUIT "$@" 3>&- &
  BACKGROUND_PIDS+=("$!")
}

## Files and terminals

# write_lines FILE LINE...: makes the directory too.
write_lines() {
  [[ $1 != */* ]] || mkdir -p "${1%/*}"
  printf '%s\n' "${@:2}" >"$1"
}

# write_makefile COMPILER: builds every .c file in the directory but elder.c, which gate.bash runs.
# shellcheck disable=SC2016 # make expands them
write_makefile() {
  printf '%s\n' 'all: $(patsubst %.c,%.o,$(filter-out elder.c,$(wildcard *.c)))' '%.o: %.c' \
    $'\t@'"$1"' $(CFLAGS) -c $< -o $@' >Makefile
}

# on_terminal SHELL_COMMAND: what it shows on a terminal of 60 columns.
on_terminal() {
  TERM=xterm command script -qec "stty cols 60; $1" /dev/null </dev/null
}

## The journal

# journal FILTER: what jq makes of the list of the lines in $JOURNAL, which need not exist yet.
# It leaves out the lines of a build, and those that only say that a job is queued.
journal() {
  { [ ! -e "$JOURNAL" ] || cat "$JOURNAL"; } | jq -crs "map(select(.job and .event != \"queue\")) | $1"
}

journal_has() {
  [ "$(journal "any($1)" 2>/dev/null)" = true ]
}

# ended FILE FILTER: what jq makes of each `end` line of FILE.
ended() {
  journal ".[] | select(.event == \"end\" and .file == \"$1\") | $2"
}

# compiled FILE_REGEX: how many jobs on such files the gate has seen succeed.
compiled() {
  journal "map(select(.outcome == \"ok\" and (.file // \"\" | test(\"$1\")))) | length"
}

restart_reasons() {
  journal '[.[] | select(.event == "restart").reason] | unique | join(" ")'
}

## Real limits

# assert_kills TEXT, assert_no_kills TEXT: by the report of `limited`, which TEXT must hold.
assert_kills() {
  [[ $1 == *oom_kills=[1-9]* ]] || fail "expected the kernel to kill something: $1"
}

assert_no_kills() {
  [[ $1 == *oom_kills=0* ]] || fail "expected the kernel to kill nothing: $1"
}

# is_killed LIMITED_ARGUMENT...: the command fails, and the kernel has killed something. This is
# the control, without which a roomy limit would pass any test. On a busy machine the jobs' peaks can
# miss each other by chance, so a run that passes is undone and tried again. The command must
# therefore keep its outputs and caches in the working directory.
is_killed() {
  local before
  before=$(mktemp -d "$BATS_TEST_TMPDIR/before.XXXXXX")
  cp -a . "$before"
  for _ in 1 2 3 4; do
    if ! limited --report unguarded.report "$@" >unguarded.said 2>&1; then
      assert_kills "$(cat unguarded.said unguarded.report)"
      return
    fi
    find . -mindepth 1 -delete
    cp -a "$before/." .
  done
  fail "it passed unguarded"
}

# without_closing_line: copies stdin, but for the lines on what the gate did and why a build failed.
without_closing_line() {
  sed -E '/^buildguard: (held back|restarted|spilled) [0-9]+ job|^buildguard: the build failed/d'
}

# passes_unharmed LIMITED_ARGUMENT...: the command passes with no more than the closing line, and the
# kernel kills nothing.
passes_unharmed() {
  limited --report guarded.report "$@" >guarded.said 2>&1 || fail "failed: $(<guarded.said)" || return
  assert_equal "$(without_closing_line <guarded.said)" "" && assert_no_kills "$(<guarded.report)"
}

## The stand-in compiler

# install_stand_in PATH: a copy, since buildguard follows links to a compiler's real name.
install_stand_in() {
  install -D "$REPLAY_CC" "$1"
}

# write_curve FILE STEP_MS MIB...: a source file for the stand-in.
write_curve() {
  local file=$1 step_ms=$2 mib
  shift 2
  {
    echo "$step_ms"
    for mib; do echo $((mib * 1024)); done
  } >"$file"
}

history_size() {
  buildguardctl history --export history.json >/dev/null 2>&1
  wc -l <history.json
}
