#!/usr/bin/env bats
# Installed trees, and a build without the shim.

load helpers

@test "an installed tree works after it is moved, and through a link" {
  need shim
  make -C "$BUILD_DIR" --silent install DESTDIR="$PWD/stage"
  mv stage moved
  local program preload
  program=$(find "$PWD/moved" -path '*/bin/buildguard')
  ln -s "$program" link
  preload=$(./link --explain --json | jq -r .env.LD_PRELOAD)
  assert_contains "$preload" "$PWD/moved/"
  assert_equal "$(BUILDGUARD_MAX_JOBS=1 PATH=/usr/bin:/bin LD_PRELOAD=$preload printenv MAX_JOBS)" 1
}

@test "a tree under a path that LD_PRELOAD cannot hold still runs commands, in silence" {
  need shim
  for name in "my tools" a:b; do
    mkdir "$name"
    cp -a "$BUILD_DIR/bin" "$BUILD_DIR/lib" "$name"
    run -0 "$name/bin/buildguard" --max-jobs 1 printenv MAX_JOBS
    assert_equal "$output" 1
  done
}

@test "--disable-shim builds, installs and uninstalls a wrapper that plans with the gate off" {
  # From a distribution, since configure refuses a source tree that is itself configured.
  make -C "$BUILD_DIR" --silent distdir distdir="$PWD/source"
  cd source
  ./configure --quiet --disable-shim --prefix="$PWD/../prefix" CFLAGS=-O0
  make --silent -j2 install
  assert_equal "$(find ../prefix -name '*-preload.so' -o -name '*-libasan.so')" ""
  assert_json "$(../prefix/bin/buildguard --explain --json)" '.gate == false and .jobs >= 1'
  run -1 ../prefix/bin/buildguard printenv LD_PRELOAD
  make --silent uninstall
  assert_equal "$(find ../prefix ! -type d)" ""
}
