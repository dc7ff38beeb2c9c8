#!/usr/bin/env bats
# Configure runs probe the compiler in odd ways and read its stderr. They must find the same.

load helpers
load gate

@test "Autoconf finds the same with the shim and with CC=\"buildguard gcc\" as without" {
  need autoconf shim
  cat >configure.ac <<'AC'
AC_INIT([probe], [1])
AC_CONFIG_HEADERS([config.h])
AC_PROG_CC
AC_PROG_CPP
AC_CHECK_HEADERS([unistd.h no-such-header.h])
AC_CHECK_FUNCS([pipe2 no_such_function])
AC_CHECK_SIZEOF([long])
AC_SEARCH_LIBS([cos], [no-such-library m])
AC_LANG_WERROR
AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [AC_DEFINE([SILENT], [1], [Nothing on stderr])])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#warning loud])], [AC_DEFINE([LOUD], [1], [A warning is lost])])
AC_OUTPUT
AC
  autoconf
  autoheader
  mkdir plain shim launcher
  (cd plain && ../configure >said 2>&1)
  (cd shim && buildguard ../configure >said 2>&1)
  (cd launcher && ../configure CC="buildguard gcc" 2>&1 | sed 's/buildguard gcc/gcc/g' >said)
  grep -q 'define SILENT 1' plain/config.h
  diff plain/said shim/said
  diff plain/config.h shim/config.h
  diff plain/said launcher/said
  diff plain/config.h launcher/config.h
  assert_equal "$(journal 'map(.outcome | values) | unique')" '["failed","ok"]'
  assert_nothing_left
}

write_cmake_project() {
  echo 'int main(void) { return 0; }' >main.c
  cat >CMakeLists.txt <<'CMAKE'
cmake_minimum_required(VERSION 3.21)
project(probe C)
include(CheckCCompilerFlag)
include(CheckSymbolExists)
include(CheckTypeSize)
check_c_compiler_flag(-Wall HAVE_WALL)
check_c_compiler_flag(-Wnon-virtual-dtor HAVE_CXX_ONLY_FLAG)
check_symbol_exists(no_such_function stdio.h HAVE_NONE)
check_type_size(long LONG_SIZE)
add_executable(program main.c)
CMAKE
}

@test "CMake finds the same with the shim as without, and the next build has nothing to do" {
  need cmake ninja shim
  write_cmake_project
  cmake -G Ninja -B tree >plain.said
  mv tree plain
  buildguard cmake -G Ninja -B tree >gated.said
  diff <(sed 's/done (.*//' plain.said) <(sed 's/done (.*//' gated.said)
  diff plain/CMakeCache.txt tree/CMakeCache.txt
  diff plain/build.ninja tree/build.ninja
  diff plain/CMakeFiles/*/CMakeCCompiler.cmake tree/CMakeFiles/*/CMakeCCompiler.cmake
  buildguard cmake --build tree
  assert_equal "$(ended "$PWD/main.c" .outcome)" ok
  assert_contains "$(cmake --build tree)" "no work to do"
}

@test "CMake's compiler and linker launchers gate the compile and the link" {
  need cmake
  write_cmake_project
  cmake -B tree -DCMAKE_C_COMPILER_LAUNCHER=buildguard -DCMAKE_C_LINKER_LAUNCHER=buildguard
  cmake --build tree
  tree/program
  assert_equal "$(ended "$PWD/main.c" .outcome) $(ended program .outcome)" "ok ok"
}
