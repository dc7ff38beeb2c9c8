# BG_SHIM
# Sets BUILD_SHIM and SHIM_CPU_FLAGS. On aarch64, gcc's atomics call into libgcc, which needs a
# symbol that only glibc has. A shim that held them would stop every program on musl.
AC_DEFUN([BG_SHIM], [
AC_ARG_ENABLE([shim],
  [AS_HELP_STRING([--disable-shim], [do not build the preload shim])], [], [enable_shim=yes])
AM_CONDITIONAL([BUILD_SHIM], [test "$enable_shim" = yes])

bg_saved_cflags=$CFLAGS
CFLAGS="-Werror -mno-outline-atomics"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([int probe;])], [AC_SUBST([SHIM_CPU_FLAGS], [-mno-outline-atomics])])
CFLAGS=$bg_saved_cflags
])
