#!/usr/bin/env bats
# The commands of docs/install.md, by a user without root, on a minimal Debian 13 that has only the
# packages which that page asks for.

load ../integration/helpers
load as-nobody

setup_file() {
  common_setup
  need namespaces mmdebstrap || return 0
  export BASE=$PWD/base
  mmdebstrap --quiet --variant=apt --include=gcc,libc6-dev,make,python3-venv trixie "$BASE"
  cp -R "$DIST" "$BASE/dist"
  # pip's isolated build finds its back end here, so the system needs no index and no certificates.
  HOME=$USER_HOME python3 -m pip download --quiet --dest "$BASE/wheels" hatchling
}

setup() {
  common_setup
  cp -a "$BASE" root
}

add_packages() {
  DEBIAN_FRONTEND=noninteractive unshare --mount --pid --fork --mount-proc --root=root \
    sh -ec 'apt-get -qq update; apt-get -qq -y --no-install-recommends install "$@"' - "$@" >/dev/null
}

pip_install() {
  as_nobody python3 -m venv venv
  as_nobody pip install --quiet --no-index "$@"
}

# assert_guards_gcc PREFIX
assert_guards_gcc() {
  write_lines root/tmp/hello.c 'int main(void) { return 0; }'
  as_nobody "$1/bin/buildguard" make hello.o
  run -0 as_nobody "$1/bin/buildguardctl" report
  assert_contains "$output" hello.c
}

optional_parts() {
  (cd "root$1/lib/buildguard" && find . -name 'buildguard-*' -printf '%f\n' -o -name '*spill*' -printf '%f\n' | sort | xargs)
}

EVERY_PART='buildguard-confine buildguard-seccomp libbuildguard-spill.so'

@test "the wheel" {
  pip_install --find-links /dist buildguard-bin
  assert_guards_gcc /tmp/venv
  assert_equal "$(optional_parts /tmp/venv)" "$EVERY_PART"
}

@test "the tarball" {
  as_nobody sh -c 'mkdir -p ~/.local
    tar -xf /dist/buildguard-*-linux-"$(uname -m)".tar.gz -C ~/.local --strip-components=1'
  assert_guards_gcc /tmp/.local
  assert_equal "$(optional_parts /tmp/.local)" "$EVERY_PART"
}

@test "pip builds the source archive with every mode, from a compiler and make alone" {
  pip_install --find-links /wheels "/dist/$(cd "$DIST" && echo buildguard-*[0-9].[0-9].tar.gz)"
  assert_guards_gcc /tmp/venv
  assert_equal "$(optional_parts /tmp/venv)" "$EVERY_PART"
  as_nobody buildguard --seccomp true
}

@test "configure builds the source archive without the autotools" {
  add_packages pkg-config libjansson-dev libxxhash-dev
  as_nobody sh -ec 'tar -xf /dist/buildguard-*[0-9].[0-9].tar.gz; cd buildguard-*
    ./configure --quiet --prefix="$HOME/.local"; make -s -j "$(nproc)" install' >/dev/null
  assert_guards_gcc /tmp/.local
}

@test "pip builds a git URL, with the modes whose libraries are installed" {
  add_packages pkg-config libjansson-dev libxxhash-dev autoconf automake git libseccomp-dev
  git clone --quiet --bare --no-hardlinks "$SOURCE_DIR" root/checkout
  chown -R 65534 root/checkout
  pip_install --find-links /wheels git+file:///checkout
  assert_guards_gcc /tmp/venv
  assert_equal "$(optional_parts /tmp/venv)" buildguard-seccomp
}
