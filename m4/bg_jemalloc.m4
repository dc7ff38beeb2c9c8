dnl BG_JEMALLOC
dnl Looks for the position-independent archive of jemalloc, which only spilling needs, and sets the
dnl conditional HAVE_JEMALLOC. The shared library will not do: as a dependency of a preloaded
dnl library it comes after the C library, whose malloc would win.
AC_DEFUN([BG_JEMALLOC], [
  AC_ARG_WITH([jemalloc],
    [AS_HELP_STRING([--with-jemalloc], [build --spill (default: if jemalloc is found)])], [],
    [with_jemalloc=check])
  AC_ARG_VAR([JEMALLOC_CFLAGS], [compiler flags for jemalloc])
  AC_ARG_VAR([JEMALLOC_LIBS], [linker flags for a position-independent archive of jemalloc])
  : "${JEMALLOC_LIBS:=-ljemalloc_pic}"
  have_jemalloc=no
  AS_IF([test "$with_jemalloc" != no], [
    AC_MSG_CHECKING([for libjemalloc_pic.a on a 64-bit glibc system])
    bg_saved_libs=$LIBS
    bg_saved_cflags=$CFLAGS
    CFLAGS="$CFLAGS $JEMALLOC_CFLAGS"
    LIBS="$JEMALLOC_LIBS -pthread -lm -ldl $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <jemalloc/jemalloc.h>
#if !defined __GLIBC__ || !defined __LP64__ || JEMALLOC_VERSION_MAJOR < 5
#error unsupported
#endif]], [[return mallctl("version", 0, 0, 0, 0);]])], [have_jemalloc=yes])
    LIBS=$bg_saved_libs
    CFLAGS=$bg_saved_cflags
    AC_MSG_RESULT([$have_jemalloc])
    AS_CASE([$have_jemalloc,$with_jemalloc],
      [no,check], [AC_MSG_NOTICE([building without --spill, which needs jemalloc 5 or later])],
      [no,*], [AC_MSG_ERROR([libjemalloc_pic.a is missing (Debian: libjemalloc-dev)])])])
  AM_CONDITIONAL([HAVE_JEMALLOC], [test "$have_jemalloc" = yes])
])
