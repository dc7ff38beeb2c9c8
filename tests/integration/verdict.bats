#!/usr/bin/env bats
# Whether memory is blamed for a failed build, in its last line and in its report.
# shellcheck disable=SC2016 # the inner shells expand them

load helpers
load ctl

setup() {
  common_setup
  need shim
  install_stand_in gcc
  write_curve a.c 1 1
  echo 'a syntax error' | tee typo.c >conftest.c
}

# assert_verdict CAUSE PART: of the report.
assert_verdict() {
  local verdict
  verdict=$(buildguardctl report --json | jq .build.verdict)
  assert_equal "$(jq -r .cause <<<"$verdict")" "$1"
  assert_contains "$(jq -r .text <<<"$verdict")" "$2"
}

# assert_last_line CAUSE PART: the build's last line is its report's verdict.
assert_last_line() {
  assert_verdict "$1" "$2"
  assert_contains "$(grep ^buildguard: <<<"$output" | tail -n 1)" \
    "buildguard: $(buildguardctl report --json | jq -r .build.verdict.text)"
}

@test "a compile error is named, and a probe that failed is not" {
  run -2 buildguard sh -c 'cc -c conftest.c; cc -c typo.c; cc -c conftest.c; exit 2'
  assert_last_line error "not for lack of memory: the job for typo.c failed with status 1"
  assert_json "$(buildguardctl report --json)" '.build.failed | map(.file) == ["typo.c"]'
  run -1 buildguard sh -c 'cc -c conftest.c; exit 1'
  assert_last_line error "failed with status 1, but not for lack of memory"
}

@test "a build that passed has no verdict and no failures, and a command with no job says nothing" {
  run -0 buildguard sh -c 'cc -c conftest.c 2>&-; cc -c typo.c 2>&-; ./gcc -c a.c -o a.o; :'
  assert_equal "$output" ""
  assert_json "$(buildguardctl report --json)" '.build
    | .verdict == null and .failed == [] and .harmless_failures == 2'
  assert_lacks "$(buildguardctl report)" ailed
  run -1 buildguard false
  assert_equal "$output" ""
}

@test "memory is not ruled out where Slurm may have killed, here or on another node" {
  write_lines srun '#!/bin/sh' './gcc -c a.c -o a.o' 'exit 137'
  chmod +x srun
  run -137 buildguard ./srun
  assert_verdict unknown "a signal ended the build"
  ulimit -m $((64 << 10))
  SLURM_JOB_ID=1 run -137 buildguard sh srun
  assert_verdict unknown "a signal ended the build"
}

@test "a time limit is not blamed on memory, inside the guard or around it" {
  need limited
  write_curve slow.c 1000 1 1 1 1 1 1 1 1 1
  write_lines build './gcc -c slow.c -o slow.o & until grep -qs start "$JOURNAL"; do sleep 0.05; done' \
    'kill -"$1" "$2"; wait $!'
  run -124 buildguard timeout 50 sh -c 'sh build ALRM $PPID'
  assert_verdict signal "timed out, not for lack of memory"
  local signal
  for signal in TERM KILL; do
    rm -r "$BUILDGUARD_STATE_DIR"
    run limited 200M bash -c "setsid buildguard sh build $signal 0 & wait
      while buildguardctl report | grep -q running; do sleep 0.05; done; buildguardctl report --json >report"
    assert_json "$(<report)" '.build.verdict | .cause == "signal" and (.text | contains("not for lack"))'
  done
}

@test "a job that somebody kills is not said to have run out of memory" {
  need limited
  write_lines killed/gcc '#!/bin/sh' 'kill -KILL $$'
  chmod +x killed/gcc
  run -1 limited 200M buildguard sh -c 'buildguard killed/gcc -c a.c -o a.o || exit 1'
  assert_last_line signal "not for lack of memory: the job for a.c was ended by signal 9"
}

@test "a job that does not fit is named with a size, under the prefix and as a launcher's" {
  need limited
  write_curve big.c 10 200 200
  run -1 limited 64M buildguard sh -c 'cc -c typo.c; ./gcc -c big.c -o big.o || exit 1'
  assert_last_line memory "the build failed because big.c did not fit in memory. Try "
  run ! limited 64M buildguard --task sh -c './gcc -c big.c -o big.o'
  assert_contains "$output" "Try a limit above"
  assert_verdict memory "Try a limit above"
}

