#!/usr/bin/env bats
# buildguardctl estimate, on journals whose right answers can be worked out by hand.

load helpers
load ctl

# record_job NAME FROM_SECOND TO_SECOND PEAK_MIB [WORK_SECONDS [MEMBERS]]: under 1 GiB, on 2 CPUs.
record_job() {
  local work_ms=$(((${5:-$3 - $2}) * 1000))
  record_end b1 "$1" "$3" 0 $(($3 - $2)) "$4" ok 0 \
    "\"cpu_ms\":$work_ms,\"work_ms\":$work_ms,\"cpus\":2${6:+,$6}"
}

# record_pairs FIRST_SECOND COUNT PEAK_MIB: jobs of 10 s, two at a time.
record_pairs() {
  local i from
  for ((i = 0; i < $2; i++)); do
    from=$(($1 + (i - i % 2) * 5))
    record_job "$1-$i.cpp" $from $((from + 10)) "$3"
  done
}

# assert_seconds 'SECONDS...' OPTION...: each estimate is within 3%.
assert_seconds() {
  assert_json "$(buildguardctl estimate --json "${@:2}")" "[[.estimates[].wall_ms], [${1// /,}]]
    | transpose | all(.[0] / .[1] | . > 970 and . < 1030)"
}

@test "CPUs share the work, until every job has one" {
  record_pairs 0 8 100
  assert_seconds '80 40 20 10 10' --cpus 1 --cpus 2 --cpus 4 --cpus 8 --cpus 16
}

@test "time spent waiting for a CPU is not work" {
  local i
  for i in 1 2 3 4 5 6 7 8; do record_job $i.cpp 0 40 10 10; done
  assert_seconds '40 20 10' --cpus 2 --cpus 4 --cpus 8
}

@test "a configure step, a link and the time outside the jobs stay as they were" {
  record begin b1 - 0 '"command":"sh"'
  record_job probe1.c 5 6 10
  record_job probe2.c 6 7 10
  record_job probe3.c 7 8 10
  record_pairs 20 8 100
  record_job program 60 90 100
  record finish b1 - 100 '"status":0'
  assert_seconds '140 100 70' --cpus 1 --cpus 2 --cpus 64
}

# record_nvcc SOURCE FROM_SECOND: four architectures on two threads, which take 42 s.
record_nvcc() {
  local name=$1$2 source=$1 from=$2
  stage() {
    record end b1 "$name $1" $((from + $3)) "\"file\":\"$source\",\"stage\":\"$1\",\"cpus\":2,\
\"outcome\":\"ok\",\"limit_bytes\":$GIB,$(attempt_members $(($3 - $2)) 10)"
  }
  stage 'gcc -E' 0 1
  stage cudafe++ 1 10
  stage 'cicc compute_80' 10 20
  stage 'cicc compute_86' 10 20
  stage 'cicc compute_89' 20 30
  stage 'cicc compute_90' 20 30
  stage 'ptxas sm_80' 30 35
  stage 'ptxas sm_86' 30 35
  stage 'ptxas sm_89' 35 40
  stage 'ptxas sm_90a' 35 40
  stage gcc 40 42
}

@test "nvcc's architectures run side by side, and its other stages in turn" {
  record_nvcc a.cu 0
  record_nvcc a.cu 42
  assert_seconds '144 84 54' --cpus 1 --cpus 2 --cpus 4
}

@test "memory decides how many jobs run at once, and each size is tried with each count" {
  record_pairs 0 8 400
  assert_seconds '80 80 40 40 40 20' --memory 50% --memory 1GiB --memory '2 g' --cpus 2 --cpus 4
  assert_json "$(buildguardctl estimate --json --memory 3G)" \
    "[.estimates[] | .memory_bytes, .cpus, .spilled_jobs] == [3 * $GIB, 2, 0]
    and (.enough_memory_bytes / $MIB | . > 800 and . < 1000)"
}

@test "a job spills below the least memory, which counts what else is in use" {
  record_job a.cpp 0 10 600 10 "\"used_bytes\":$((100 * MIB))"
  local least
  least=$(buildguardctl estimate --json | jq .least_memory_bytes)
  ((least > 700 * MIB && least < 740 * MIB))
  assert_json "$(buildguardctl estimate --json --memory "$least" --memory $((least - 2 * MIB)) \
    --memory 300M)" '.estimates | map([.spilled_jobs, .unfit_jobs]) == [[0, 0], [1, 0], [1, 1]]'
  assert_seconds 30 --memory 400M --reserve 0
  assert_contains "$(buildguardctl estimate --memory 300M)" "does not fit in that memory"
}

@test "under a limit that is too small for spilling, a job that does not fit fails" {
  record_job a.cpp 0 10 70
  assert_json "$(buildguardctl estimate --json --memory 63M --memory 64M)" '.estimates | map(.unfit_jobs) == [1, 0]'
}

