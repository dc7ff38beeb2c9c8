#!/usr/bin/env bats
# The jobs done and the time left, in progress, watch and buildguard --progress.
# shellcheck disable=SC2016 # the inner shells expand them

load helpers
load ctl

# Four compiles of 100 s, two at a time, and then a link of 400 s.
record_earlier_build() {
  record_end "$1" a.c 100 0 100 10
  record_end "$1" b.c 100 0 100 10
  record_end "$1" c.c 200 0 100 10
  record_end "$1" d.c 200 0 100 10
  record_end "$1" program 600 0 400 10 "${@:2}"
}

# ago SECONDS: that moment on the clock of `record`.
ago() {
  echo $((EPOCHSECONDS - $1 - 1800000000))
}

# progress_after SECONDS: of a build in another place, whose compiles have all just ended.
progress_after() {
  local file
  for file in a b c d; do record_end "now$1" "/moved/$file.c" "$(ago 0)" 0 "$1" 10; done
  buildguardctl progress --build "now$1" --count 1 --interval 0.001
  sed -i "/now$1/d" "$JOURNAL"
}

@test "the time left allows for a long last job, and for the present pace" {
  record_earlier_build earlier
  record_end other a.c 700 0 1 10
  assert_contains "$(progress_after 200)" "4 of 5 jobs done, about 6 min "
  assert_contains "$(progress_after 400)" "4 of 5 jobs done, about 11 min "
}

@test "a build that failed, or that had other files, gives no total" {
  record_earlier_build broken failed 1
  record_end other a.c 700 0 1 10
  assert_equal "$(progress_after 200)" "buildguard: 4 jobs done; 0 running, 0 waiting"
}

@test "--progress and watch follow a build that has run before" {
  need shim
  install_stand_in gcc
  write_curve a.c 1 1
  write_curve b.c 1 1
  write_lines build './gcc -c a.c -o a.o; ./gcc -c b.c -o b.o || :'
  buildguard sh build
  # shellcheck disable=SC2046 # a list of numbers
  write_curve b.c 100 $(yes 1 | head -n 600)
  BUILDGUARD_PROGRESS_INTERVAL=1 background setsid buildguard --progress sh build >out 2>log
  poll_until grep -q '^buildguard: 1 of 2 jobs done, .*; 1 running, 0 waiting$' log
  run -0 buildguardctl watch --count 1 --interval 0.001
  assert_contains "${lines[1]}" "1 of 2 jobs done"
  assert_json "$(buildguardctl watch --json --count 1 --interval 0.001)" '.progress.jobs_total == 2'
  kill -- -$!
  wait $! || true
  run -1 pgrep --session $! buildguardctl
  [ ! -s out ]
}
