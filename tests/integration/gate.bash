# What the gate's tests share: `load helpers`, then `load gate`.
#
# Most jobs are played by tests/lab/puppet-cc, installed as $GCC. The situations below do not
# depend on timing or on how the policy is tuned: each leaves the gate only one right move.

setup() {
  gate_setup
}

teardown() {
  gate_teardown
}

gate_setup() {
  common_setup
  PATH=$BUILD_DIR/tests/lab:$PATH
  export TOOLS=$PWD/tools TMPDIR=$PWD/tmp
  export GCC=$TOOLS/gcc
  # So that only memory holds jobs back, and a job is thought small until it shows otherwise.
  export BUILDGUARD_CPUS=64 BUILDGUARD_JOB_MEMORY=32M
  mkdir "$TMPDIR"
  install_puppet gcc
}

# For tests of real limits with default settings, in place of gate_setup.
default_settings_setup() {
  gate_setup
  unset BUILDGUARD_CPUS BUILDGUARD_JOB_MEMORY
  need limited shim
}

# A failed test may leave jobs behind, which are known by the test's own directory in their names.
gate_teardown() {
  job_pids | xargs -r kill -KILL 2>/dev/null
  common_teardown
  [ -n "${BATS_TEST_COMPLETED:-}" ] || tail -n 20 "$JOURNAL" 2>/dev/null || true
}

install_puppet() {
  install -D "$BUILD_DIR/tests/lab/puppet-cc" "$TOOLS/$1"
}

# script FILE STEP...: a source file for the puppet.
script() {
  write_lines "$@"
}

## Running jobs

# start_job NAME [FLAG]...: compiles NAME.c in the background, with the supervisor's PID in $!.
start_job() {
  background buildguard "$GCC" "${@:2}" -c "$1.c" -o "$1.o" >"$1.out" 2>"$1.err"
}

# start_group COMMAND...: in a process group of its own, as a shell at a terminal would.
start_group() {
  set -m
  background env --default-signal=TSTP,HUP "$@"
  set +m
}

# finish PID [STATUS]: waits for a background program, which must end with STATUS, by default 0.
finish() {
  local status=0
  poll_until is_gone "$1" || return
  wait "$1" || status=$?
  assert_equal "status $status" "status ${2:-0}"
}

# start_elder MIB: an older job that holds MIB of a budget of 48 MiB until end_elder.
start_elder() {
  export BUILDGUARD_MEMORY=48M
  rm -f elder.*
  script elder.c "hold $1" 'touch elder.ready' 'await elder.release' 'write elder'
  start_job elder -DELDER
  ELDER=$!
  poll_until test -e elder.ready
  poll_until has_job running elder.c
}

end_elder() {
  touch elder.release
  finish "$ELDER"
  touch elder.done
}

# leave_little_room: a later job starts, and is evicted if it grows past 48 MiB.
leave_little_room() {
  start_elder 2
}

# leave_no_room: a later job waits.
leave_no_room() {
  start_elder 56
  poll_until has_job running elder.c 56
}

# For a puppet's script: it takes more than is left, and cannot end before the elder does.
# shellcheck disable=SC2034
OUTGROW=('hold 56' 'await elder.done')

# evict_once COMMAND...: runs it through an eviction, with `while_evicted` called in between.
evict_once() {
  leave_little_room
  background "$@" >said 2>&1
  local job=$!
  await_eviction
  while_evicted
  end_elder
  finish "$job"
}

while_evicted() {
  :
}

# For the script of a.c: it takes more than is left, and ends when is_never_evicted has seen enough.
# shellcheck disable=SC2034
STAY=('hold 56' 'await a.release')

# is_never_evicted COMMAND...: it compiles a.c once, and the older job is evicted in its place.
is_never_evicted() {
  leave_little_room
  background "$@" >a.out 2>a.err
  local job=$!
  poll_until has_job waiting elder.c
  touch a.release
  finish "$job"
  end_elder
  assert_equal "$(attempts a.c)" 1
}

## Looking at the gate

# has_job STATE FILE [HELD_MIB]
has_job() {
  [[ $'\n'$(ledger-jobs) =~ $'\n'"$1 $2 "([0-9]+) ]] && ((BASH_REMATCH[1] >= ${3:-0}))
}

await_eviction() {
  poll_until journal_has '.reason == "evicted"'
}

attempts() {
  if [ -e "$1.attempts" ]; then wc -l <"$1.attempts"; else echo 0; fi
}

# Every supervisor, keeper, driver and stage of this test's puppets.
job_pids() {
  pgrep -f -- "$TOOLS/" || true
}

has_no_jobs() {
  [ -z "$(job_pids)" ]
}

assert_no_temporary_files() {
  assert_equal "$(find "$TMPDIR" -mindepth 1)" ""
}

assert_nothing_left() {
  poll_until has_no_jobs
  assert_equal "$(ledger-jobs)" ""
  assert_no_temporary_files
}

## Real compilers

# write_table FILE NUMBER: a source that takes gcc, clang and nvcc 120 to 300 MiB, in a second.
write_table() {
  cat >"$1" <<SOURCE
#define A(x) x, x, x, x, x, x, x, x
#define B(x) A(x), A(x), A(x), A(x), A(x), A(x), A(x), A(x)
#define C(x) B(x), B(x), B(x), B(x), B(x), B(x), B(x), B(x)
#define D(x) C(x), C(x), C(x), C(x), C(x), C(x), C(x), C(x)
#define E(x) D(x), D(x), D(x), D(x), D(x), D(x), D(x), D(x)
#define F(x) E(x), E(x), E(x), E(x), E(x), E(x), E(x), E(x)
const char table$2[] = {F($2), F($2)};
SOURCE
}

## Real limits

# ramp FILE MIB: a puppet that climbs to MIB at about 100 MiB a second, as g++ does, and stays a while.
ramp() {
  local mib step=${RAMP_STEP_MIB:-2}
  {
    for ((mib = step; mib <= $2; mib += step)); do
      printf '%s\n' "hold $mib" 'work 20'
    done
    printf '%s\n' 'work 300' "write $1"
  } >"$1"
}

# ramps COUNT MIB: as many of them, and a Makefile.
ramps() {
  local i
  for ((i = 1; i <= $1; i++)); do
    ramp "unit$i.c" "$2"
  done
  write_makefile "$GCC"
}

assert_ramps_built() {
  local source
  for source in unit*.c; do
    assert_equal "$(<"${source%.c}.o")" "$source" || return
  done
}
