/* The next definitions are looked up by hand. dlsym allocates, is missing from most programs before
 * glibc 2.34, and until 2.36 gives the oldest version of posix_spawn, which behaves differently. */
#include "shim/host.h"

#include "config.h"
#include "shim/system.h"

#include <stdarg.h>

#define VERSION_IS_HIDDEN 0x8000

static struct host host;

struct symbol_table {
    ElfW(Addr) base;
    const ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash;
    const Elf_Symndx *old_hash;
    bool wants_old_version;
};

static struct symbol_table read_symbol_table(const struct dl_phdr_info *object)
{
    struct symbol_table table = {.base = object->dlpi_addr};
    const ElfW(Dyn) *entry = NULL;
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            entry = (const void *)(table.base + object->dlpi_phdr[i].p_vaddr);
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        /* glibc's loader adds the base to these addresses, and musl's does not. */
        ElfW(Addr) address = entry->d_un.d_ptr;
        const void *pointer = (const void *)(address < table.base ? table.base + address : address);
        if (entry->d_tag == DT_SYMTAB)
            table.symbols = pointer;
        else if (entry->d_tag == DT_STRTAB)
            table.names = pointer;
        else if (entry->d_tag == DT_VERSYM)
            table.versions = pointer;
        else if (entry->d_tag == DT_GNU_HASH)
            table.gnu_hash = pointer;
        else if (entry->d_tag == DT_HASH)
            table.old_hash = pointer;
    }
    return table;
}

static ElfW(Addr) address_if_named(const struct symbol_table *table, size_t index, const char *name)
{
    const ElfW(Sym) *symbol = &table->symbols[index];
    bool is_old = table->versions && table->versions[index] & VERSION_IS_HIDDEN;
    bool matches = symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
                   is_old == table->wants_old_version &&
                   string_is(table->names + symbol->st_name, name);
    return matches ? table->base + symbol->st_value : 0;
}

static ElfW(Addr) look_up_by_gnu_hash(const struct symbol_table *table, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    uint32_t bucket_count = table->gnu_hash[0], first_index = table->gnu_hash[1];
    const ElfW(Addr) *filter = (const void *)(table->gnu_hash + 4);
    const uint32_t *buckets = (const void *)(filter + table->gnu_hash[2]);
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    for (bool is_last = index == 0; !is_last; index++) {
        uint32_t chained = buckets[bucket_count + index - first_index];
        ElfW(Addr) address = (chained | 1) == (hash | 1) ? address_if_named(table, index, name) : 0;
        if (address)
            return address;
        is_last = chained & 1;
    }
    return 0;
}

static ElfW(Addr) look_up(const struct symbol_table *table, const char *name)
{
    if (!table->symbols || !table->names)
        return 0;
    if (table->gnu_hash)
        return look_up_by_gnu_hash(table, name);
    /* The old format is rare, so only its count of symbols is used. */
    ElfW(Addr) address = 0;
    for (size_t i = 0; table->old_hash && i < table->old_hash[1] && !address; i++)
        address = address_if_named(table, i, name);
    return address;
}

static bool is_shim(const struct dl_phdr_info *object)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (ElfW(Addr))is_shim - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

/* A preload that has no versions stands in for every version. */
static void find_old(spawn_function **function, struct symbol_table table, const char *name)
{
    ElfW(Addr) present = *function ? 0 : look_up(&table, name);
    table.wants_old_version = true;
    if (present)
        *function = (spawn_function *)(look_up(&table, name) ?: present);
}

/* Objects come in the order in which the loader searches them. */
static int visit(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size, (void)data;
    if (!host.guard.shim) {
        host.guard.shim = is_shim(object) ? object->dlpi_name : NULL;
        return 0;
    }
    struct symbol_table table = read_symbol_table(object);
#define FIND(list, name) host.list.name = (void *)host.list.name ?: (void *)look_up(&table, #name)
    FIND(next, execve);
    FIND(next, execv);
    FIND(next, execvp);
    FIND(next, execvpe);
    FIND(next, fexecve);
    FIND(next, execveat);
    FIND(next, posix_spawn);
    FIND(next, posix_spawnp);
    FIND(next, _exit);
    FIND(next, wait);
    FIND(next, waitpid);
    FIND(next, wait3);
    FIND(next, wait4);
    FIND(next, system);
    FIND(next, popen);
    find_old(&host.next.old_posix_spawn, table, "posix_spawn");
    find_old(&host.next.old_posix_spawnp, table, "posix_spawnp");
    if (!look_up(&table, "__libc_start_main") || !look_up(&table, "syscall")) {
        host.guard.is_followed = host.next.execve != NULL;
        return 0;
    }
    FIND(libc, syscall);
    FIND(libc, getauxval);
    FIND(libc, on_exit);
    FIND(libc, fflush_unlocked);
    return 1;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

/* These two are not exported. Like the C library's, this one passes on as many arguments as any
 * system call has. */
long syscall(long number, ...)
{
    va_list rest;
    va_start(rest, number);
    long words[6];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = va_arg(rest, long);
    va_end(rest);
    return host.libc.syscall ? host.libc.syscall(number, words[0], words[1], words[2], words[3],
                                                 words[4], words[5])
                             : -1;
}

unsigned long getauxval(unsigned long type)
{
    return host.libc.getauxval(type);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

struct host *host_get(void)
{
    if (host.is_known)
        return &host;
    host.is_known = host.is_left_alone = true;
    if (dl_iterate_phdr)
        dl_iterate_phdr(visit, NULL);
    if (!&environ || !__errno_location || !host.libc.getauxval)
        return &host;
    int callers_errno = errno;
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    /* A set-uid program must not be steered by its caller's environment, and the wrapper routes
     * its own exec. */
    host.is_left_alone =
        getauxval(AT_SECURE) || !started_as || string_is(string_basename(started_as), PACKAGE);
    if (!host.is_left_alone)
        guard_capture(&host.guard, environ);
    errno = callers_errno;
    return &host;
}
