#!/usr/bin/env bats
# buildguardctl history: carrying what one machine has learned to another.

load helpers
load ctl

SAMPLE=$SOURCE_DIR/tests/samples/v1

# learn STATE_DIR SOURCE MIB
learn() {
  install_stand_in gcc
  write_curve "$2" 40 "$3" "$3" "$3" "$3"
  mkdir -p "$1.run"
  buildguard --state-dir "$1" --runtime-dir "$1.run" ./gcc -c "$2" -o out.o
}

# job_peaks STATE_DIR: of each job record, in tens of MiB.
job_peaks() {
  buildguardctl history --state-dir "$1" --export - |
    jq -cs 'map(.curve | values | .[1:] | max / 10240 | floor) | sort'
}

@test "an export holds the whole history, and is the same on every machine" {
  mkdir old
  tar -C old -xzf "$SAMPLE/history.tar.gz"
  run -0 buildguardctl history --state-dir old --export exported
  assert_equal "$output" ""
  cmp exported "$SAMPLE/history.jsonl"
  run -0 buildguardctl history --state-dir new --import "$SAMPLE/history.jsonl"
  assert_equal "$output" "buildguardctl: imported 5 of 5 records"
  diff -r old new
}

@test "an import merges: the newer record of a job wins, and other jobs stay" {
  learn here shared.c 12
  learn there shared.c 32
  learn there theirs.c 42
  learn there both.c 52
  learn here both.c 22
  learn here ours.c 62
  buildguardctl history --state-dir there --export - | buildguardctl history --state-dir here --import -
  # Each job is stored by its content, which differs here, and by its name, which is shared.
  assert_equal "$(job_peaks here)" "[1,2,2,3,3,4,4,5,6,6]"
  cp -r here once
  run -0 buildguardctl history --state-dir here --import <(buildguardctl history --state-dir there --export -)
  assert_contains "$output" "imported 0 of"
  diff -r here once
}

@test "an empty history exports and imports" {
  buildguardctl history --export empty
  [ ! -e "$BUILDGUARD_STATE_DIR" ]
  assert_equal "$(buildguardctl history --quiet --import empty 2>&1)" ""
}

@test "an export survives Windows line ends, a byte order mark and reformatting" {
  { printf '\xef\xbb\xbf' && sed 's/$/\r\n/' "$SAMPLE/history.jsonl"; } >windows
  jq 'to_entries | reverse | from_entries' "$SAMPLE/history.jsonl" | head -c -1 >indented
  local file
  for file in windows indented; do
    buildguardctl history --state-dir "$file.state" --import "$file"
    buildguardctl history --state-dir "$file.state" --export - | cmp - "$SAMPLE/history.jsonl"
  done
}

@test "a damaged or foreign file is refused, and changes nothing" {
  local good=$SAMPLE/history.jsonl
  learn "$BUILDGUARD_STATE_DIR" a.c 12
  cp -r "$BUILDGUARD_STATE_DIR" before
  assert_refused "checksum does not match" history --import <(sed '3s/"curve":\[/&1/' "$good")
  assert_refused "checksum does not match" history --import <(sed 3d "$good")
  assert_refused "at line 3" history --import <(sed '3s/"curve":\[/&-/' "$good")
  assert_refused "at line 6" history --import <(head -c -100 "$good")
  assert_refused "the checksum, is missing" history --import <(sed '$d' "$good")
  assert_refused "line 8 comes after its end" history --import <(cat "$good" "$good")
  assert_refused "version 2" history --import <(sed '1s/:1/:2/' "$good")
  assert_refused "does not begin as" history --import "$SAMPLE/journal.jsonl"
  assert_refused "does not begin as" history --import "$SAMPLE/history.tar.gz"
  assert_refused "it is empty" history --import /dev/null
  assert_refused "it is over 96 MiB" history --import /dev/zero
  assert_refused "No such file" history --import absent
  assert_refused "Is a directory" history --import .
  diff -r before "$BUILDGUARD_STATE_DIR"
}

@test "a build passes without its history and journal, and the log gives each path and cause" {
  mkdir -p state/{journal.jsonl,history-{jobs,families}.v1}
  BUILDGUARD_LOG=$PWD/log learn "$PWD/state" a.c 1
  local file
  for file in state/*; do
    assert_contains "$(<log)" "cannot open $PWD/$file: Is a directory (errno 21)"
  done
}

@test "a history that cannot be read or written is an error, and spares an earlier export" {
  mkdir -p "$BUILDGUARD_STATE_DIR/history-families.v1"
  echo earlier >exported
  assert_refused "history-families.v1: Is a directory" history --export exported
  assert_equal "$(<exported)" earlier
  assert_refused "history-families.v1: Is a directory" history --import "$SAMPLE/history.jsonl"
  [ ! -s "$BUILDGUARD_STATE_DIR/history-jobs.v1" ]
  assert_refused "either --export" history
  assert_refused "either --export" history --export a --import b
}
