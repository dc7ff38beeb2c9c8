/* The one table of programs that the gate knows. The shim includes this too, so it calls nothing
 * and holds no pointers for the loader to relocate. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum program_kind {
    PROGRAM_OTHER,
    PROGRAM_CACHE, /* never a job while the shim can catch the compiler that it starts */
    /* From here on they are jobs. */
    PROGRAM_DRIVER,
    PROGRAM_NVCC,
    PROGRAM_RUSTC,
    PROGRAM_LINKER,
    PROGRAM_EXTRA, /* named by --compiler */
};

static inline bool program_is_job(enum program_kind kind)
{
    return kind >= PROGRAM_DRIVER;
}

/* What follows prefix in text, or NULL. */
static inline const char *program_skip(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return *prefix ? NULL : text;
}

static inline const char *program_name(const char *path)
{
    for (const char *at = path; *at; at++)
        if (*at == '/')
            path = at + 1;
    return path;
}

/* Accepts "", "-12", "-14.0" and MinGW's "-12-posix", but not the loader's "-2.31.so". */
static inline bool program_is_version(const char *suffix)
{
    if (suffix[0] == '-' && suffix[1] >= '0' && suffix[1] <= '9')
        for (suffix++; (*suffix >= '0' && *suffix <= '9') || *suffix == '.';)
            suffix++;
    const char *posix = program_skip(suffix, "-posix"), *win32 = program_skip(suffix, "-win32");
    return !*suffix || (posix && !*posix) || (win32 && !*win32);
}

/* The list is as typed: parted by commas or blanks, and its items may be paths. */
static inline bool program_is_listed(const char *name, const char *list)
{
    for (const char *at = list; at && *at && *name; at++) {
        bool starts_item = at == list || (unsigned char)at[-1] <= ' ' || at[-1] == ',' ||
                           at[-1] == '/' || at[-1] == '"' || at[-1] == '\'';
        const char *end = starts_item ? program_skip(at, name) : NULL;
        if (end && ((unsigned char)*end <= ' ' || *end == ',' || *end == '"' || *end == '\''))
            return true;
    }
    return false;
}

/* extra_names is the --compiler list, or NULL. */
static inline enum program_kind program_kind(const char *path, const char *extra_names)
{
    static const struct {
        char name[15];
        unsigned char kind;
    } PROGRAMS[] = {
        {"gcc", PROGRAM_DRIVER},     {"g++", PROGRAM_DRIVER},      {"cc", PROGRAM_DRIVER},
        {"c++", PROGRAM_DRIVER},     {"gfortran", PROGRAM_DRIVER}, {"clang", PROGRAM_DRIVER},
        {"clang++", PROGRAM_DRIVER}, {"icx", PROGRAM_DRIVER},      {"icpx", PROGRAM_DRIVER},
        {"nvcc", PROGRAM_NVCC},      {"rustc", PROGRAM_RUSTC},     {"ld", PROGRAM_LINKER},
        {"ld.bfd", PROGRAM_LINKER},  {"ld.gold", PROGRAM_LINKER},  {"ld.lld", PROGRAM_LINKER},
        {"ld.mold", PROGRAM_LINKER}, {"lld", PROGRAM_LINKER},      {"mold", PROGRAM_LINKER},
        {"ccache", PROGRAM_CACHE},   {"sccache", PROGRAM_CACHE},   {"distcc", PROGRAM_CACHE},
    };
    const char *name = program_name(path);
    /* A target prefix such as x86_64-linux-gnu- ends at any dash. */
    for (const char *start = name; *start; start++) {
        if (start != name && start[-1] != '-')
            continue;
        for (size_t i = 0; i < sizeof PROGRAMS / sizeof *PROGRAMS; i++) {
            const char *suffix = program_skip(start, PROGRAMS[i].name);
            if (suffix && program_is_version(suffix))
                return (enum program_kind)PROGRAMS[i].kind;
        }
    }
    return program_is_listed(name, extra_names) ? PROGRAM_EXTRA : PROGRAM_OTHER;
}
