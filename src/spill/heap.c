#include "spill/heap.h"

#include "base/libc.h"
#include "base/number.h"
#include "base/size.h"
#include "spill/account.h"
#include "spill/heap_file.h"
#include "spill/system.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

/* A page's offset in the file is its offset in the range. Addresses are given out only once, so the
 * range is much larger than the heap can be. Only the pages in use are mapped, since `ulimit -v`
 * would count the rest. */
#define RANGE_OVER_HEAP 64
#define MAX_RANGE_BYTES (1024 * GIB)

/* Each page has a byte of state: 0 unless it is in a file, and else one of these with its
 * protection. */
enum {
    PAGE_SHARED = 0x10,
    PAGE_FROZEN = 0x20, /* a private mapping of a file that no process writes any more */
    PAGE_PROTECTION = PROT_READ | PROT_WRITE | PROT_EXEC,
};

/* The child of a fork finds this zeroed, whichever thread held the lock. */
struct per_process {
    pthread_mutex_t lock;
    unsigned fork_count; /* of those under way, during which no page may be shared */
};

static struct {
    char *_Atomic base;
    size_t range_bytes;
    size_t page_bytes;
    size_t used_bytes;
    unsigned char *states;
    struct per_process *process;
} heap;

/* Consecutive pages with the same state. */
struct run {
    size_t offset;
    size_t bytes;
    unsigned char state;
};

static void lock(void)
{
    pthread_mutex_lock(&heap.process->lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&heap.process->lock);
}

static size_t whole_pages(size_t bytes)
{
    return (bytes + heap.page_bytes - 1) & ~(heap.page_bytes - 1);
}

static struct run run_of(const void *start, size_t bytes)
{
    return (struct run){(size_t)((const char *)start - heap.base), whole_pages(bytes), 0};
}

/* Moves the first run of rest into run, unless rest is empty. */
static bool take_run(struct run *rest, struct run *run)
{
    const unsigned char *states = heap.states + rest->offset / heap.page_bytes;
    size_t count = 0, max_count = rest->bytes / heap.page_bytes;
    while (count < max_count && states[count] == states[0])
        count++;
    *run = (struct run){rest->offset, count * heap.page_bytes, count ? states[0] : 0};
    rest->offset += run->bytes;
    rest->bytes -= run->bytes;
    return count > 0;
}

static void set_state(struct run run, int state)
{
    memset(heap.states + run.offset / heap.page_bytes, state, run.bytes / heap.page_bytes);
}

