dnl BG_OPTIONAL_LIBRARY(MODULE, PREFIX, VERSION, FEATURE)
dnl Looks for a pkg-config module that only FEATURE needs, and sets the conditional HAVE_PREFIX.
dnl --with-MODULE makes its absence an error, and --without-MODULE leaves FEATURE out.
AC_DEFUN([BG_OPTIONAL_LIBRARY], [
  AC_ARG_WITH([$1],
    [AS_HELP_STRING([--with-$1], [build $4 (default: if $1 is found)])], [], [with_$1=check])
  have_$1=no
  AS_IF([test "$with_$1" != no],
    [PKG_CHECK_MODULES([$2], [$1 >= $3], [have_$1=yes],
      [AS_IF([test "$with_$1" = check],
        [AC_MSG_NOTICE([building without $4, which needs $1 $3 or later])],
        [AC_MSG_ERROR([$1 $3 or later is missing (Debian: $1-dev; Fedora: $1-devel)])])])])
  AM_CONDITIONAL([HAVE_$2], [test "$have_$1" = yes])
])
