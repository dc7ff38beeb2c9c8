#!/usr/bin/env bats
# A bad option or setting: status 125, one line that names it, and nothing run.

load helpers

# refuses CULPRIT [OPTION]...
refuses() {
  run -125 --separate-stderr buildguard "${@:2}" touch ran
  assert_equal "$output" ""
  assert_equal "${#stderr_lines[@]}" 1
  assert_contains "$stderr" "buildguard: "
  assert_contains "$stderr" "$1"
  [ ! -e ran ]
}

@test "bad sizes" {
  for value in 6 six -6G 1,5G 6X 0 99999999999T; do
    refuses --memory --memory "$value"
    refuses --job-memory "--job-memory=$value"
  done
  for value in 0% 0.8% 101% % 8,5%; do
    refuses --memory --memory "$value"
  done
}

@test "bad counts" {
  for value in 0 -1 1.5 two 3x 99999999999999999999; do
    refuses --max-jobs --max-jobs "$value"
  done
  for value in 0 0.0 0m m 1,5 500M 1e3 1.2.3 -1 inf 0x10; do
    refuses --cpus --cpus "$value"
  done
  refuses --nvcc-threads --nvcc-threads 0
}

@test "bad reserves" {
  for value in 5 101% -5% % nan% 5%%; do
    refuses --reserve --reserve "$value"
  done
}

@test "a bad variable is named as a variable, unless a flag overrides it" {
  BUILDGUARD_JOB_MEMORY=6 refuses BUILDGUARD_JOB_MEMORY
  BUILDGUARD_PRELOAD=maybe refuses BUILDGUARD_PRELOAD
  BUILDGUARD_JOB_MEMORY=6 buildguard --job-memory 6G true
}

@test "each refusal gives an example that is accepted" {
  for flag in --job-memory --memory --reserve --max-jobs --cpus --nvcc-threads; do
    refuses "$flag" "$flag" wrong
    [[ $stderr =~ example:\ $flag\ ([^\)]+) ]]
    buildguard "$flag" "${BASH_REMATCH[1]}" true
  done
}

@test "a value with control characters still gives one plain line" {
  refuses --memory --memory $'6\nG\e[2J'
  assert_lacks "$stderr" $'\e'
}

@test "unknown and misplaced options" {
  refuses --frobnicate --frobnicate
  refuses -j -j8
  refuses --quiet --quiet=yes
  refuses --json --json
  refuses --sysroot --sysroot /
  refuses --print-env --print-env
  refuses no-such-capture --explain --sysroot no-such-capture
}

@test "a missing value or command" {
  run -125 buildguard --memory
  assert_contains "$output" --memory
  run -125 buildguard
  assert_contains "$output" --help
}

@test "output that cannot be written is a failure" {
  for mode in --explain --print-env --help; do
    run -125 sh -c 'buildguard "$0" >/dev/full' "$mode"
  done
}
