AC_PREREQ([2.69])
AC_INIT([buildguard], [0.1.0])
AC_CONFIG_SRCDIR([wrapper/buildguard.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_PROG_AWK
AC_REQUIRE_AUX_FILE([tap-driver.sh])
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11], [],
  [AC_MSG_ERROR([jansson is missing (Debian: libjansson-dev; Fedora: jansson-devel)])])
dnl xxHash is compiled in from its header: one library less to load before every compile.
AC_CHECK_HEADER([xxhash.h], [],
  [AC_MSG_ERROR([xxhash.h is missing (Debian: libxxhash-dev; Fedora: xxhash-devel)])])

dnl buildguardctl loads NVML at run time. Before glibc 2.34, dlopen has a library of its own.
AC_CHECK_FUNC([dlopen], [], [AC_SUBST([DL_LIBS], [-ldl])])

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

BG_STATIC

BG_SHIM
BG_JEMALLOC
BG_OPTIONAL_LIBRARY([libcgroup], [LIBCGROUP], [2.0], [--confine])
BG_OPTIONAL_LIBRARY([libseccomp], [LIBSECCOMP], [2.5], [--seccomp])

BG_RELATIVE_PATH([bin_to_pkglib], [$bindir], [$libdir/$PACKAGE])
BG_RELATIVE_PATH([pkglib_to_bin], [$libdir/$PACKAGE], [$bindir])
AC_DEFINE_UNQUOTED([BIN_TO_PKGLIB], ["$bin_to_pkglib"], [The way from the programs to the shim.])
AC_DEFINE_UNQUOTED([PKGLIB_TO_BIN], ["$pkglib_to_bin"], [The way from the shim to the programs.])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
