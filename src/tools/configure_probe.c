#include "tools/configure_probe.h"

#include "base/number.h"
#include "base/text.h"

#include <string.h>

/* Of Autoconf, CMake, Meson, waf, SCons, and Rust's cc and autocfg crates. */
static const char *const MARKS[] = {
    "/conftest",      "/CMakeTmp",     "/CMakeScratch", "/CompilerId", "/cmTC_",
    "/meson-private", "/.conf_check_", "/.sconf_temp",  "/flag_check", "/autocfg_",
};

bool configure_probe_matches(const char *file, const char *dir)
{
    for (size_t i = 0; i < COUNT_OF(MARKS); i++)
        if (text_starts_with(file, MARKS[i] + 1) || strstr(file, MARKS[i]) ||
            (dir && strstr(dir, MARKS[i])))
            return true;
    return false;
}
