#!/usr/bin/env bats
# Completion in a real bash and zsh, held against what the programs accept.

load helpers
load ctl

COMMANDS=(info watch report threads batch metrics capture clear)

# offers SHELL LINE...: for each line, a line of the words that a tab at its end would offer.
offers() {
  "$1" "$SOURCE_DIR/tests/integration/package-complete.$1" "$SOURCE_DIR/packaging/completion" \
    "${@:2}" | while read -r line; do tr -s " " "\n" <<<"$line" | sort -u | paste -sd " "; done
}

flags_in_help() {
  "$1" --help | grep -oE -- '--[a-z][a-z-]+' | sort -u | paste -sd " "
}

# Without its value a flag stops the program before anything runs, whoever takes it.
accepted_by() {
  local flag complaint
  for flag in $EVERY_FLAG; do
    complaint=$(buildguardctl "$1" ${2:+"$2"} --sysroot=/nonexistent "$flag=1" 2>&1) || true
    [[ $complaint != *"takes no value"* ]] ||
      complaint=$(buildguardctl "$1" ${2:+"$2"} --sysroot=/nonexistent "$flag" 2>&1) || true
    [[ $complaint == *"is not an option of"* ]] || echo "$flag"
  done | paste -sd " "
}

assert_knows_every_flag() {
  local command accepted lines=() i=2
  # shellcheck disable=SC2046 # a list of words
  EVERY_FLAG=$(ctl_flags $(ctl_commands))
  for command in "${COMMANDS[@]}"; do lines+=("buildguardctl $command --"); done
  mapfile -t lines < <(offers "$1" "buildguard --" "buildguardctl " "${lines[@]}")
  assert_equal "${lines[0]}" "$(flags_in_help buildguard)"
  assert_equal "${lines[1]}" "$(ctl_commands | sort | xargs)"
  for command in "${COMMANDS[@]}"; do
    accepted=$(accepted_by "$command" "$([ "$command" != capture ] || echo copy)")
    assert_equal "$command ${lines[i++]}" "$command $accepted"
    assert_equal "$command $(ctl_flags "$command" | xargs)" "$command $accepted"
  done
}

assert_finds_its_place() {
  local lines
  install_stand_in tools/zzcompiler
  PATH=$PWD/tools:$PATH
  mapfile -t lines < <(offers "$1" "buildguard zzc" "buildguard --max-jobs 4 --quiet -- zzc" \
    "buildguard --memory=1G zzc" "buildguard --compiler zzc" "buildguard --memory zzc" \
    "buildguard zzcompiler --max-j" "buildguardctl --state-dir watch report --ht")
  assert_equal "$(printf '%s,' "${lines[@]}")" zzcompiler,zzcompiler,zzcompiler,zzcompiler,,,--html,
}

@test "--help lists every setting, so that the tests below can go by it" {
  local flag count=0
  while read -r flag; do
    assert_contains " $(flags_in_help buildguard) " " --$flag "
    count=$((count + 1))
  done < <(sed -n 's/^    {"\([a-z-]*\)", .*SETTING_.*/\1/p' "$SOURCE_DIR/src/plan/settings.c")
  ((count > 10))
}

@test "bash offers exactly the commands and flags that the programs take" {
  assert_knows_every_flag bash
}

@test "zsh offers exactly the commands and flags that the programs take" {
  need zsh
  assert_knows_every_flag zsh
}

@test "bash tells options, values and the wrapped command apart" {
  assert_finds_its_place bash
}

@test "zsh tells options, values and the wrapped command apart" {
  need zsh
  assert_finds_its_place zsh
}
