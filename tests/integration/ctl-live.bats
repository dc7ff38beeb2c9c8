#!/usr/bin/env bats
# watch, metrics and report beside real gated jobs.

load helpers
load ctl

now() {
  buildguardctl watch --json --count 1 --interval 0.01
}

now_shows() {
  [ "$(now | jq "$1")" = true ]
}

# Under a cap of 100 MiB and with a forecast of 60, one job runs and one waits.
start_two_jobs() {
  install_stand_in ./nvcc
  FIRST=$'a/long/way/down/to/a/file/whose/name/is/\033[7m\xff宽宽宽first.cu'
  mkdir -p "${FIRST%/*}"
  # shellcheck disable=SC2046
  write_curve "$FIRST" 100 $(yes 55 | head -n 600)
  write_curve second.cu 10 1
  # A source of a very different size would be forecast mostly by the prior, and might just fit.
  printf '%*s' "$(wc -c <"$FIRST")" '' >>second.cu
  local gate=(env BUILDGUARD_BUILD_ID=live buildguard --memory 100M --job-memory 90M ./nvcc -c)
  background "${gate[@]}" "$FIRST" -o first.o
  FIRST_PID=$!
  # A job that has only just begun is expected to end soon, and the next might not wait for it.
  poll_until now_shows ".jobs[0] | .memory_bytes > 50 * $MIB and .age_ms > 800"
  background "${gate[@]}" second.cu -o second.o
  SECOND_PID=$!
  poll_until now_shows '.jobs[1].wait_reason != null'
}

# watch_screen COLUMNS ROWS: the last frame, with its colours.
watch_screen() {
  on_terminal "stty cols $1 rows $2; buildguardctl watch --count 1 --interval 0.01" |
    tr -d '\r' | sed -z 's/.*\x1b\[H//; s/\x1b\[2K//g; s/\x1b\[J//'
}

@test "watch and metrics show who runs, who waits and why" {
  start_two_jobs
  assert_json "$(now)" "(.jobs | map([.state, .compiler, .wait_reason]))
      == [[\"running\", \"nvcc\", null], [\"waiting\", \"nvcc\", \"cap\"]]
    and .jobs[0].age_ms > .jobs[1].age_ms and .jobs[1].forecast_peak_bytes > 40 * $MIB
    and .memory.limit_bytes == 100 * $MIB and .memory.used_bytes > 50 * $MIB"
  run -0 buildguardctl watch --count 2 --interval 0.01
  assert_equal "$(grep -c '^CPU .* RAM .* / 100 MiB .* 1 running, 1 waiting$' <<<"$output")" 2
  assert_contains "$output" "wait: over the memory cap"
  assert_contains "$output" '\x1b[7m\xff宽宽宽first.cu'
  assert_lacks "$output" $'\033'
  run -0 buildguardctl metrics --interval 0.01
  assert_contains "$output" $'\nbuildguard_jobs_running 1\n'
  assert_contains "$output" $'\nbuildguard_jobs_waiting 1\n'
}

@test "watch fits a small terminal, and respects NO_COLOR" {
  need script
  start_two_jobs
  assert_contains "$(watch_screen 120 24)" $'\033[33mwait: over the memory cap'
  export NO_COLOR=1
  for columns in 76 40 9; do
    output=$(watch_screen "$columns" 24)
    assert_lacks "$output" $'\033'
    (($(wc -L <<<"$output") <= columns))
    ((columns < 40)) || assert_contains "$output" "宽first.cu"
  done
  output=$(watch_screen 100 4)
  assert_equal "$(wc -l <<<"$output")" 3
  assert_contains "$output" "and 2 more"
}

@test "report tells a build that runs from one that was killed" {
  start_two_jobs
  assert_json "$(buildguardctl report --json)" '.build.state == "running"'
  kill -KILL "$SECOND_PID" "$FIRST_PID"
  poll_until now_shows '.jobs == []'
  assert_json "$(buildguardctl report --json)" '.build | .state == "killed"
    and (.unfinished[0].file | endswith("\\x1b[7m\\xff宽宽宽first.cu"))'
}

@test "a job under a larger cap does not count against the smaller one" {
  start_two_jobs
  cp "$FIRST" third.cu
  background buildguard --memory 1G --job-memory 90M ./nvcc -c third.cu -o third.o
  poll_until now_shows ".jobs[2].memory_bytes > 50 * $MIB"
  assert_json "$(now)" ".memory | .limit_bytes == 100 * $MIB and .used_bytes < 70 * $MIB"
}

@test "watch and report see a build in a cgroup of its own, and metrics leaves it out" {
  need limited
  install_stand_in ./nvcc
  # shellcheck disable=SC2046
  write_curve a.cu 100 $(yes 5 | head -n 600)
  background limited 200M sh -c 'echo $$ >job.pid; exec buildguard ./nvcc -c a.cu -o a.o'
  local build=$!
  poll_until now_shows ".jobs[0].memory_bytes > 0"
  assert_json "$(buildguardctl report --json)" '.build.state == "running"'
  assert_contains "$(buildguardctl metrics --interval 0.01)" $'\nbuildguard_jobs_running 0\n'
  kill "$(<job.pid)"
  poll_until is_gone "$build"
}

@test "report reads the journal of a real build" {
  need shim
  echo 'int x;' >good.c
  echo 'int x' >bad.c
  run -1 buildguard sh -c 'cc -c good.c && cc -c bad.c'
  assert_json "$(buildguardctl report --json)" ".build | .jobs == 2 and .dir == \"$PWD\"
    and .wait_ms == 0 and (.failed | map([.file, .status])) == [[\"bad.c\", 1]]"
}
