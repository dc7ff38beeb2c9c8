#include "shim/outside.h"

#include "config.h"
#include "shim/system.h"
#include "tools/identify.h"

/* The file has a slot for each process id modulo the first, and then those of the builds. */
#define PROCESS_SLOTS 2048
#define BUILD_SLOTS 64
#define FILE_BYTES \
    ((PROCESS_SLOTS + BUILD_SLOTS * OUTSIDE_KIND_COUNT) * sizeof(struct outside_note))
#define MAX_PATH_BYTES 256
/* Spares nearly every process a look at the build's limit. */
#define LEAST_LARGE_KIB 8192

/* Of this program's start. A child that is forked shares it. */
static struct outside_note own;

struct slot {
    uint64_t key;
    unsigned long index;
};

static uint64_t read_number(const char *text)
{
    uint64_t number = 0;
    while (text && (*text == ' ' || *text == '\t'))
        text++;
    for (; text && *text >= '0' && *text <= '9'; text++)
        number = number * 10 + (uint64_t)(*text - '0');
    return number;
}

/* The number after key in one of the kernel's files, or 0. */
static uint64_t read_figure(const char *path, const char *key)
{
    char text[1536];
    text[system_drain(system_open(path), text, sizeof text - 1)] = '\0';
    const char *line = string_find(text, key);
    return read_number(line ? string_after(line, key) : NULL);
}

static uint64_t key_of(const struct build_facts *facts)
{
    uint64_t key = 0;
    for (const char *at = facts->items[FACT_ID]; *at; at++)
        key = key * 131 + (unsigned char)*at;
    return key;
}

static struct slot slot_of_process(const struct build_facts *facts, pid_t pid)
{
    return (struct slot){key_of(facts) ^ (uint64_t)pid << 32, (unsigned long)pid % PROCESS_SLOTS};
}

static struct slot slot_of_build(const struct build_facts *facts, enum outside_kind kind)
{
    uint64_t key = key_of(facts);
    return (struct slot){key, PROCESS_SLOTS + key % BUILD_SLOTS * OUTSIDE_KIND_COUNT + kind};
}

/* With SYS_read or SYS_write. */
static bool transfer(long call, const struct build_facts *facts, struct slot slot,
                     struct outside_note *note)
{
    const char *tally = facts->items[FACT_TALLY_PATH];
    size_t dir_length = (size_t)(string_basename(tally) - tally);
    char path[MAX_PATH_BYTES];
    uint64_t limits[2] = {0, 0}; /* a write past `ulimit -f` would end the host with SIGXFSZ */
    if (!dir_length || dir_length + sizeof OUTSIDE_FILE > sizeof path ||
        syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, limits) != 0 || limits[0] < FILE_BYTES)
        return false;
    string_append(string_append_bytes(path, tally, dir_length), OUTSIDE_FILE);
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return false;
    note->key = slot.key;
    bool is_done = syscall(SYS_lseek, fd, slot.index * sizeof *note, SEEK_SET) >= 0 &&
                   syscall(call, fd, note, sizeof *note) == sizeof *note;
    syscall(SYS_close, fd);
    note->name[sizeof note->name - 1] = '\0';
    return is_done && note->key == slot.key;
}

static bool read_facts(const struct guard *guard, struct build_facts *facts)
{
    return guard->is_on &&
           build_facts_parse(facts, environment_get(guard->variables, VARIABLE_BUILD_FACTS)) &&
           !build_facts_are_of_steps(facts);
}

static void write_start(const struct guard *guard, struct outside_note *note, pid_t pid,
                        const char *path)
{
    int callers_errno = errno;
    const char *name = string_basename(path);
    bool fits = string_length(name) < sizeof note->name;
    for (size_t i = 0; i < sizeof note->name; i++)
        note->name[i] = (char)(fits && *name ? *name++ : '\0');
    note->figure = (uint64_t)pid;
    struct build_facts facts;
    if (read_facts(guard, &facts))
        transfer(SYS_write, &facts, slot_of_process(&facts, pid), note);
    errno = callers_errno;
}

