#!/usr/bin/env bats
# buildguardctl compare, and the saved reports that it reads.

load helpers
load ctl

# add_job BUILD DIR FILE PEAK_MIB CPU_SECONDS [OUTCOME]
add_job() {
  local job=$((++JOB_COUNT))
  record start "$1" $job 0 "$(job_members "$3" 0),\"dir\":\"$2\""
  record end "$1" $job 9 "\"outcome\":\"${6:-ok}\",\"cpu_ms\":$(($5 * 1000)),$(attempt_members 9 "$4")"
}

# The tree has moved, and names its files in another way.
record_two_builds() {
  add_job old /one/tree/build ../a/util.c 100 10
  add_job old /one/tree/build ../b/util.c 900 10
  add_job old /one/tree/build ../util.c 500 10
  add_job old /one/tree/build tiny.c 5 0
  add_job old /one/tree/build gone.c 50 1
  add_job new /tmp/x/b util.c 900 20
  add_job new /tmp/x/a util.c 150 10
  add_job new /tmp /tmp/x/util.c 505 10
  add_job new /tmp/x tiny.c 25 0
  add_job new /tmp/x added.c 999 1
}

@test "files are matched across a moved tree, and only real growth is listed" {
  record_two_builds
  assert_json "$(buildguardctl compare old new --json)" "[.files_in_common, .files_added, .files_removed] == [4, 1, 1]
    and (.peak_grew | map([.old_peak_bytes, .new_peak_bytes, .growth_percent])) == [[100 * $MIB, 150 * $MIB, 50]]
    and (.cpu_grew | map([.old_cpu_ms, .new_cpu_ms])) == [[10000, 20000]]"
  run -1 buildguardctl compare old new --fail-above 49.5%
  assert_contains "$output" "+50%  util.c  (over --fail-above)"
  buildguardctl compare old new --fail-above '50 %'
  buildguardctl compare new old --fail-above 0
}

@test "jobs on one file count together, and one that stopped early is no measure" {
  add_job old /x a.cu 100 5
  add_job old /x a.cu 300 5
  add_job old /x typo.c 10 0 failed
  add_job old /x big.c 500 9
  add_job new /x a.cu 300 10
  add_job new /x typo.c 200 9
  add_job new /x big.c 900 1 out-of-memory
  assert_json "$(buildguardctl compare old new --json)" '(.peak_grew | map(.file)) == ["big.c"] and .cpu_grew == []'
}

@test "a saved report gives what its build does, however it was saved" {
  record_two_builds
  local number expected
  for number in {1..12}; do add_job old /x "$number.c" 600 1; done
  expected=$(buildguardctl compare old new)
  buildguardctl report --json --all --build old >old.json
  assert_json "$(<old.json)" '.build | (.all_jobs | length) == 17 and .jobs == 17'
  { printf '\xef\xbb\xbf' && jq -S . old.json | sed 's/$/\r/'; } >windows.json
  assert_equal "$(buildguardctl compare windows.json new)" "$expected"
  assert_equal "$(buildguardctl compare - <(buildguardctl report --json --all --build new) <old.json)" "$expected"
  jq 'del(.build.all_jobs, .build.heaviest[]["dir", "cpu_ms"])' old.json >earlier.json
  run -0 buildguardctl compare earlier.json new
  assert_contains "$output" "earlier.json lists only 10 of its 17 jobs; save reports with --all"
}

@test "a damaged or foreign file, or a bad argument, is refused with its cause" {
  record_two_builds
  buildguardctl report --json --all >good
  head -c 900 good >short
  : >empty
  iconv -t UTF-16 good >wide
  buildguardctl report >text
  buildguardctl info --json >machine
  cat good good >twice
  jq '.version = 2' good >later
  jq '.build.all_jobs[1].peak_bytes = "1G"' good >edited
  local pair
  for pair in short:"cut short" empty:"is empty" wide:UTF-16 text:"not the JSON" machine:"JSON, but not" \
    twice:"more than one" later:"version is 2" edited:"job 2" .:directory missing:"neither a file nor"; do
    assert_refused "${pair#*:}" compare good "${pair%%:*}"
  done
  assert_refused "needs two" compare good
  assert_refused "not a percentage" compare good good --fail-above 1,5%
  assert_refused "not a percentage" compare good good --fail-above=-5
  assert_refused "--all needs --json" report --all
}

@test "file names stay text in Markdown" {
  need cmark-gfm
  add_job old /x '<img>|*a*.c' 100 1
  add_job new /x '<img>|*a*.c' 200 1
  assert_contains "$(buildguardctl compare old new --markdown | cmark-gfm --unsafe -e table)" \
    '<td><code>&lt;img&gt;|*a*.c</code></td>'
}
