#include "tools/identify.h"

#include "base/freestanding.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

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

/* Whether name is the first length bytes of wanted, with any version suffix, and with no prefix or
 * one of at least min_parts, such as the three of x86_64-linux-gnu-. */
static bool is_variant(const char *name, const char *wanted, size_t length, size_t min_parts)
{
    size_t part_count = 0;
    for (const char *start = name; *start && length; start++) {
        if (start != name && (start[-1] != '-' || ++part_count < min_parts))
            continue;
        size_t same = 0;
        while (same < length && start[same] == wanted[same])
            same++;
        if (same == length && is_version_suffix(start + length))
            return true;
    }
    return false;
}

static bool is_little_known(const struct tool *tool)
{
    return tool->grammar >= GRAMMAR_TRANSLATOR;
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
        if (is_separator(*at) && is_variant(name, item, (size_t)(at - item), 1))
            return true;
        if (!*at)
            break;
        if (is_separator(*at) || *at == '/')
            item = at + 1;
    }
    return false;
}

/* Packagers move a program aside, and put a script in its place: to .NAME-wrapped in Nix, to
 * .NAME.bin in OpenWrt's SDK, and so on. OCaml's compilers come as NAME.opt and NAME.byte. */
static const char *unwrap_name(const char *name, char *buffer)
{
    static const char ENDINGS[][12] = {"-wrapped", "-wrapped_", ".bin",     ".real", "-real",
                                       ".br_real", ".orig",     ".distrib", ".opt",  ".byte"};
    const char *start = name + (name[0] == '.');
    for (size_t length = 0; start[length] && length < NAME_MAX; length++) {
        buffer[length] = '\0';
        for (size_t i = 0; i < sizeof ENDINGS / sizeof *ENDINGS; i++)
            if (string_is(start + length, ENDINGS[i]))
                return buffer;
        buffer[length] = start[length];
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
    bool has_dash = string_find(name, "-");
    for (const struct tool *tool = TOOLS; tool < TOOLS + sizeof TOOLS / sizeof *TOOLS; tool++)
        if ((has_dash || name[0] == tool->name[0]) &&
            is_variant(name, tool->name, string_length(tool->name),
                       is_little_known(tool) ? 2 : 1) &&
            (!(tool->traits & TOOL_IN_GO_TREE) || is_in_go_tree(path)))
            return tool;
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
    program->tool = tool && !(listed && is_little_known(tool)) ? tool : &LISTED_TOOL;
    /* A script named build-gcc may be a whole build, and one named gcc may keep a log. */
    bool is_front = program->tool->grammar == GRAMMAR_CACHE || (kind == FILE_SCRIPT && !listed);
    program->role = is_front ? PROGRAM_FRONT : PROGRAM_COMPILER;
}

size_t program_count_loader_words(const char *path, char *const *argv)
{
    /* The others, such as --list, make the loader do something else than run the program. */
    static const char WITH_VALUE[][24] = {
        "--library-path",         "--preload",          "--argv0", "--audit", "--inhibit-rpath",
        "--glibc-hwcaps-prepend", "--glibc-hwcaps-mask"};
    const char *name = string_basename(path);
    if (!argv || !argv[0] || !string_find(name, ".so") ||
        !(string_after(name, "ld-") || string_after(name, "ld.") || string_after(name, "ld64.")))
        return 0;
    size_t count = 1;
    while (argv[count] && argv[count][0] == '-') {
        size_t taken = string_is(argv[count], "--inhibit-cache") || string_is(argv[count], "--");
        for (size_t i = 0; i < sizeof WITH_VALUE / sizeof *WITH_VALUE; i++)
            taken = argv[count + 1] && string_is(argv[count], WITH_VALUE[i]) ? 2 : taken;
        if (!taken)
            return 0;
        count += taken;
    }
    return argv[count] ? count : 0;
}

void program_identify_command(struct program *program, const char *path, char *const *argv,
                              const char *extra_names)
{
    size_t loader_words = program_count_loader_words(path, argv);
    if (loader_words)
        program_identify(program, argv[loader_words], extra_names);
    if (!loader_words || program->role != PROGRAM_COMPILER)
        program_identify(program, path, extra_names);
}
