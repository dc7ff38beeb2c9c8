#!/usr/bin/env bats
# A bare `make -j` is kept from filling the memory with its children, and cannot tell otherwise.
# shellcheck disable=SC2016 # make expands them

load helpers
load gate
load shim

# write_counting_makefile FILE COUNT [LINE]: each recipe notes how many run. It ends when make has
# been refused more children, or has started them all.
write_counting_makefile() {
  write_lines step 'touch "running.$$"' 'ls running.* | wc -l >>counts' \
    "until grep -qs 'make may add' log || [ \$(wc -l <counts) -ge $2 ]; do sleep 0.4; done" \
    'rm "running.$$"'
  write_lines "$1" "${3:-}" "JOBS := \$(shell seq $2)" 'all: $(JOBS)' '$(JOBS): ; @sh step'
}

assert_at_most() {
  [ "$(sort -n counts | tail -n 1)" -le "$1" ] || fail "$(sort -n counts | tail -n 1) ran at once"
  assert_equal "$(wc -l <counts)" "$2"
  rm -f counts log
}

@test "make's words, its flags and its inner makes' are left alone" {
  write_lines show.mk 'all: ; @echo "$(MAKEFLAGS)" "$$(tr "\0" " " </proc/$$PPID/cmdline)"'
  write_lines Makefile 'all: ; @$(MAKE) -f show.mk' 'unmarked: ; @make -j -f show.mk'
  local words
  for words in '-j -f show.mk' '--jobs -f show.mk' -sj '-sj unmarked'; do
    # shellcheck disable=SC2086 # several words
    assert_equal "$(buildguard --memory 16M make $words 2>&1)" "$(make $words 2>&1)"
  done
  assert_equal "$(buildguard --explain --json make -j | jq -c .command)" '["make","-j"]'
}

@test "a bare -j is held back when memory is short, in the command or in the makefile" {
  write_counting_makefile Makefile 30
  buildguard --memory 16M --log log make -r -j
  assert_at_most 20 30
  write_counting_makefile Makefile 30 'MAKEFLAGS += -j'
  buildguard --memory 16M --log log env -i PATH="$PATH" sh -c 'make -r; :'
  assert_at_most 20 30
}

@test "and when jobs queue at the gate, whichever make they belong to" {
  script a.c "${STAY[@]}"
  write_lines inner.mk 'JOBS := $(shell seq 20)' 'all: $(JOBS)' "\$(JOBS): ; @$GCC -c a.c -o \$\$\$\$.o"
  write_lines Makefile 'all: a b' 'a b: ; @$(MAKE) -r -f inner.mk'
  background buildguard --memory 100M --job-memory 1G --log log make -sj
  local build=$!
  poll_until grep -qs 'make may add 0' log
  [ "$(ledger-jobs | wc -l)" -lt 40 ]
  # make acts on a signal while it is held.
  kill -TERM "$build"
  poll_until is_gone "$build"
}

@test "with memory to spare, every recipe starts at once" {
  write_counting_makefile Makefile 30
  timeout 60 buildguard --memory 1G --log log make -r -j
  assert_lacks "$(<log)" "make may add"
  assert_equal "$(wc -l <counts)" 30
}

@test "recipes that wait for one another all start, however short memory is" {
  write_lines Makefile 'all: a b c' \
    'a b c: ; @touch $@; until [ -e a ] && [ -e b ] && [ -e c ]; do sleep 0.05; done'
  timeout 60 buildguard --memory 1M make -r -j
}
