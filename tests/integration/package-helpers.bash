# What the tests of the packages share: `load package-helpers`, after `load helpers`.

# The version that every package must carry.
built_version() {
  local line
  line=$("$BUILD_DIR/bin/buildguard" --version)
  echo "${line#* }"
}

# assert_gated [PREFIX...]: a stand-in compiler, run after the prefix, goes through the gate.
assert_gated() {
  install_stand_in tools/gcc
  write_curve unit.c 1 1 2
  rm -rf unit.o "$BUILDGUARD_STATE_DIR"
  "$@" tools/gcc -c unit.c -o unit.o
  assert_unit_in_journal . "$BUILDGUARD_STATE_DIR"
}

# assert_unit_in_journal WORK_DIR STATE_DIR
assert_unit_in_journal() {
  assert_equal "$(<"$1/unit.o")" $((3 * 1024))
  assert_contains "$(cat "$2"/journal*)" unit.c
}

# needed_libraries FILE: on one line, but for the loader, which is part of the C library.
needed_libraries() {
  readelf --dynamic "$1" | sed -n '/\[ld-/d; s/.*(NEEDED).*\[\(.*\)\]/\1/p' | xargs
}