@test "the table surrounds the build's machine, and names the smallest that is nearly the fastest" {
  record_pairs 0 4 300
  assert_json "$(buildguardctl estimate --json)" "(.estimates | length) == 25 and .notes == []
    and (.estimates | map(.memory_bytes / $MIB) | unique) == [256, 512, 1024, 2048, 4096]
    and (.estimates | map(.cpus) | unique) == [1, 2, 4, 8, 16]
    and (.smallest | [.memory_bytes, .cpus]) == [2 * $GIB, 4]"
  run -0 --separate-stderr buildguardctl estimate
  assert_equal "$stderr" ""
  assert_contains "$output" "within 10% of the fastest has 2 GiB and 4 CPUs, and takes 10 s."
  assert_contains "$(xargs <<<"$output")" "1 GiB 40 s 20 s 20 s 20 s 20 s 2 GiB 40 s 20 s 10 s"
  assert_contains "$(xargs <<<"$output")" "256 MiB *"
}

@test "the report advises more memory only where it gains, and less where that would do" {
  record_pairs 0 4 100
  assert_contains "$(buildguardctl report | xargs)" "Memory half as much would do: with 2"
  assert_contains "$(buildguardctl report | xargs)" "CPU the jobs used 40 s, and on average kept 2.0 of 2 CPUs"
  rm "$JOURNAL"
  record_pairs 0 4 400
  assert_contains "$(buildguardctl report)" "more would save under 5%"
  rm "$JOURNAL"
  record_job a.cpp 0 10 700
  record_end b1 b.cpp 20 10 10 700 ok 0 '"cpu_ms":10000,"work_ms":10000,"cpus":2'
  assert_contains "$(buildguardctl report | xargs)" "GiB the next build would take 10 s instead of 20 s"
}

@test "a build that did not do all its work gets no advice, and an estimate that says why" {
  record_pairs 0 2 100
  cp "$JOURNAL" whole
  # check_ending NOTE RECORD_COMMAND...
  check_ending() {
    cp whole "$JOURNAL"
    "${@:2}"
    assert_lacks "$(buildguardctl report)" "would do"
    assert_contains "$(buildguardctl estimate --json)" "$1"
  }
  check_ending "did not run to their end" record_end b1 c.cpp 21 0 1 10 interrupted 143
  check_ending "The build failed" record finish b1 - 21 '"status":2'
  check_ending "killed a process outside" record finish b1 - 21 '"status":0,"outside_kills":1'
}

@test "the page draws the machines and the CPUs, and lists the slowest files" {
  record_pairs 0 24 300
  record_job slow.cpp 120 170 1
  buildguardctl report --html page.html
  assert_equal "$(grep -c '^<rect' page.html)" 25
  assert_equal "$(grep -c "^<rect class='chosen'" page.html)" 1
  assert_contains "$(sed -n '/<h2>Slowest/,$p' page.html | sed -n 3p)" slow.cpp
  # Both CPUs are busy for 120 s of 170, and then one.
  assert_contains "$(<page.html)" "class='CPUs' d='M76 390H76V354H696V361H698V372H956V390Z'"
}

@test "a large build is estimated from a sample, in which its serial end does not multiply" {
  mkdir -p "$BUILDGUARD_STATE_DIR"
  seq 0 2999 | awk -v bytes=$((400 * MIB)) '{ printf "{\"v\":1,\"event\":\"end\",\"build\":\"b1\",\
\"job\":\"%d\",\"time_ms\":18%011d,\"outcome\":\"ok\",\"run_ms\":1000,\"peak_bytes\":%d}\n", $1,
    (int($1 / 2) + 1) * 1000, bytes }' >"$JOURNAL"
  record_job program 1501 2001 100
  assert_seconds '2000 2000 2000 1250' --memory 1G --memory 2G --cpus 2 --cpus 4
}

@test "journals of earlier releases give an estimate that says what they lack" {
  local sample
  for sample in journal framed; do
    install -D "$SOURCE_DIR/tests/samples/v1/$sample.jsonl" "$JOURNAL"
    assert_json "$(buildguardctl estimate --json)" '(.estimates | length == 25 and all(.wall_ms > 0))
      and (.notes[0] | test("lacks .* CPU times"))'
    assert_contains "$(buildguardctl report --html -)" "<h2>Slowest"
  done
  assert_contains "$(buildguardctl report --html -)" "The journal lacks"
}

@test "a real build's journal gives an estimate, and a serial one says why CPUs gain nothing" {
  write_lines a.c 'int a;'
  buildguard sh -c 'cc -c a.c && cc -c a.c -o b.o'
  need shim
  assert_json "$(buildguardctl estimate --json --cpus 1 --cpus 8)" '.estimates[0].wall_ms > 0
    and (.notes | length == 1 and (.[0] | test("one command at a time")))'
}

@test "bad sizes and missing builds are refused" {
  assert_refused "no build with a job" estimate
  record_pairs 0 2 10
  assert_refused "no job of a build 'b2'" estimate --build b2
  assert_refused "--memory: 'lots'" estimate --memory lots --memory 1G
  assert_refused "--cpus: '0'" estimate --cpus 0 --cpus 1
  assert_refused "--memory needs a value" estimate --memory ''
  assert_refused "at most 16 times" estimate --cpus={1..17}
  assert_refused "--html is not an option of estimate" estimate --html page.html
}