@test "a failure near ulimit -v is not declared to be an ordinary error" {
  write_curve big.c 10 50 300
  run -1 buildguard sh -c 'ulimit -v 200000; ./gcc -c big.c -o big.o || exit 1'
  assert_last_line unknown 'Try a `ulimit -v` above 195 MiB'
}

@test "a script that takes in --print-env is one build, and a step that the kernel kills is reported" {
  need limited python3
  run -0 limited 64M bash -c 'eval "$(buildguard --print-env)"; ./gcc -c a.c -o a.o
    rm -r "$BUILDGUARD_RUNTIME_DIR"/* # so that nothing else joins the two jobs
    ./gcc -c a.c -o b.o; buildguardctl report --json >before
    sh -c "python3 -c \"b'\'x\'' * (200 << 20)\" || exit 1"; :'
  assert_json "$(<before)" '.build | .jobs == 2 and .state == "finished" and .verdict == null'
  assert_verdict memory "the kernel killed 1 process that buildguard does not manage. Try a limit above 64 MiB"
}

@test "the prefix is a build of its own after --print-env, unless the build was named" {
  local script='eval "$(buildguard --print-env)"; ./gcc -c a.c -o a.o; buildguard sh -c "cc -c typo.c || exit 1"'
  run -1 bash -c "$script"
  assert_json "$(buildguardctl report --json)" '.build | .jobs == 1 and .status == 1'
  BUILDGUARD_BUILD_ID=named run -1 bash -c "$script"
  assert_contains "${lines[-1]}" "not for lack of memory: the job for typo.c"
  assert_json "$(buildguardctl report --json)" '.build | .id == "named" and .jobs == 2'
}

@test "--report prints the report and then the verdict, also when a signal ends the command" {
  run -143 --separate-stderr buildguard --report sh -c './gcc -c a.c -o a.o; echo data; kill $$'
  assert_equal "$output" data
  assert_contains "$stderr" "Heaviest"
  assert_contains "${stderr_lines[-1]}" "the build was ended by signal 15 (Terminated), not for lack"
  run -0 buildguard --report --state-dir other ./gcc -c a.c -o a.o
  assert_contains "$output" "Jobs       1 succeeded"
  BUILDGUARD_REPORT=1 run -0 buildguard sh -c 'buildguard ./gcc -c a.c -o a.o; buildguard true'
  assert_equal "$(grep -c ^Build <<<"$output")" 1
  BUILDGUARD_REPORT=1 run -0 buildguard ./gcc -c a.c -o a.o
  assert_equal "$output" ""
}

@test "--report passes signals on, and never changes the status" {
  background buildguard --report sh -c 'trap "exit 7" TERM; touch started; while sleep 0.05; do :; done'
  poll_until test -e started
  kill $!
  local status=0
  wait $! || status=$?
  assert_equal "$status" 7
  assert_verdict error "status 7"
  buildguard --report --state-dir /proc/none true
  run -0 bash -c 'buildguard --report sleep 0.1 2>&1 | true; exit ${PIPESTATUS[0]}'
}

@test "Python's report() gives the verdict, also while its own build runs" {
  need python3
  mkdir -p site/buildguard.libs
  cp -r --no-preserve=mode "$SOURCE_DIR/packaging/python/buildguard" site
  ln -s "$BUILD_DIR/bin" site/buildguard.libs
  PYTHONPATH=site python3 -Bc 'import buildguard; assert buildguard.report() is None'
  PYTHONPATH=site buildguard python3 -Bc 'import buildguard, os
os.system("cc -c typo.c")
assert "typo.c" in buildguard.report()["verdict"]["text"]
assert len(buildguard.report("--all")["all_jobs"]) == 1'
}

@test "a later cgroup at the same path does not clear a killed build" {
  echo 'oom_kill 0' >counter
  record_start b1 a.cpp 0 0
  record progress b1 a.cpp 5 "\"peak_bytes\":$((1000 * MIB)),\"headroom_bytes\":$((12 * MIB))"
  record begin b1 - 0 "\"command\":\"make\",\"oom_kills\":0,\"oom_kills_path\":\"$PWD/counter\",\"oom_kills_inode\":1"
  assert_verdict memory "killed with 12 MiB free"
  record progress b1 a.cpp 6 "\"headroom_bytes\":$((900 * MIB))"
  assert_verdict signal "with 900 MiB free, so probably not for lack of memory"
}
