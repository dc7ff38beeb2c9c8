#!/usr/bin/env bats
# buildguardctl report, on journals written here line by line.

load helpers
load ctl

# Under 1 GiB: big runs; huge waits for it, is evicted once and then runs out of memory; typo fails.
record_troubled_build() {
  record_start b1 big.cpp 0 0
  record_start b1 typo.cpp 1 0
  record_end b1 typo.cpp 2 0 1 50 failed 1
  record_start b1 huge.cpp 6 3
  record restart b1 huge.cpp 8 "\"reason\":\"evicted\",$(attempt_members 2 300)"
  record_end b1 big.cpp 10 0 10 700
  record_start b1 huge.cpp 10 5
  record_end b1 huge.cpp 14 5 4 1000 out-of-memory 137 '"restarts":1,"diagnosis":"it needs more"'
}

report_json() {
  buildguardctl report --json "$@" | jq .build
}

@test "a report gives the heaviest files, waiting, restarts and failures" {
  record_troubled_build
  run -0 report_json
  assert_json "$output" '[.id, .state, .dir, .duration_ms, .jobs, .jobs_waited, .wait_ms, .restarts, .lost_ms]
    == ["b1", "out-of-memory", "/src/b1", 14000, 3, 1, 5000, 1, 2000]
    and (.heaviest | map(.file)) == ["huge.cpp", "big.cpp", "typo.cpp"]
    and (.restarted | map([.file, .restart_reason])) == [["huge.cpp", "evicted"]]
    and (.failed | map([.file, .outcome, .status, .diagnosis]))
      == [["huge.cpp", "out-of-memory", 137, "it needs more"], ["typo.cpp", "failed", 1, null]]'
  run -0 buildguardctl report
  assert_contains "$output" "3: 1 succeeded, 1 failed, 1 ran out of memory"
  assert_contains "$output" "1 job waited 5.0 s"
  assert_contains "$output" "typo.cpp  (failed with status 1)"
  assert_contains "$output" "it needs more"
}

@test "waits and restarts may overlap, so their mean is given, and never their sum" {
  record_end b1 a.cpp 10 9 1 10
  record restart b1 b.cpp 2 "$(attempt_members 2 10)"
  record restart b1 b.cpp 3 "$(attempt_members 1 10)"
  record_end b1 b.cpp 11 7 1 10
  assert_contains "$(buildguardctl report)" "2, losing 1.5 s of work each on average"
  assert_contains "$(buildguardctl report)" "2 jobs waited, 8.0 s on average and 9.0 s at most"
}

@test "a job that was interrupted, or ran unguarded, is no failure" {
  record_end b1 a.cpp 1 0 1 10 unguarded null
  record_end b1 b.cpp 2 0 1 10 interrupted 130
  assert_json "$(report_json)" '.state == "interrupted" and .failed == [] and .outcomes.unguarded == 1'
}

@test "a job whose status was not seen has neither succeeded nor failed" {
  record_end b1 a.cpp 1 0 1 10 unknown null
  assert_json "$(report_json)" '.state == "finished" and .failed == []
    and (.outcomes | [.unknown, .ok, .failed]) == [1, 0, 0]'
  assert_contains "$(buildguardctl report)" "1: 1 ended with an unknown status"
}

@test "each reason for a restart is put into words, and one from a later release is named" {
  local reason
  for reason in leaner low-memory other-memory newfangled; do
    record restart b1 "$reason" 1 "\"reason\":\"$reason\""
    record_end b1 "$reason" 2 0 1 10
  done
  assert_json "$(report_json)" '.restarted | length == 4 and all(.restart_reason == .file)'
  run -0 buildguardctl report
  for reason in "run again with fewer" "failed while memory" "made way" newfangled; do
    assert_contains "$output" "(1 restart: $reason"
  done
}

@test "a build is read whole from among others, however far back it lies" {
  record_end b1 first.cpp 1 0 1 10
  record_end b11 b1 2 0 1 10
  record_end b1 last.cpp 3 0 1 10
  assert_json "$(report_json)" '.id == "b1" and .jobs == 2'
  assert_json "$(report_json --build b11)" '.jobs == 1'
  seq 30000 >>"$JOURNAL"
  assert_json "$(report_json)" '.id == "b1" and .jobs == 2'
}

