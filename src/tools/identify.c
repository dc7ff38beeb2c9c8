#include "tools/identify.h"

#include "base/freestanding.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef BUILDING_SHIM
#pragma weak syscall
#endif

#define TOOL(name, grammar, traits) {name, grammar, traits},
static const struct tool TOOLS[] = {
#include "tools/table.def"
};
static const struct tool LISTED_TOOL = {"", GRAMMAR_GENERIC, 0};

/* Accepts "", "-12", "-14.0" and MinGW's "-12-posix", but not the loader's "-2.31.so". */
static bool is_version_suffix(const char *suffix)
{
    if (suffix[0] == '-' && suffix[1] >= '0' && suffix[1] <= '9')
        for (suffix++; (*suffix >= '0' && *suffix <= '9') || *suffix == '.';)
            suffix++;
    return !*suffix || string_is(suffix, "-posix") || string_is(suffix, "-win32");
}

/* Whether name is the first length bytes of wanted, with any target prefix and version suffix. A
 * prefix such as x86_64-linux-gnu- ends at any dash. */
static bool is_variant(const char *name, const char *wanted, size_t length)
{
    for (const char *start = name; *start && length; start++) {
        if (start != name && start[-1] != '-')
            continue;
        size_t same = 0;
        while (same < length && start[same] == wanted[same])
            same++;
        if (same == length && is_version_suffix(start + length))
            return true;
    }
    return false;
}

static bool is_separator(char character)
{
    return (unsigned char)character <= ' ' || character == ',' || character == '"' ||
           character == '\'';
}

/* The list is as typed: commas or blanks separate its items, which may be paths. */
bool program_is_listed(const char *name, const char *list)
{
    for (const char *item = list, *at = list; at; at++) {
        if (is_separator(*at) && is_variant(name, item, (size_t)(at - item)))
            return true;
        if (!*at)
            break;
        if (is_separator(*at) || *at == '/')
            item = at + 1;
    }
    return false;
}

/* Nix moves a program aside as .NAME-wrapped, and puts a script in its place. */
static const char *unwrap_name(const char *name, char *buffer)
{
    for (size_t length = 0; name[0] == '.' && name[length + 1] && length < NAME_MAX; length++) {
        const char *rest = string_after(name + length + 1, "-wrapped");
        buffer[length] = '\0';
        if (rest && (!*rest || string_is(rest, "_")))
            return buffer;
        buffer[length] = name[length + 1];
    }
    return name;
}

static bool is_in_go_tree(const char *path)
{
    while (*path && !string_after(path, "/pkg/tool/"))
        path++;
    return *path;
}

const struct tool *tool_named(const char *path, const char *extra_names)
{
    char buffer[NAME_MAX];
    const char *name = unwrap_name(string_basename(path), buffer);
    for (size_t i = 0; i < sizeof TOOLS / sizeof *TOOLS; i++) {
        size_t length = 0;
        while (TOOLS[i].name[length])
            length++;
        if (is_variant(name, TOOLS[i].name, length) &&
            (!(TOOLS[i].traits & TOOL_IN_GO_TREE) || is_in_go_tree(path)))
            return &TOOLS[i];
    }
    return program_is_listed(name, extra_names) ? &LISTED_TOOL : NULL;
}

/* Not realpath, which allocates, and would take /proc/PID/root for our own root. */
bool program_resolve(const char *path, char *resolved)
{
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return false;
    char link[40];
    string_append_number(string_append(link, "/proc/self/fd/"), (unsigned long)fd);
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, resolved, PATH_MAX - 1);
    syscall(SYS_close, fd);
    if (length > 0)
        resolved[length] = '\0';
    else /* there is no /proc, and the kernel has just found that path fits */
        string_append(resolved, path);
    return true;
}

enum file_kind {
    FILE_UNUSABLE,
    FILE_SCRIPT,
    FILE_BINARY,
};

static enum file_kind read_file_kind(const char *path)
{
    if (syscall(SYS_faccessat, AT_FDCWD, path, X_OK) != 0)
        return FILE_UNUSABLE;
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) /* a script must be readable, but a binary need not be */
        return FILE_BINARY;
    char magic[2];
    long length = syscall(SYS_read, fd, magic, sizeof magic);
    syscall(SYS_close, fd);
    if (length < 0) /* a directory */
        return FILE_UNUSABLE;
    return length == sizeof magic && magic[0] == '#' && magic[1] == '!' ? FILE_SCRIPT : FILE_BINARY;
}

void program_identify(struct program *program, const char *path, const char *extra_names)
{
    program->tool = NULL;
    program->role = program_resolve(path, program->resolved) ? PROGRAM_OTHER : PROGRAM_MISSING;
    if (program->role == PROGRAM_MISSING)
        return;
    /* The resolved name comes first: Debian's /usr/lib/ccache/gcc is ccache. The name as given
     * still counts, for programs such as rustup that answer to many. */
    const struct tool *tool = tool_named(program->resolved, NULL);
    tool = tool ? tool : tool_named(path, NULL);
    bool listed = program_is_listed(string_basename(program->resolved), extra_names) ||
                  program_is_listed(string_basename(path), extra_names);
    if (!tool && !listed)
        return;
    enum file_kind kind = read_file_kind(path);
    if (kind == FILE_UNUSABLE) {
        program->role = PROGRAM_MISSING;
        return;
    }
    program->tool = tool ? tool : &LISTED_TOOL;
    /* A script named build-gcc may be a whole build, and one named gcc may keep a log. */
    bool is_front = program->tool->grammar == GRAMMAR_CACHE || (kind == FILE_SCRIPT && !listed);
    program->role = is_front ? PROGRAM_FRONT : PROGRAM_COMPILER;
}
