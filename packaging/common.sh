# shellcheck shell=sh
# What the packaging scripts share. They build in a scratch copy, so the source tree may be
# read-only or already configured, and is left as it was. The caller sets $top.

: "${top:?}"

# Downloads and toolchains, which later runs reuse.
# shellcheck disable=SC2034 # the callers use it
cache=${RELEASE_CACHE:-${XDG_CACHE_HOME:-${HOME:-}/.cache}/buildguard-release}

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

project_version() {
  sed -n 's/^AC_INIT([^,]*, *\[\([^]]*\)\].*/\1/p' "$top/configure.ac"
}

# Sets $scratch to a directory that is removed on exit.
make_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 1' HUP INT TERM
}

# output_directory [DIR]: the absolute path of DIR, or of dist/ in the source tree.
output_directory() {
  case $#:${1:-} in
    0:) set -- "$top/dist" ;;
    1:[!-]*) ;;
    *) die "usage: $0 [OUTPUT_DIRECTORY]" ;;
  esac
  mkdir -p "$1" && (CDPATH='' cd "$1" && pwd)
}

# Run in the source tree. git knows what is source, and still lists a file that was just deleted.
list_source() {
  if [ -e .git ] && files=$(git -c core.quotePath=false ls-files -co --exclude-standard); then
    echo "$files" | while IFS= read -r file; do [ ! -e "$file" ] || echo "$file"; done
  else
    find . \( -path './.*' -o -path './_*' -o -path ./build -o -path ./dist \) -prune -o \
      ! -type d -print
  fi 2>/dev/null
}

# copy_source DIR
copy_source() {
  mkdir -p "$1"
  (cd "$top" && list_source | tar -cf - -T -) | tar -xf - -C "$1"
  chmod -R u+w "$1"
  [ ! -f "$1/config.status" ] || make -s -C "$1" distclean
}

# write_archive DIR FILE: a .tar.gz that depends on nothing but DIR's names and contents. Equal times
# also keep make from running autoconf again.
write_archive() {
  tar -cf "$2" --use-compress-program='gzip -9n' -C "${1%/*}" --format=gnu --sort=name --owner=0 \
    --group=0 --numeric-owner --mode=u+w,a+rX,go-w,a-s --mtime="@${SOURCE_DATE_EPOCH:-0}" "${1##*/}"
}

die_for_lack() {
  die "$*
On Debian and Ubuntu, this installs all that the build needs:
  apt-get install$(awk '$1 == "build" && $3 != "-" { printf " %s", $2 }' "$top/packages.txt")"
}

check_build_tools() {
  missing=''
  set -- "${CC:-cc}" make
  [ -d libraries ] || set -- "$@" pkg-config
  [ -f configure ] || set -- "$@" autoconf automake
  for tool; do
    command -v "${tool%% *}" >/dev/null || missing="$missing $tool"
  done
  [ -z "$missing" ] || die_for_lack "cannot build buildguard without:$missing"
}