@test "the memory that would have removed the waiting counts jobs that were there together" {
  record_end b1 a.cpp 10 0 10 700
  record_end b1 b.cpp 20 9 10 600
  record_end b1 later.cpp 30 0 10 900
  assert_json "$(report_json --reserve 100M)" ".no_wait_bytes == 1400 * $MIB"
  assert_json "$(report_json --reserve 50%)" ".no_wait_bytes == 2600 * $MIB"
  record_end b3 a.cpp 60 0 1 10
  assert_json "$(report_json)" '.no_wait_bytes == null'
}

@test "the latest build is the default, also across a rotation, and others can be chosen" {
  record_start first a.cpp 0 0
  record_end second b.cpp 2 0 1 10
  mv "$BUILDGUARD_STATE_DIR"/journal{,.1}.jsonl
  record_end first a.cpp 5 0 5 20
  assert_json "$(report_json)" '[.id, .jobs, .dir, .state] == ["first", 1, "/src/first", "finished"]'
  assert_json "$(report_json --build second)" '.heaviest[0].file == "b.cpp"'
  assert_json "$(buildguardctl report --list --json)" '.builds | map(.id) == ["second", "first"]'
  assert_equal "$(buildguardctl report --list | cut -d' ' -f1 | xargs)" "BUILD second first"
  assert_refused "no build 'third'" report --build third
}

@test "no journal is no error, unless a page is wanted" {
  run -0 buildguardctl report
  assert_contains "$output" "No build is recorded"
  assert_equal "$(report_json)" null
  assert_json "$(buildguardctl report --list --json)" '.builds == []'
  assert_refused "no build is recorded" report --html page.html
  mkdir -p "$JOURNAL"
  assert_refused "cannot read" report
}

