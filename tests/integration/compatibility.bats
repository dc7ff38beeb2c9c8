#!/usr/bin/env bats
# What version 1 offered and stored must keep working. tests/samples/README describes the samples.

load helpers
load ctl

SAMPLE=$SOURCE_DIR/tests/samples/v1

setup() {
  common_setup
  make_container root
  make_card root card0 0x1002 product_name=Radeon gpu_busy_percent=4 \
    mem_info_{vram,gtt}_total=$((8 * GIB)) mem_info_{vram,gtt}_used="$GIB"
  install -D -m 600 "$SAMPLE/journal.jsonl" "$JOURNAL"
}

# assert_still SAMPLE_FILE: every line of the sample is among those on stdin.
assert_still() {
  LC_ALL=C sort -u >present
  [ -z "${RECORD_TO:-}" ] || cp present "$RECORD_TO/$1"
  [ -s "$SAMPLE/$1" ] || fail "no sample $1" || return
  assert_equal "$(LC_ALL=C comm -13 present "$SAMPLE/$1")" ""
}

# members LABEL: the path and type of each member in the JSON on stdin, unless it is null.
members() {
  jq -r --arg name "$1" 'paths(. != null) as $path
    | "\($name) \($path | map(strings // "[]") | join(".")) \(getpath($path) | type)"'
}

@test "every flag works, and so does each abbreviation of it" {
  local program flag rest shortest full length expected
  export POOL_SIZE=7
  while read -r program flag rest; do
    read -ra rest <<<"$rest"
    shortest=${flag%|*} full=${flag/|/}
    expected=$("$program" "$full" "${rest[@]}" 2>&1) || fail "$full: $expected"
    for ((length = ${#shortest}; length < ${#full}; length++)); do
      assert_equal "$("$program" "${full:0:length}" "${rest[@]}" 2>&1)" "$expected"
    done
  done <"$SAMPLE/flags"
  assert_equal "$(buildguard -h; buildguardctl -h)" "$(buildguard --help; buildguardctl --help)"
}

@test "every variable is obeyed" {
  local name
  for name in BUILDGUARD_{JOB_MEMORY,MEMORY,RESERVE,MAX_JOBS,CPUS,NVCC_THREADS,CONFINE} \
    BUILDGUARD_{PRELOAD,POOLS,SECCOMP,QUIET,VERBOSE,DISABLE}; do
    run -125 env "$name=nonsense" buildguard true
    assert_contains "$output" "$name"
  done
  assert_json "$(BUILDGUARD_SYSROOT=root BUILDGUARD_PRELOAD=0 BUILDGUARD_JOB_MEMORY=1G \
    BUILDGUARD_CPUS=8 BUILDGUARD_MAX_JOBS=2 BUILDGUARD_NVCC_THREADS=1 BUILDGUARD_POOLS=1 \
    buildguard --explain --json)" '.cpus == 8 and (.gate | not)
    and (.env | [.MAX_JOBS, .NVCC_THREADS, .TOKENIZER_THREAD_POOL_SIZE]) == ["2", "1", "16"]'
  BUILDGUARD_DISABLE=1 run -1 buildguard printenv MAX_JOBS
  assert_equal "$(TOKENIZER_THREAD_POOL_SIZE=7 buildguardctl threads)" 7
  touch a.c
  BUILDGUARD_COMPILER=tool buildguard "$SAMPLE/tool" -c a.c -o a.o
  assert_equal "$(ended a.c .compiler)" tool
  [ -n "$(ls -A "$BUILDGUARD_RUNTIME_DIR")" ]
}

# watch_shows FILTER: of any job. What it saw is left in the file `watched`.
watch_shows() {
  buildguardctl watch --json --count 1 --interval 0.01 >watched
  [ "$(jq ".jobs | any($1)" watched)" = true ]
}

# The second waits behind the first, which is larger than the cap.
run_and_queue_jobs() {
  install_stand_in gcc
  # shellcheck disable=SC2046 # a list of numbers
  write_curve a.c 100 $(yes 40 | head -n 600)
  background buildguard --memory 32M ./gcc -c a.c -o a.o
  poll_until watch_shows ".memory_bytes > 32 * $MIB"
  background buildguard --memory 32M ./gcc -c a.c -o b.o
  poll_until watch_shows '.wait_reason != null'
}

@test "every JSON member is there, with its type" {
  {
    buildguard --sysroot root --pools --explain --json ninja |
      jq '.env |= with_entries(select(.key | test("^BUILDGUARD_|^LD_") | not))' | members explain
    buildguardctl --sysroot root --json info | members info
    buildguardctl --sysroot root --json threads | members threads
    buildguardctl --sysroot root --json --quiet batch --seq-len 1 | members batch
    buildguardctl --sysroot root --json metrics --interval 0.001 | members metrics
    buildguardctl --sysroot root --json watch --interval 0.001 --count 1 | members watch
  } >found
  run_and_queue_jobs
  jq '{jobs, restarts, kernel_kills, cpu_percent}' watched | members watch >>found
  assert_still members <found
}

@test "every metric is there, with its type and labels" {
  run_and_queue_jobs
  { buildguardctl metrics --interval 0.001 --sysroot root && buildguardctl metrics --interval 0.05; } |
    sed -E '/^# HELP/d; /^#/!s/="[^"]*"| [^ ]*$//g' | assert_still metrics
}

@test "the Python module's functions take and return what they did" {
  need python3
  mkdir -p site/buildguard.libs
  cp -r "$SOURCE_DIR/packaging/python/buildguard" site
  chmod -R u+w site
  ln -s "$BUILD_DIR/bin" site/buildguard.libs
  PYTHONPATH=site python3 -B - <<'PYTHON'
import os
from buildguard import Memory, Plan, install, plan
planned = plan("--cpus=3", "ninja")
assert planned["cpus"] == 3 and planned["command"][0] == "ninja" and "MAX_JOBS" not in os.environ
assert install("--max-jobs=1")["MAX_JOBS"] == os.environ["MAX_JOBS"] == "1"
assert {"limit_bytes", "headroom_bytes", "source"} <= set(Memory.__annotations__)
assert {"version", "cpus", "jobs", "gate", "memory", "env", "unset", "command"} <= set(Plan.__annotations__)
try:
    plan("--cpus=none")
except ValueError:
    pass
else:
    raise SystemExit("a bad option was accepted")
PYTHON
}

@test "the journal gives the reports that it gave" {
  local id
  for id in $(jq -r .build "$JOURNAL" | uniq); do
    buildguardctl report --json --reserve 5% --build "$id"
  done | cat - <(buildguardctl report --json --reserve 5% --list) | jq -c --slurp . |
    jq -c 'tostream | select(length == 2)' | assert_still reports
}

# keys_of COMMAND...: those under which history stores it.
keys_of() {
  rm -rf learned
  buildguard --state-dir learned --compiler "$1" "tools/$1" "${@:2}"
  buildguardctl history --state-dir learned --export - | jq -r '.job // .family // empty'
}

@test "history knows typical compiles and links by the keys that it did" {
  local file command
  for file in a.c src/b.cpp c.f90 d.cu src/e.rs one.o two.o; do
    write_lines "$file" "$file"
  done
  write_lines flags.rsp '-O1 -I"a b" -DNAME=\"x\"'
  while read -ra command; do
    install -D "$SAMPLE/tool" "tools/${command[0]}"
    echo "$(keys_of "${command[@]}" </dev/null | sort | xargs) ${command[*]}"
  done <"$SAMPLE/commands" | assert_still keys
}