void outside_note_own_start(const struct guard *guard, const char *path)
{
    write_start(guard, &own, (pid_t)syscall(SYS_getpid), path);
}

void outside_note_start(const struct guard *guard, pid_t pid, const char *path)
{
    struct outside_note note;
    write_start(guard, &note, pid, path);
}

/* Notes the program that start names, unless the note that is there has as high a figure. The
 * build's own command is left out, since it is no step that could be gated. */
static void note_program(const struct guard *guard, const struct build_facts *facts,
                         const struct outside_note *start, enum outside_kind kind, uint64_t figure)
{
    struct outside_note note;
    if (!*start->name || start->figure == read_number(facts->items[FACT_PID]) ||
        string_after(start->name, PACKAGE) ||
        tool_named(start->name, environment_get(guard->variables, VARIABLE_COMPILERS)) ||
        (outside_recall(facts, kind, &note) && note.figure >= figure))
        return;
    note.figure = figure;
    string_append_bytes(note.name, start->name, sizeof note.name);
    transfer(SYS_write, facts, slot_of_build(facts, kind), &note);
}

static void note_child(const struct guard *guard, const struct build_facts *facts, pid_t pid,
                       uint64_t kills)
{
    struct outside_note start;
    start.figure = 0;
    if (transfer(SYS_read, facts, slot_of_process(facts, pid), &start))
        note_program(guard, facts, &start, OUTSIDE_KILLED, kills);
    /* No later process has taken its slot, so it never had one: it is a fork of this program. */
    else if (start.figure < (uint64_t)pid)
        note_program(guard, facts, &own, OUTSIDE_KILLED, kills);
}

/* Only a rise of the kernel's count tells its kill from a time limit's, or from a parent that
 * raises its child's signal again. */
void outside_note_kill(const struct guard *guard, pid_t pid)
{
    int callers_errno = errno;
    struct build_facts facts;
    uint64_t kills = read_facts(guard, &facts)
                         ? read_figure(facts.items[FACT_OOM_KILLS_PATH], "\noom_kill ")
                         : 0;
    if (kills && kills > read_number(facts.items[FACT_OOM_KILLS]))
        note_child(guard, &facts, pid, kills);
    errno = callers_errno;
}

static bool is_share_of_limit(const struct build_facts *facts, uint64_t bytes, unsigned divisor)
{
    uint64_t limit_bytes = read_number(facts->items[FACT_LIMIT_BYTES]);
    return limit_bytes && bytes >= limit_bytes / divisor;
}

static __attribute__((noinline)) void note_peak_if_large(const struct guard *guard)
{
    static struct build_facts facts; /* _exit may be called on a very small stack */
    if (!read_facts(guard, &facts))
        return;
    /* Unlike getrusage's figure, this leaves out what the process held before its exec. */
    uint64_t peak_bytes = read_figure("/proc/self/status", "\nVmHWM:") << 10;
    if (is_share_of_limit(&facts, peak_bytes, OUTSIDE_LARGE_DIVISOR))
        note_program(guard, &facts, &own, OUTSIDE_LARGEST, peak_bytes);
}

void outside_note_peak(const struct guard *guard)
{
    if (!guard->is_on)
        return;
    int callers_errno = errno;
    struct rusage usage;
    if (syscall(SYS_getrusage, RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss >= LEAST_LARGE_KIB)
        note_peak_if_large(guard);
    errno = callers_errno;
}

bool outside_recall(const struct build_facts *facts, enum outside_kind kind,
                    struct outside_note *note)
{
    int callers_errno = errno;
    bool is_found = transfer(SYS_read, facts, slot_of_build(facts, kind), note);
    errno = callers_errno;
    return is_found;
}

bool outside_has_huge(const struct build_facts *facts)
{
    struct outside_note note;
    return outside_recall(facts, OUTSIDE_LARGEST, &note) &&
           is_share_of_limit(facts, note.figure, OUTSIDE_HUGE_DIVISOR);
}
