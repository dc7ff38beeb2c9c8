# BG_STATIC
# --with-static, for binaries that are carried to other systems. Call it once jansson is found.
AC_DEFUN([BG_STATIC], [
AC_ARG_WITH([static],
  [AS_HELP_STRING([--with-static=json|all],
    [link jansson, or the C library too, statically; by default only bin/buildguard is static])],
  [], [with_static=auto])
bg_static_libc=0
AS_CASE([$with_static],
  [no], [],
  [auto], [BG_STATIC_WRAPPER
    with_static=no],
  [json], [JANSSON_LIBS="-Wl,-Bstatic $JANSSON_LIBS -Wl,-Bdynamic"],
  [all|yes], [
    LDFLAGS="$LDFLAGS -static"
    bg_static_libc=1
    AC_LINK_IFELSE([AC_LANG_PROGRAM()], [],
      [AC_MSG_ERROR([libc.a is missing (Debian: libc6-dev; Fedora: glibc-static)])])],
  [AC_MSG_ERROR([--with-static takes json or all, not '$with_static'])])
AC_DEFINE_UNQUOTED([STATIC_LIBC], [$bg_static_libc], [1 if the C library is linked statically.])
AS_IF([test "$with_static" != no], [
  bg_libs=$LIBS
  LIBS="$JANSSON_LIBS $bg_libs"
  AC_LINK_IFELSE([AC_LANG_CALL([], [json_object])], [],
    [AC_MSG_ERROR([libjansson.a is missing (Debian: libjansson-dev; Alpine: jansson-static)])])
  LIBS=$bg_libs])])

# The wrapper starts before every compile, and a static one saves a quarter of what a job costs.
# A sanitizer's run-time library cannot be linked statically.
AC_DEFUN([BG_STATIC_WRAPPER], [
AC_MSG_CHECKING([whether the wrapper can be linked statically])
bg_ldflags=$LDFLAGS bg_libs=$LIBS
LDFLAGS="$LDFLAGS -static" LIBS="$JANSSON_LIBS $LIBS"
AC_LINK_IFELSE([AC_LANG_CALL([], [json_object])], [bg_static_wrapper=yes], [bg_static_wrapper=no])
AS_CASE(["$CC $CFLAGS $LDFLAGS"], [*-fsanitize*], [bg_static_wrapper=no])
LDFLAGS=$bg_ldflags LIBS=$bg_libs
AC_MSG_RESULT([$bg_static_wrapper])
AS_IF([test "$bg_static_wrapper" = yes], [WRAPPER_LDFLAGS=-static])
AC_SUBST([WRAPPER_LDFLAGS])])
