/* Each file is a hash table of fixed size, with a checksum on every record. That bounds it with no
 * sweeping, makes a look-up one read whatever it holds, and needs no lock: a record that was torn
 * by a kill, a second writer or a cut simply does not count. */
#include "store/history.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "store/files.h"

#include <fcntl.h>
#include <string.h>

#define HISTORY_VERSION 1
#define WAYS 4 /* records to a set; a new one replaces the oldest */

struct table {
    const char *file;
    uint64_t set_count;
    size_t value_bytes;
};

static const struct table JOBS = {HISTORY_JOBS_FILE, 32768, sizeof(struct curve)};
static const struct table FAMILIES = {HISTORY_FAMILIES_FILE, 1024, sizeof(struct family)};

struct header {
    uint64_t checksum; /* of the rest of the record */
    uint64_t key;
    uint64_t stored_ms;
};

#define MAX_RECORD_BYTES (sizeof(struct header) + sizeof(struct family))

struct set {
    off_t offset;
    size_t record_bytes;
    unsigned char bytes[WAYS * MAX_RECORD_BYTES];
};

static uint64_t checksum(const unsigned char *record, size_t record_bytes)
{
    return hash_bytes(HISTORY_VERSION, record + sizeof(uint64_t), record_bytes - sizeof(uint64_t));
}

static void read_set(int fd, const struct table *table, uint64_t key, struct set *set)
{
    set->record_bytes = sizeof(struct header) + table->value_bytes;
    set->offset = (off_t)(key % table->set_count * WAYS * set->record_bytes);
    memset(set->bytes, 0, WAYS * set->record_bytes);
    (void)!pread(fd, set->bytes, WAYS * set->record_bytes, set->offset);
}

/* All zero for a record that does not count. */
static struct header header_of(const struct set *set, size_t way)
{
    const unsigned char *record = set->bytes + way * set->record_bytes;
    struct header header;
    memcpy(&header, record, sizeof header);
    return header.checksum == checksum(record, set->record_bytes) ? header : (struct header){0};
}

static bool load(int fd, const struct table *table, uint64_t key, void *value)
{
    struct set set;
    read_set(fd, table, key, &set);
    for (size_t way = 0; way < WAYS; way++) {
        if (key && header_of(&set, way).key == key) {
            memcpy(value, set.bytes + way * set.record_bytes + sizeof(struct header),
                   table->value_bytes);
            return true;
        }
    }
    return false;
}

static size_t way_to_replace(const struct set *set, uint64_t key)
{
    size_t oldest = 0;
    uint64_t oldest_ms = UINT64_MAX;
    for (size_t way = 0; way < WAYS; way++) {
        struct header header = header_of(set, way);
        if (header.key == key)
            return way;
        if (header.stored_ms < oldest_ms) {
            oldest = way;
            oldest_ms = header.stored_ms;
        }
    }
    return oldest;
}

static void store(int fd, const struct table *table, uint64_t key, const void *value)
{
    struct set set;
    read_set(fd, table, key, &set);
    unsigned char record[MAX_RECORD_BYTES];
    struct header header = {.key = key, .stored_ms = epoch_ms()};
    memcpy(mempcpy(record, &header, sizeof header), value, table->value_bytes);
    header.checksum = checksum(record, set.record_bytes);
    memcpy(record, &header, sizeof header);
    off_t offset = set.offset + (off_t)(way_to_replace(&set, key) * set.record_bytes);
    (void)!pwrite(fd, record, set.record_bytes, offset);
}

static int open_table(const char *state_dir, const struct table *table, int flags)
{
    int fd = state_dir ? file_open_in(state_dir, table->file, flags | O_NONBLOCK | O_NOFOLLOW) : -1;
    if (fd >= 0) /* reading ahead through a sparse file would only fill the page cache with zeros */
        posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
    return fd;
}

bool history_load_job(const char *state_dir, const struct job_keys *keys, struct curve *curve)
{
    AUTO_CLOSE int fd = open_table(state_dir, &JOBS, O_RDONLY);
    return fd >= 0 && (load(fd, &JOBS, keys->exact, curve) || load(fd, &JOBS, keys->named, curve));
}

void history_store_job(const char *state_dir, const struct job_keys *keys,
                       const struct curve *curve)
{
    AUTO_CLOSE int fd = open_table(state_dir, &JOBS, O_RDWR | O_CREAT);
    if (fd < 0)
        return;
    store(fd, &JOBS, keys->exact, curve);
    store(fd, &JOBS, keys->named, curve);
}

bool history_load_family(const char *state_dir, uint64_t key, struct family *family)
{
    AUTO_CLOSE int fd = open_table(state_dir, &FAMILIES, O_RDONLY);
    return fd >= 0 && load(fd, &FAMILIES, key, family);
}

void history_store_family(const char *state_dir, const struct family *family)
{
    AUTO_CLOSE int fd = open_table(state_dir, &FAMILIES, O_RDWR | O_CREAT);
    if (fd >= 0)
        store(fd, &FAMILIES, family->key, family);
}
