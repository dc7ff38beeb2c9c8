#!/usr/bin/env bats
# The forms of --print-env other than sh, which explain.bats covers.

load helpers

AWKWARD=$'/it\'s a "dir" $(touch ran) `touch ran` (touch ran); \\\' \\ * #<<x= é'

# read_as_github FILE: as JSON, by the syntax that GitHub documents for GITHUB_ENV.
read_as_github() {
  python3 - "$1" <<'PYTHON'
import json, re, sys
lines, variables = iter(open(sys.argv[1], newline="").read().split("\n")[:-1]), {}
for line in lines:
    name, sign, rest = re.match(r"(\w+)(=|<<)(.*)", line).groups()
    variables[name] = rest if sign == "=" else "\n".join(iter(lines.__next__, rest))
print(json.dumps(variables))
PYTHON
}

@test "sh is the default form" {
  assert_equal "$(buildguard --max-jobs 1 --print-env=sh)" "$(buildguard --max-jobs 1 --print-env)"
}

@test "fish gets every value as text" {
  need fish
  local value=$AWKWARD$'\nsecond line\\'
  buildguard --state-dir "$value" --print-env=fish >exports
  assert_equal "$(fish --no-config -c 'source exports; printenv BUILDGUARD_STATE_DIR')" "$value"
  [ ! -e ran ]
}

@test "fish loses the variables that a later plan withdraws" {
  need fish shim
  run -1 fish --no-config -c 'buildguard --print-env=fish | source; echo $LD_PRELOAD
    buildguard --no-preload --print-env=fish | source; set -q LD_PRELOAD'
  assert_equal "$output" "$(buildguard --explain --json | jq -r .env.LD_PRELOAD)"
}

@test "no line of a value sets another variable in GITHUB_ENV" {
  need python3
  local value
  for value in "$AWKWARD" $'/a\nEND\nEND1\nPATH=/elsewhere\nb'; do
    buildguard --max-jobs 1 --state-dir "$value" --print-env=github >exports
    assert_equal "$(read_as_github exports | jq -S .)" \
      "$(buildguard --max-jobs 1 --state-dir "$value" --explain --json | jq -S .env)"
  done
}

@test "Docker's env-file has no quotes, since Docker would keep them" {
  run -0 buildguard --max-jobs 1 --state-dir "$AWKWARD" --print-env=docker
  grep -Fx "BUILDGUARD_STATE_DIR=$AWKWARD" <<<"$output"
  grep -Fx MAX_JOBS=1 <<<"$output"
}

@test "a form that cannot remove a variable empties it" {
  need shim
  local form
  for form in github docker; do
    (eval "$(buildguard --print-env)" && buildguard --no-preload --print-env="$form") | grep -x LD_PRELOAD=
  done
}

@test "a value that the form cannot hold is refused, and nothing is printed" {
  run -125 --separate-stderr buildguard --state-dir $'/a\nPATH=/elsewhere' --print-env=docker
  assert_equal "$output" ""
  assert_contains "$stderr" "BUILDGUARD_STATE_DIR, whose value holds a line break"
  run -125 --separate-stderr buildguard --state-dir $'/\xff' --print-env=github
  assert_equal "$output" ""
  assert_contains "$stderr" "not UTF-8"
}

@test "an unknown or detached form is explained" {
  run -125 buildguard --print-env=csh
  assert_contains "$output" "'csh' is not sh, fish, github or docker"
  run -125 buildguard --print-env fish
  assert_contains "$output" --print-env=fish
}
