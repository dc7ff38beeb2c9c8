# BG_STATIC
# --with-static, for binaries that are carried to other systems. Call it once jansson is found.
AC_DEFUN([BG_STATIC], [
AC_ARG_WITH([static],
  [AS_HELP_STRING([--with-static=json|all],
    [link jansson, or the C library too, statically])],
  [], [with_static=no])
bg_static_libc=0
AS_CASE([$with_static],
  [no], [],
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