@test "a build that was killed outright shows what was running, and how far it got" {
  record_end b1 done.cpp 1 0 1 10
  record_start b1 a.cpp 1 0
  record_start b1 b.cpp 2 0
  record progress b1 a.cpp 5 "\"peak_bytes\":$((600 * MIB)),\"headroom_bytes\":$((300 * MIB))"
  record progress b1 b.cpp 6 "\"peak_bytes\":$((400 * MIB)),\"headroom_bytes\":$((12 * MIB))"
  printf '{"v":1,"event":"end","build":"b1","job":"a.cpp","time_ms":18000' >>"$JOURNAL"
  assert_json "$(report_json)" ".state == \"killed\" and (.unfinished | map([.file, .peak_bytes, .run_ms]))
    == [[\"a.cpp\", 600 * $MIB, 5000], [\"b.cpp\", 400 * $MIB, 4000]]"
  output=$(buildguardctl report | xargs)
  assert_contains "$output" "2 jobs never ended"
  assert_contains "$output" "at least 1000 MiB together; the free memory was last seen at 12 MiB"
}

@test "torn, unknown and foreign lines are skipped, and a line glued to a torn one is kept" {
  record_troubled_build
  local expected
  expected=$(report_json)
  cp "$JOURNAL" clean
  {
    printf '\xef\xbb\xbf'
    while read -r line; do
      printf '%s\0\0%s\r\n\n' "${line:0:90}" "$line"
    done <clean
    echo '{"v":2,"event":"end","build":"future","job":"1","time_ms":1}'
    echo '{"v":1,"event":"nap","build":"future","job":"1","time_ms":1}'
    printf '%s\n' '[]' 7 '{}' '{"v":1,"event":"end"}' 'plain words'
  } >"$JOURNAL"
  assert_equal "$(report_json)" "$expected"
  jq -cS '.added = {"v": [1.5, true, "}"]}' clean | sed 's/":/": /g' >"$JOURNAL"
  assert_equal "$(report_json)" "$expected"
}

@test "file names stay text in the terminal, in JSON and on the page" {
  local name='<script>\"&'\''\u001b[31m\n'$'\xc3\xa9''.c'
  record_end '<b>' "$name" 1 0 1 10 failed 1 '"diagnosis":"</td><img src=x>"'
  record_end '<b>' 'bad\\xff.c' 2 0 1 5
  local shown='<script>"&'\''\x1b[31m\x0aé.c'
  assert_equal "$(report_json | jq -r '.heaviest[].file')" "$shown"$'\n''bad\xff.c'
  assert_contains "$(buildguardctl report)" "$shown"
  buildguardctl report --html page.html
  assert_contains "$(cat page.html)" '&#60;script&#62;&#34;&#38;&#39;\x1b[31m\x0aé.c'
  run -1 grep -E '<script|<img|<b>' page.html
  iconv -f UTF-8 -t UTF-8 page.html >/dev/null
}

@test "the page is self-contained, draws the limit, and stays small for a large build" {
  record_troubled_build
  run -0 buildguardctl report --html page.html
  assert_contains "$(cat page.html)" ">limit 1 GiB<"
  assert_contains "$(cat page.html)" "<title>big.cpp</title></path>"
  run -1 grep -E 'src=|href=|url\(|@import' page.html
  seq 5000 | awk '{ printf "{\"v\":1,\"event\":\"end\",\"build\":\"b2\",\"job\":\"%d\",\"time_ms\":%d,\
\"outcome\":\"failed\",\"run_ms\":900,\"peak_bytes\":%d}\n", $1, 1000 + $1 * 100, $1 % 97 * 1e6 }' \
    >>"$JOURNAL"
  buildguardctl report --html page.html
  assert_contains "$(cat page.html)" "and 4980 more"
  (($(wc -c <page.html) < 100000))
}

@test "memory is drawn above a stated limit, but never above one that the kernel enforces" {
  record_end b1 spilled.cpp 10 0 10 2048
  assert_contains "$(buildguardctl report --html -)" "class='limit' d='M76 24H"
  sed -i s/cgroup-v2/option/ "$JOURNAL"
  assert_contains "$(buildguardctl report --html -)" "class='limit' d='M76 154H"
}

render_markdown() {
  buildguardctl report --markdown | cmark-gfm --unsafe -e table -e autolink -e strikethrough
}

@test "the Markdown report renders as a list and tables" {
  need cmark-gfm
  assert_equal "$(render_markdown)" "<p>No build is recorded.</p>"
  record_troubled_build
  run -0 render_markdown
  assert_contains "$output" "<li><strong>Waiting:</strong> 1 job waited 5.0 s<"
  assert_contains "$output" $'<td><code>big.cpp</code></td>\n<td align="right">700 MiB</td>'
  assert_contains "$output" "<code>it needs more</code>"
  assert_equal "$(grep -c '<table>' <<<"$output")" 3
  assert_refused "--markdown cannot be combined with --json" report --markdown --json
}

@test "file names stay text in Markdown" {
  need cmark-gfm
  # shellcheck disable=SC2016 # the backticks are part of the name
  local name='`a|b``*c*<img src=x>[d](http://e.org)~~f~~ g@h.org www.i.org`'
  record restart "$name" "$name" 1 "\"reason\":\"$name\""
  record_end "$name" "$name" 2 0 1 10 failed 1 "\"diagnosis\":\"$name\""
  record_start "$name" 'j\\|<img>' 3 0
  run -0 render_markdown
  assert_contains "$output" "<td><code>$(sed 's/</\&lt;/; s/>/\&gt;/' <<<"$name")</code></td>"
  assert_contains "$output" '<td><code>j\x5c|&lt;img&gt;</code></td>'
  run -1 grep -E '<(a|img|em|del)\b' <<<"$output"
}

@test "the trace has a slice for each attempt and wait, and memory as a counter" {
  record_troubled_build
  record_end b1 '\"<x>' 14 0 1 1
  buildguardctl report --trace trace.json
  assert_json "$(<trace.json)" '.traceEvents
    | (map(select(.ph == "X" and .name == "huge.cpp") | [.pid, .ts / 1e6, .dur / 1e6]) | sort)
      == [[2, 6, 2], [2, 10, 4], [3, 3, 3], [3, 8, 2]]
    and map(select(.name == "jobs").args.MiB) == [700, 750, 700, 1000, 700, 1000, 1001, 0]
    and any(.name == "\"<x>")'
}

@test "a temporary directory is named once, and an evicted job keeps its time when interrupted" {
  local dir=/tmp/pip-install-x1y2z3/package
  record_end b1 /usr/share/cmake/test.c 1 0 1 10
  record_end b1 $dir/b.c 1 0 1 10
  record restart b1 $dir/src/a.c 8 "\"reason\":\"evicted\",$(attempt_members 7 300)"
  record_end b1 $dir/src/a.c 9 1 0 0 interrupted 130
  run -0 buildguardctl report
  assert_equal "$(grep -c $dir <<<"$output")" 1
  assert_contains "$output" " .../src/a.c"
  assert_contains "$output" " /usr/share/cmake/test.c"
  assert_json "$(report_json)" ".restarted[0] | .run_ms == 7000 and .file == \"$dir/src/a.c\""
}