static bool map_ordinary(struct run run, int protection)
{
    return system_mmap(heap.base + run.offset, run.bytes, protection,
                       MAP_ORDINARY | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

/* For pages that the file does not hold at present. */
static bool map_spilled(struct run run, int protection)
{
    if (heap.process->fork_count || !account_take_disk(run.bytes))
        return false;
    int error = heap_file_allocate((off_t)run.offset, run.bytes);
    if (!error)
        error = heap_file_map(heap.base + run.offset, run.bytes, protection, MAP_SHARED,
                              (off_t)run.offset);
    if (error) {
        account_return_disk(run.bytes);
        account_note_refusal(-error);
        return false;
    }
    set_state(run, PAGE_SHARED | protection);
    return true;
}

/* For pages whose content is no longer wanted. */
static void forget(struct run rest)
{
    for (struct run run; take_run(&rest, &run);) {
        if ((run.state & PAGE_SHARED) && heap_file_release((off_t)run.offset, run.bytes) == 0)
            account_return_disk(run.bytes);
        if (run.state)
            set_state(run, 0);
    }
}

/* A shared mapping would be shared with the child too. So the same pages are mapped again as
 * private, which no thread can notice, and fork then has its usual meaning. */
static void before_fork(void)
{
    int saved_errno = errno, error = 0;
    lock();
    heap.process->fork_count++;
    struct run rest = {0, heap.used_bytes, 0};
    for (struct run run; !error && take_run(&rest, &run);) {
        if (!(run.state & PAGE_SHARED))
            continue;
        int protection = run.state & PAGE_PROTECTION;
        error = heap_file_map(heap.base + run.offset, run.bytes, protection, MAP_PRIVATE,
                              (off_t)run.offset);
        set_state(run, PAGE_FROZEN | protection);
    }
    error = error ? error : heap_file_retire();
    if (error)
        account_fail(-error);
    unlock();
    errno = saved_errno;
}

static void after_fork_in_parent(void)
{
    lock();
    heap.process->fork_count--;
    unlock();
}

static void *map_zeroed(void *wish, size_t bytes, int protection)
{
    void *start = system_mmap(wish, bytes, protection, MAP_ORDINARY | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

/* The kernel places mappings outwards from one address, and programs at two thirds of the address
 * space or at its start. So it leaves alone what lies from a half to five eighths of that address.
 * Anything that is mapped there all the same is ordinary memory to us. */
static char *place_range(const struct spill_control *control)
{
    uintptr_t usual = (uintptr_t)control; /* it is a mapping like any other */
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    uint64_t heap_bytes = min_u64(max_u64(control->max_disk_bytes, GIB), limit.rlim_cur);
    heap.range_bytes = whole_pages(
        min_u64(min_u64(usual / 8, MAX_RANGE_BYTES), mul_u64(heap_bytes, RANGE_OVER_HEAP)));
    return (char *)(usual / 2 & ~(GIB - 1)); // NOLINT(performance-no-int-to-ptr)
}

/* Takes addresses that nothing else has. */
static bool claim(char *start, size_t bytes)
{
    void *mapped = map_zeroed(start, bytes, PROT_NONE);
    if (mapped && mapped != start) {
        system_munmap(mapped, bytes);
        errno = EEXIST;
    }
    return mapped == start;
}

void heap_init(void)
{
    const struct spill_control *control = account_open();
    if (!control)
        return;
    heap.page_bytes = heap.used_bytes = (size_t)getpagesize();
    char *base = place_range(control);
    if (!claim(base, heap.page_bytes) ||
        !(heap.states = map_zeroed(NULL, heap.range_bytes / heap.page_bytes, PROT_READ_WRITE)) ||
        !(heap.process = map_zeroed(NULL, sizeof *heap.process, PROT_READ_WRITE)) ||
        system_madvise(heap.process, sizeof *heap.process, MADV_WIPEONFORK) != 0 ||
        (errno = pthread_atfork(before_fork, after_fork_in_parent, account_forget))) {
        account_note_refusal(errno);
        return;
    }
    heap_file_init(control->dir, base);
    heap.base = base;
}

bool heap_contains(const void *start, size_t bytes)
{
    const char *base = heap.base;
    size_t offset = (uintptr_t)start - (uintptr_t)base;
    return base && bytes && offset % heap.page_bytes == 0 && offset >= heap.page_bytes &&
           offset < heap.range_bytes && bytes <= heap.range_bytes - offset;
}

/* For the pages that follow all those given out so far. */
static bool extend(struct run run)
{
    if (!claim(heap.base + run.offset, run.bytes)) {
        heap.used_bytes += errno == EEXIST ? run.bytes : 0;
        return false;
    }
    if (!map_spilled(run, PROT_READ_WRITE)) {
        system_munmap(heap.base + run.offset, run.bytes);
        return false;
    }
    heap.used_bytes += run.bytes;
    return true;
}

void *heap_allocate(size_t bytes)
{
    if (!heap.base || !bytes || bytes > heap.range_bytes)
        return NULL;
    lock();
    struct run run = {heap.used_bytes, whole_pages(bytes), 0};
    bool is_in_range = run.bytes <= heap.range_bytes - run.offset;
    if (!is_in_range)
        account_note_refusal(ENOMEM);
    bool is_spilled = is_in_range && !account_take_memory(run.bytes) && extend(run);
    unlock();
    return is_spilled ? heap.base + run.offset : NULL;
}

void *heap_map_fixed(void *start, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    lock();
    void *mapped = system_mmap(start, bytes, protection, flags, fd, offset);
    if (mapped != MAP_FAILED) {
        struct run run = run_of(start, bytes);
        forget(run);
        heap.used_bytes = max_u64(heap.used_bytes, run.offset + run.bytes);
    }
    unlock();
    return mapped;
}

int heap_unmap(void *start, size_t bytes)
{
    struct run run = run_of(start, bytes);
    lock();
    bool is_done = system_munmap(start, run.bytes) == 0;
    if (is_done)
        forget(run);
    unlock();
    return is_done ? 0 : -1;
}

int heap_protect(void *start, size_t bytes, int protection)
{
    lock();
    int result = system_mprotect(start, bytes, protection);
    struct run rest = run_of(start, bytes);
    for (struct run run; result == 0 && take_run(&rest, &run);)
        if (run.state)
            set_state(run, (run.state & ~PAGE_PROTECTION) | (protection & PAGE_PROTECTION));
    unlock();
    return result;
}

/* Allocators count on reading zeros afterwards, which a file's pages would not give. */
static bool zero_run(struct run run)
{
    if (!run.state)
        return system_madvise(heap.base + run.offset, run.bytes, MADV_DONTNEED) == 0;
    int protection = run.state & PAGE_PROTECTION;
    if ((run.state & PAGE_SHARED) && heap_file_release((off_t)run.offset, run.bytes) == 0 &&
        heap_file_allocate((off_t)run.offset, run.bytes) == 0)
        return true;
    forget(run);
    if (!map_spilled(run, protection) && !map_ordinary(run, protection))
        account_fail(errno);
    return true;
}

int heap_discard(void *start, size_t bytes)
{
    bool is_done = true;
    lock();
    struct run rest = run_of(start, bytes);
    for (struct run run; is_done && take_run(&rest, &run);)
        is_done = zero_run(run);
    unlock();
    return is_done ? 0 : -1;
}

bool heap_has_spilled(const void *start, size_t bytes)
{
    bool has_spilled = false;
    lock();
    struct run rest = run_of(start, bytes);
    for (struct run run; !has_spilled && take_run(&rest, &run);)
        has_spilled = run.state != 0;
    unlock();
    return has_spilled;
}

void heap_verify(void)
{
    int error = heap_file_check();
    if (error)
        account_fail(-error);
}
