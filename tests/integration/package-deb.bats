#!/usr/bin/env bats
# The Debian package, built from `make dist` so that this also shows the release to be complete.
# It is unpacked, not installed.

load helpers
load package-helpers

setup_file() {
  common_setup
  need dpkg-buildpackage dh lintian || return 0
  export DEB RELEASE=$PWD/release TREE=$PWD/tree
  make -s -C "$BUILD_DIR" distdir distdir="$RELEASE"
  # Optimising and debug symbols would only make the test slower.
  DEB=$(DEB_BUILD_OPTIONS=noautodbgsym DEB_CFLAGS_APPEND='-O1 -g0' "$RELEASE/packaging/make-deb" .)
  dpkg-deb --extract "$DEB" "$TREE"
}

@test "the release holds all that the other packages are made from" {
  run -0 diff -rq -x __pycache__ -x 'local.am' "$SOURCE_DIR/packaging" "$RELEASE/packaging"
  [ -f "$RELEASE/pyproject.toml" ]
}

@test "lintian has no error and no warning" {
  run -0 lintian --allow-root --fail-on error,warning "$DEB"
}

@test "it carries the version, and depends on the libraries of both modes" {
  assert_equal "$(dpkg-deb --field "$DEB" Version)" "$(built_version)"
  run -0 dpkg-deb --field "$DEB" Depends
  assert_contains "$output" libcgroup
  assert_contains "$output" libseccomp
}

@test "its wrapper gates a compiler" {
  assert_gated "$TREE/usr/bin/buildguard" env
  [ -L "$TREE/usr/lib/buildguard/libbuildguard-libasan.so" ]
}

@test "manuals and completions are where Debian's programs look" {
  cd "$TREE/usr/share"
  ls man/man1/buildguard{,ctl}.1.gz bash-completion/completions/buildguard{,ctl}.bash \
    zsh/vendor-completions/_buildguard{,ctl}
}
