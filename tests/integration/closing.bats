#!/usr/bin/env bats
# What is recorded of a build's own command, and the lines with which a build ends.
# shellcheck disable=SC2016 # the inner shells expand them

load helpers

setup() {
  common_setup
  need shim
  install_stand_in gcc
  write_curve a.c 100 20 20 20 20
  cp a.c b.c
  # Under this cap, one of the two jobs must wait for the other.
  export BUILDGUARD_MEMORY=8M BUILDGUARD_SPILL=0
  JOBS='./gcc -c a.c -o a.o & ./gcc -c b.c -o b.o; wait'
}

assert_report() {
  assert_json "$(buildguardctl report --json | jq .build)" "$1"
}

# ends_with_line STATUS COMMAND...: it comes once, and last but for the verdict on a failure.
ends_with_line() {
  rm -rf "$BUILDGUARD_STATE_DIR" "${BUILDGUARD_RUNTIME_DIR:?}"/*
  run "-$1" buildguard "${@:2}"
  if (($1)); then
    assert_equal "${lines[-1]}" "buildguard: the build failed with status $1, but not for lack of memory"
    unset 'lines[-1]'
  fi
  [[ ${lines[-1]} == 'buildguard: held back '*'; see `buildguardctl report'* ]] || fail "$output"
  assert_equal "$(grep -c buildguard: <<<"$output")" $((1 + ($1 > 0)))
}

@test "the closing line comes once and last, however the command exits" {
  need python3
  ends_with_line 3 sh -c "$JOBS; echo last; exit 3"
  assert_report '.status == 3 and .jobs == 2 and .state == "finished"'
  ends_with_line 4 python3 -c "import os; os.system('$JOBS'); print('buffered'); exit(4)"
  ends_with_line 0 timeout 50 sh -c "$JOBS" # which closes stderr as it exits
  ends_with_line 0 env -i bash -c "$JOBS; exec /bin/echo last"
  ends_with_line 0 sh -c "buildguard sh -c '$JOBS'; echo last"
  ends_with_line 0 --no-preload sh -c "${JOBS//.\/gcc/buildguard ./gcc}"
}

@test "the command keeps its process id, and is silent under --quiet or when nothing happened" {
  run -0 sh -c 'echo $$; exec buildguard sh -c "./gcc -c a.c -o a.o; echo \$\$"'
  assert_equal "${lines[*]}" "${lines[0]} ${lines[0]}"
  run -0 buildguard --quiet --state-dir other sh -c "${JOBS//-c/-O1 -c}"
  assert_equal "$output" ""
  assert_json "$(buildguardctl report --json --state-dir other)" '.build.jobs_waited > 0'
}

@test "the line never goes into a file that took stderr's place, nor changes the status" {
  buildguard sh -c "$JOBS; exec 2>data"
  [ ! -s data ]
  assert_report '.jobs_waited > 0'
  run -0 bash -c "buildguard sh -c '${JOBS//-c/-O1 -c}' 2>&1 | true; exit \${PIPESTATUS[0]}"
}

@test "a build with no job is recorded, without its secrets" {
  run -1 buildguard --compiler nocc false https://me:hunter2@example.invalid/ --token hunter2
  assert_report '.jobs == 0 and .status == 1 and .unmatched_compilers == ["nocc"]
    and (.command | startswith("false") and contains("example.invalid"))'
  run -1 grep -r hunter2 "$BUILDGUARD_STATE_DIR"
  cp gcc realcc && ln -s realcc alias
  buildguard --compiler realcc,nocc sh -c './alias -c a.c -o a.o'
  assert_report '.unmatched_compilers == ["nocc"]'
}

@test "short commands neither reach the journal nor hide the last real build" {
  buildguard sh -c './gcc -c a.c -o a.o; :'
  cp "$JOURNAL" before
  local long
  printf -v long '%2000s' x
  for _ in {1..260}; do buildguard true "$long"; done
  cmp before "$JOURNAL"
  (($(cat "$BUILDGUARD_STATE_DIR"/builds* | wc -c) <= 512 * 1024))
  assert_report '.jobs == 1 and .status == 0 and (.command | startswith("sh -c"))'
  assert_equal "$(buildguardctl report --list | wc -l)" 12
}

@test "a launcher's job is no build" {
  buildguard ./gcc -c a.c -o a.o
  assert_report '.jobs == 1 and .command == null'
}

@test "a running build, and then a killed one, is told from a finished one" {
  background buildguard sh -c 'touch started; exec sleep 50'
  poll_until test -e started
  assert_report '.state == "running"'
  kill -KILL $!
  wait $! || true
  assert_report '.state == "killed" and .status == null'
}

@test "a kill outside the gate is said and reported" {
  need limited python3
  run -1 limited 64M buildguard sh -c 'python3 -c "b\"x\" * (200 << 20)" || exit 1'
  assert_contains "$output" "lack of memory: the kernel killed 1 process that buildguard does not manage"
  assert_report '.state == "out-of-memory" and .outside_kills == 1'
}

@test "a program outside the table that is killed is named, with the option that gates it" {
  need limited
  write_lines hog.c '#include <stdlib.h>' 'int main(void) { for (;;) *(char *volatile)malloc(4000) = 1; }'
  cc hog.c -o a-generator-with-a-long-name
  cc -static hog.c -o static-generator
  local name starter
  for name in a-generator-with-a-long-name static-generator; do
    write_lines Makefile "all: ; @./$name"
    for starter in 'make' "timeout 50 sh -c 'exec ./$name'" "bash -c './$name; exit 1'"; do
      run limited --report report 64M buildguard sh -c "timeout -s KILL 0.01 sleep 9; $starter; exit 1"
      assert_contains "${lines[-1]}" "$name was killed, and \`--compiler $name\` would make it wait for memory"
    done
  done
  install_stand_in forks-a-worker
  write_curve large.c 50 100
  run limited --report report 64M buildguard sh -c './forks-a-worker -c large.c -o a.o; exit 1'
  assert_contains "${lines[-1]}" "--compiler forks-a-worker"
}

@test "so is one that holds much memory, but not its parent, its child or a gated one" {
  install_stand_in generator
  write_curve large.c 50 60 60
  write_curve medium.c 50 30 30
  export BUILDGUARD_MEMORY=100M
  run -0 buildguard sh -c 'sh -c "./generator -c large.c -o a.o; :"; :'
  [[ $output =~ "generator took 6"[0-9]" MiB unchecked, and \`--compiler generator\`" ]] || fail "$output"
  run -0 buildguard sh -c './generator -c medium.c -o a.o; ./gcc -c large.c -o a.o; :'
  assert_equal "$output" ""
  run -0 buildguard --compiler generator sh -c './generator -c large.c -o a.o; :'
  assert_equal "$output" ""
  need python3
  run -0 buildguard python3 -c 'import os; held = b"x" * (60 << 20); os.system("env true")'
  assert_equal "$output" ""
}

@test "a long wait points to watch once, and queued jobs are reported" {
  need script
  write_curve a.c 1000 90 90 90 90 90 90 90 90
  write_lines build './gcc -c a.c -o a.o & until grep -qs start "$JOURNAL"; do sleep 0.1; done' \
    '{ ./gcc -c b.c -o b.o & ./gcc -c b.c -o c.o & } 2>/dev/null' \
    'until [ "$(grep -c queue "$JOURNAL")" = 2 ]; do sleep 0.1; done' \
    'buildguardctl report --json >during; wait'
  assert_equal "$(on_terminal 'buildguard sh build' | grep -c 'buildguardctl watch')" 1
  assert_json "$(<during)" '.build | .state == "running" and (.queued | map(.file)) == ["b.c", "b.c"]'
}
