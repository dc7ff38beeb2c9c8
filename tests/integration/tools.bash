# What the tests of other people's build tools share: `load helpers`, then `load tools`.
#
# Tools that Debian lacks are installed by name, once, under TOOLS_DIR.

export TOOLS_DIR=${TOOLS_DIR:-$VM_CACHE/tools}

## Tools

# install_once DIR COMMAND...: a marker, written last, tells a whole installation from a broken one.
install_once() {
  local dir=$1
  shift
  mkdir -p "$TOOLS_DIR"
  (
    flock 9
    [ "$(cat "$dir/installed" 2>/dev/null)" != "$*" ] || exit 0
    rm -rf "$dir"
    HOME=$USER_HOME "$@" >"$dir.log" 2>&1 && echo "$*" >"$dir/installed"
  ) 9>"$dir.lock" || lacking "cannot install ${dir##*/}: see $dir.log"
}

make_venv() {
  python3 -m venv "$1" && "$1/bin/pip" install --no-compile "${@:2}"
}

# use_pypi NAME REQUIREMENT...: puts a virtual environment that holds them first on PATH.
use_pypi() {
  local dir=$TOOLS_DIR/$1
  need python3
  install_once "$dir" make_venv "$dir" "${@:2}"
  PATH=$dir/bin:$PATH
}

# use_conda PROGRAM SPEC: puts conda-forge's PROGRAM first on PATH, and nothing that came with it.
use_conda() {
  local dir=$TOOLS_DIR/conda-${2//[^a-z0-9.]/-}
  [ -e "$dir/installed" ] || need micromamba
  install_once "$dir" micromamba create --yes --prefix "$dir" --channel conda-forge "$2"
  mkdir -p "$BATS_TEST_TMPDIR/conda"
  ln -sf "$dir/bin/$1" "$BATS_TEST_TMPDIR/conda"
  PATH=$BATS_TEST_TMPDIR/conda:$PATH
}

## A build that is too much for its limit

# write_units DIR: three sources, each of which costs gcc about 60 MiB and half a second.
write_units() {
  local name
  mkdir -p "$1"
  for name in a b c; do
    echo "int $name = sizeof((char[]){[0 ... 599999] = 1});" >"$1/$name.c"
  done
}

# write_make_project DIR: the units, and a Makefile that links them with $(CC).
write_make_project() {
  write_units "$1"
  # shellcheck disable=SC2016 # make expands them
  printf 'units.so: a.o b.o c.o\n\t$(CC) -shared -o $@ $^\n' >"$1/Makefile"
}

# assert_units LIBRARY: it loads, and holds what the three sources define.
assert_units() {
  assert_equal "$(python3 -c 'import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
print(sum(ctypes.c_int.in_dll(library, name).value for name in "abc"))' "$(realpath "$1")")" 1800000
}

# assert_rescued LIMIT COMMAND...: the kernel kills the build without the guard. With the guard it
# kills nothing, and the units pass the gate.
assert_rescued() {
  # In a copy and with another cache, so that nothing is left built.
  cp -a . ../control
  (cd ../control && CCACHE_DIR=$PWD/ccache is_killed "$@")
  run -0 limited "$1" buildguard "${@:2}"
  assert_no_kills "$output"
  assert_equal "$(compiled '(^|/)[abc][.]c$')" 3
}

## Other users

# make_public_dir: sets PUBLIC to a directory that any user can write in, with a copy of buildguard
# in PUBLIC/buildguard. Neither the build tree nor the test's own directory need be open to others.
make_public_dir() {
  PUBLIC=$(mktemp -d /tmp/buildguard-test.XXXXXX)
  mkdir "$PUBLIC/buildguard"
  cp -R "$BUILD_DIR/bin" "$BUILD_DIR/lib" "$PUBLIC/buildguard"
  chmod -R a+rX "$PUBLIC"
  chmod 1777 "$PUBLIC"
}

remove_public_dir() {
  [ -z "${PUBLIC:-}" ] || rm -rf "$PUBLIC"
}

## distcc

is_listening() {
  grep -q "^ *[0-9]*: 0100007F:$(printf %04X "$1") 00000000:0000 0A" /proc/net/tcp
}

# start_worker LIMIT [LAUNCHER]...: a distccd on loopback, which DISTCC_HOSTS then names. It drops
# root, as a packaged one does, so this needs make_public_dir.
start_worker() {
  local port
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  install -d -o nobody "$PUBLIC/worker"
  background env BUILDGUARD_RUNTIME_DIR="$PUBLIC" BUILDGUARD_STATE_DIR="$PUBLIC/worker" \
    TMPDIR="$PUBLIC" limited --report "$PUBLIC/report" "$@" distccd --daemon --no-detach \
    --user nobody --listen 127.0.0.1 --allow 127.0.0.1 --port "$port" --jobs 4 --log-stderr \
    2>>"$PUBLIC/log"
  WORKER=$!
  poll_until is_listening "$port"
  export DISTCC_HOSTS=127.0.0.1:$port/4 DISTCC_FALLBACK=0 DISTCC_BACKOFF_PERIOD=0
}

# stop_worker: leaves the report of `limited` in PUBLIC/report.
stop_worker() {
  kill "$WORKER"
  wait "$WORKER" || true
}
