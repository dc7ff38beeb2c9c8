#!/usr/bin/env bats
# A bare `make -j` is given a count, at any depth, and the build cannot tell otherwise.
# shellcheck disable=SC2016 # make expands them

load helpers

setup() {
  common_setup
  need shim make
  # That makes the count 10.
  export BUILDGUARD_MEMORY=160M
  write_lines show.mk 'all: ; @echo $(filter -j%,$(MAKEFLAGS))'
}

@test "each way to write a bare -j gets the count, and no other word does" {
  local row
  for row in '-j10:-j' '-j10:-sj all' '-j10:--jobs' '-j10:-j3 -j' '-j3:-j -j3' '-j3:-j 3' \
    '-j3:--jobs 3' '-j3:--jobs=3' ':-Iobj' ':-I -j' ':-- A=-j'; do
    # shellcheck disable=SC2086 # several words
    assert_equal "$(buildguard make -f show.mk ${row#*:} 2>&1):${row#*:}" "$row"
    assert_equal "$(buildguard sh -c "make -f show.mk ${row#*:}; :" 2>&1):${row#*:}" "$row"
  done
  assert_equal "$(MAKEFLAGS=-j buildguard sh -c 'make -f show.mk')" -j10
  assert_equal "$(MAKEFLAGS='kj -s' buildguard make -f show.mk)" -j10
  assert_equal "$(GNUMAKEFLAGS=-j buildguard make -f show.mk)" -j10
  assert_equal "$(buildguard env -i PATH="$PATH" make -j -f show.mk)" -j10
  assert_equal "$(LD_PRELOAD=$SHIM make -j -f show.mk)" -j10
  assert_contains "$(buildguard --explain make -j)" "make -j10"
}

@test "with the gate off or disabled, it is left alone" {
  assert_equal "$(buildguard --no-preload make -j -f show.mk)" -j
  assert_equal "$(buildguard env BUILDGUARD_DISABLE=1 make -j -f show.mk)" -j
}

@test "inner makes print no warning about a jobserver that the user never asked for" {
  write_lines Makefile 'all: ; @$(MAKE) -f show.mk' \
    'bare: ; @$(MAKE) -j -f show.mk' \
    'counted: ; @$(MAKE) -j2 -f show.mk' \
    'unmarked: ; @make -f show.mk' \
    'unmarked-bare: ; @make -j -f show.mk'
  local row scrub
  for scrub in A=1 -i; do
    for row in all:-j10 bare:-j10 counted:-j2 unmarked:-j10 unmarked-bare:-j10; do
      assert_equal "${row%:*}:$(buildguard env $scrub PATH="$PATH" make -sj "${row%:*}" 2>&1)" "$row"
    done
  done
}

@test "makes at several levels share one count" {
  # Each recipe stays until ten have begun, or one has ended.
  write_lines step 'touch "running.$$"' 'ls running.* | wc -l >>counts' \
    'until [ -e full ]; do [ "$(ls running.* | wc -l)" -lt 10 ] || touch full; sleep 0.05; done' \
    'rm "running.$$"'
  write_lines inner.mk 'all: 1 2 3 4 5 6 7 8' '1 2 3 4 5 6 7 8: ; @sh step'
  write_lines Makefile 'all: a b c' 'a b c: ; @$(MAKE) -r -j -f inner.mk'
  timeout 60 buildguard make -sj 2>/dev/null
  assert_equal "$(sort -n counts | tail -n 1) at once, $(wc -l <counts) in all" "10 at once, 24 in all"
}
