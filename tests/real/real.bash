# What the long runs share. See tests/real/run.

REAL_DIR=${REAL_DIR:?run these through tests/real/run}
export TOOLS_DIR=$REAL_DIR/tools

load ../integration/helpers
load ../integration/tools

setup() {
  common_setup
  need limited shim namespaces
}

# note TEXT...: shown as the run goes, and kept in REAL_DIR/results.
note() {
  echo "# $*" >&3
  echo "$BATS_TEST_DESCRIPTION: $*" >>"$REAL_DIR/results"
}

# note_versions PACKAGE...
note_versions() {
  local names="$*"
  note "$(pip freeze --all | grep -iE "^(${names// /|})==" | xargs)"
}

# measure LABEL LIMIT COMMAND...: as `run`, under the limit. With OFFLINE set there is no network,
# so that a build can fetch nothing that is not in the record.
measure() {
  local label=$1 limit=$2 report=$BATS_TEST_TMPDIR/report
  shift 2
  run ${OFFLINE:+unshare --net} limited --report "$report" "$limit" "$@"
  note "$label under $limit: $(cut -d ' ' -f 2- "$report")"
}

note_journal() {
  note "$(journal 'map(select(.event == "end")) as $jobs | map(select(.event == "restart")) as $cut
    | "jobs=\($jobs | length) restarts=\($cut | length)"
    + " largest_mib=\($jobs | map(.peak_bytes // 0) | max / 1048576 | floor)"
    + " kept_s=\($jobs | map(.run_ms) | add / 1000 | round)"
    + " lost_s=\($cut | map(.run_ms) + [0] | add / 1000 | round)"')"
}

# dies_unguarded LIMIT COMMAND...
dies_unguarded() {
  measure unguarded "$@"
  # shellcheck disable=SC2154 # set by run
  [ "$status" != 0 ] || fail "it passed unguarded, so the limit proves nothing"
  assert_kills "$(<"$BATS_TEST_TMPDIR/report")"
  rm -rf "$HOME/.cache" # meson and torch use ccache if they find it
}

# passes_guarded LIMIT COMMAND...
passes_guarded() {
  measure guarded "$1" buildguard "${@:2}"
  note_journal
  assert_equal "$status" 0
  assert_no_kills "$(<"$BATS_TEST_TMPDIR/report")"
}

# One environment for everything that needs torch, which is several gigabytes.
use_torch() {
  need nvcc
  use_pypi torch flashinfer-python cmake setuptools-rust setuptools-scm wheel
}
