#include "shim/image.h"

#include "shim/system.h"

#define HEAD_BYTES 256     /* as much as the kernel reads of a #! line */
#define MAX_SCRIPT_DEPTH 4 /* the kernel's limit on interpreters that are scripts themselves */
#define MAX_SEGMENTS 64

/* The linker's name for our own ELF header. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

union head {
    char text[HEAD_BYTES + 1];
    Elf32_Ehdr narrow;
    Elf64_Ehdr wide;
};

static long read_at(long fd, void *buffer, size_t bytes, unsigned long offset)
{
    return syscall(SYS_lseek, fd, offset, SEEK_SET) < 0 ? -1 : syscall(SYS_read, fd, buffer, bytes);
}

/* A path that is too long to check is given the benefit of the doubt. */
static bool has_loader(long fd, unsigned long offset)
{
    char path[HEAD_BYTES];
    long length = read_at(fd, path, sizeof path - 1, offset);
    if (length <= 0)
        return false;
    path[length] = '\0';
    return string_length(path) == sizeof path - 1 || system_may(path, X_OK);
}

static enum image_kind examine_segments(long fd, const union head *head)
{
    bool is_wide = head->text[EI_CLASS] == ELFCLASS64;
    size_t count = is_wide ? head->wide.e_phnum : head->narrow.e_phnum;
    unsigned long offset = is_wide ? head->wide.e_phoff : head->narrow.e_phoff;
    if (count == 0 || count > MAX_SEGMENTS)
        return IMAGE_UNKNOWN;
    for (size_t i = 0; i < count; i++) {
        union {
            Elf32_Phdr narrow;
            Elf64_Phdr wide;
        } segment;
        size_t bytes = is_wide ? sizeof segment.wide : sizeof segment.narrow;
        if (read_at(fd, &segment, bytes, offset + i * bytes) != (long)bytes)
            return IMAGE_UNKNOWN;
        if (segment.narrow.p_type == PT_INTERP)
            return has_loader(fd, is_wide ? segment.wide.p_offset : segment.narrow.p_offset)
                       ? IMAGE_DYNAMIC
                       : IMAGE_UNKNOWN;
    }
    return IMAGE_STATIC;
}

static enum image_kind examine_elf(long fd, const union head *head)
{
    const Elf32_Ehdr *header = &head->narrow; /* both classes begin alike */
    bool is_native = header->e_machine == __ehdr_start.e_machine &&
                     header->e_ident[EI_CLASS] == __ehdr_start.e_ident[EI_CLASS];
    if (!is_native && !(header->e_machine == EM_386 && __ehdr_start.e_machine == EM_X86_64))
        return IMAGE_FOREIGN;
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return IMAGE_UNKNOWN;
    enum image_kind kind = examine_segments(fd, head);
    return is_native || kind == IMAGE_UNKNOWN ? kind : IMAGE_32_BIT;
}

/* Whether the kernel will have the loader distrust the environment. */
static bool gains_privilege(const char *path, const struct stat *status)
{
    long user = syscall(SYS_getuid), group = syscall(SYS_getgid);
    long new_user = status->st_mode & S_ISUID ? (long)status->st_uid : syscall(SYS_geteuid);
    long new_group = status->st_mode & S_ISGID ? (long)status->st_gid : syscall(SYS_getegid);
    return new_user != user || new_group != group ||
           (user != 0 && syscall(SYS_getxattr, path, "security.capability", NULL, 0) > 0);
}

/* A script is IMAGE_TEXT, with its first line in head. path may point into head. */
static enum image_kind examine_file(const char *path, union head *head)
{
    struct stat status;
    if (!system_stat(path, &status) || !S_ISREG(status.st_mode) || !system_may(path, X_OK))
        return IMAGE_UNKNOWN;
    bool is_privileged = gains_privilege(path, &status);
    long fd = system_open(path);
    long length = fd < 0 ? -1 : syscall(SYS_read, fd, head->text, HEAD_BYTES);
    head->text[length < 0 ? 0 : length] = '\0';
    enum image_kind kind = length < 0 ? IMAGE_UNKNOWN : IMAGE_TEXT;
    if (length >= (long)sizeof head->wide && string_after(head->text, ELFMAG))
        kind = examine_elf(fd, head);
    if (fd >= 0)
        syscall(SYS_close, fd);
    return kind != IMAGE_TEXT && is_privileged ? IMAGE_SET_ID : kind;
}

static const char *cut_interpreter(char *line)
{
    char *start = line + string_length("#!");
    while (*start == ' ' || *start == '\t')
        start++;
    char *end = start;
    while (*end && *end != ' ' && *end != '\t' && *end != '\n')
        end++;
    *end = '\0';
    return start;
}

enum image_kind image_examine(const char *path, bool *is_script)
{
    union head head;
    for (int depth = 0; depth <= MAX_SCRIPT_DEPTH; depth++) {
        if (is_script)
            *is_script = depth > 0;
        enum image_kind kind = examine_file(path, &head);
        if (kind != IMAGE_TEXT || !string_after(head.text, "#!"))
            return kind;
        path = cut_interpreter(head.text);
    }
    return IMAGE_UNKNOWN;
}
