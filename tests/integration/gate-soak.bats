#!/usr/bin/env bats
# A short run of the soak; `make soak` is the long one.

load helpers

@test "twelve random builds with faults give what -j1 would" {
  need limited shim spill namespaces python3 mkfs.ext4
  run -0 "$SOURCE_DIR/tests/soak/soak" --build-dir "$BUILD_DIR" --seed 1 --count 12
  assert_contains "$output" "restarts evicted"
  assert_contains "$output" "12 scenarios"
}
