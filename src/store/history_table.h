/* The history's files, and the records in them, as docs/formats.md describes them.
 *
 * Each file is a hash table of fixed size, with a checksum on every record. So it needs no cleaning
 * and no lock, and a look-up is one read. A record that was torn by a kill or by a second writer
 * fails its checksum and is ignored.
 *
 * The files are sparse. A key selects a set of four records, of 32,768 sets for jobs and 1,024 for
 * families. The checksum is the XXH64 of the rest of the record, seeded with the format's version.
 * A job is stored under both its named and its exact key (tools/job.h). Keys that include a
 * macro's stamp (tools/defines.c), as the first release stored them, are read too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These structs are the bytes on disk. A change to any of them is a new format. */
#define STORED_PEAKS 16
#define STORED_FAMILY_CURVES 14

struct stored_curve {
    uint32_t duration_ms;
    uint32_t peak_kib[STORED_PEAKS];
};

struct stored_family {
    uint64_t key;
    uint64_t compiler_key;
    uint32_t finished_count;
    uint32_t unused;
    struct stored_curve curves[STORED_FAMILY_CURVES];
};

struct history_record {
    uint64_t checksum; /* of the rest; the table sets it */
    uint64_t key;      /* never 0 */
    uint64_t stored_ms;
    union { /* a file holds only the member of its kind */
        struct stored_curve job;
        struct stored_family family;
    };
};

enum history_kind {
    HISTORY_JOBS,
    HISTORY_FAMILIES,
    HISTORY_KIND_TOTAL,
};

struct history_table {
    const char *state_dir;
    enum history_kind kind;
    int fd; /* -1 if it is not open */
};

#define AUTO_TABLE __attribute__((cleanup(history_table_close)))

/* Each function here that can fail logs why, and returns a negative errno. */

/* A file that does not exist is made if for_writing, and otherwise reads as empty. */
int history_table_open(struct history_table *table, const char *state_dir, enum history_kind kind,
                       bool for_writing);
void history_table_close(struct history_table *table);

/* The file's name in the state directory. */
const char *history_table_file(enum history_kind kind);

bool history_table_find(const struct history_table *table, uint64_t key,
                        struct history_record *record);

/* Replaces the record with the same key, or else the oldest of its set. */
int history_table_put(const struct history_table *table, const struct history_record *record);

/* The same, unless the record that it would replace is at least as new. Returns 1 if it did. */
int history_table_merge(const struct history_table *table, const struct history_record *record);

typedef void history_visitor(void *context, enum history_kind kind,
                             const struct history_record *record);

int history_table_each(const struct history_table *table, history_visitor *visit, void *context);
