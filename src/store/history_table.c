#include "store/history_table.h"

#include "base/file.h"
#include "base/hash.h"
#include "store/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define HISTORY_VERSION 1
#define WAYS 4 /* records in a set */
#define HEADER_BYTES offsetof(struct history_record, job)

_Static_assert(HEADER_BYTES == 24 && sizeof(struct stored_curve) == 68 &&
                   sizeof(struct stored_family) == 976,
               "the layout of version 1");

static const struct {
    const char *file;
    uint64_t set_count;
    size_t record_bytes;
} SHAPES[HISTORY_KIND_TOTAL] = {
    [HISTORY_JOBS] = {HISTORY_JOBS_FILE, 32768, HEADER_BYTES + sizeof(struct stored_curve)},
    [HISTORY_FAMILIES] = {HISTORY_FAMILIES_FILE, 1024, HEADER_BYTES + sizeof(struct stored_family)},
};

const char *history_table_file(enum history_kind kind)
{
    return SHAPES[kind].file;
}

static int fail(const struct history_table *table, const char *action, int error)
{
    return store_log_failure(action, table->state_dir, SHAPES[table->kind].file, error);
}

int history_table_open(struct history_table *table, const char *state_dir, enum history_kind kind,
                       bool for_writing)
{
    int flags = (for_writing ? O_RDWR | O_CREAT : O_RDONLY) | O_NONBLOCK | O_NOFOLLOW;
    int fd = file_open_in(state_dir, SHAPES[kind].file, flags);
    *table = (struct history_table){state_dir, kind, fd};
    if (fd < 0)
        return errno == ENOENT && !for_writing ? 0 : fail(table, "open", errno);
    /* Reading ahead through a sparse file would only fill the page cache with zeros. */
    posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
    return 0;
}

void history_table_close(struct history_table *table)
{
    if (table->fd >= 0)
        close(table->fd);
    table->fd = -1;
}

static uint64_t checksum(const struct history_record *record, size_t record_bytes)
{
    size_t skipped = sizeof record->checksum;
    return hash_bytes(HISTORY_VERSION, (const char *)record + skipped, record_bytes - skipped);
}

static off_t offset_of(const struct history_table *table, uint64_t key, size_t way)
{
    uint64_t set = key % SHAPES[table->kind].set_count;
    return (off_t)((set * WAYS + way) * SHAPES[table->kind].record_bytes);
}

/* Reads the set that key selects. A record that is absent or damaged gets a key and a time of 0. */
static int read_set(const struct history_table *table, uint64_t key, struct history_record *set)
{
    size_t record_bytes = SHAPES[table->kind].record_bytes;
    char bytes[WAYS * sizeof *set];
    memset(bytes, 0, WAYS * record_bytes);
    int result = 0;
    if (table->fd >= 0 &&
        pread(table->fd, bytes, WAYS * record_bytes, offset_of(table, key, 0)) < 0)
        result = fail(table, "read", errno);
    for (size_t way = 0; way < WAYS; way++) {
        memcpy(&set[way], bytes + way * record_bytes, record_bytes);
        if (!set[way].key || set[way].checksum != checksum(&set[way], record_bytes))
            set[way].key = set[way].stored_ms = 0;
    }
    return result;
}

bool history_table_find(const struct history_table *table, uint64_t key,
                        struct history_record *record)
{
    struct history_record set[WAYS];
    if (!key || read_set(table, key, set) < 0)
        return false;
    for (size_t way = 0; way < WAYS; way++) {
        if (set[way].key == key) {
            *record = set[way];
            return true;
        }
    }
    return false;
}

static size_t way_to_replace(const struct history_record *set, uint64_t key)
{
    size_t oldest = 0;
    for (size_t way = 0; way < WAYS; way++) {
        if (set[way].key == key)
            return way;
        if (set[way].stored_ms < set[oldest].stored_ms)
            oldest = way;
    }
    return oldest;
}

static int write_record(const struct history_table *table, const struct history_record *record,
                        bool keeps_newer)
{
    struct history_record set[WAYS];
    int result = read_set(table, record->key, set);
    if (result < 0)
        return result;
    size_t way = way_to_replace(set, record->key), record_bytes = SHAPES[table->kind].record_bytes;
    if (keeps_newer && set[way].key && set[way].stored_ms >= record->stored_ms)
        return 0;
    set[way] = *record;
    set[way].checksum = checksum(record, record_bytes);
    ssize_t written =
        pwrite(table->fd, &set[way], record_bytes, offset_of(table, record->key, way));
    if (written != (ssize_t)record_bytes)
        return fail(table, "write to", written < 0 ? errno : ENOSPC);
    return 1;
}

int history_table_put(const struct history_table *table, const struct history_record *record)
{
    return write_record(table, record, false);
}

int history_table_merge(const struct history_table *table, const struct history_record *record)
{
    return write_record(table, record, true);
}

int history_table_each(const struct history_table *table, history_visitor *visit, void *context)
{
    for (uint64_t index = 0; table->fd >= 0 && index < SHAPES[table->kind].set_count; index++) {
        struct history_record set[WAYS];
        int result = read_set(table, index, set);
        if (result < 0)
            return result;
        for (size_t way = 0; way < WAYS; way++) {
            if (set[way].key)
                visit(context, table->kind, &set[way]);
        }
    }
    return 0;
}
