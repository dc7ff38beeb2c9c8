/* What every Check program shares. main.c runs the suite that the program's own file returns. */
#pragma once

#include <check.h>

Suite *unit_suite(void);

/* Adds a test case whose time-out only catches hangs: Check's own 4 s fail on a busy machine. */
TCase *unit_add_case(Suite *suite, const char *name);
