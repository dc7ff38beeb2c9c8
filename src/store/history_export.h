/* History as text that can be carried to another machine. docs/formats.md describes it. */
#pragma once

#include "base/size.h"
#include "store/history_table.h"

#include <stdio.h>

/* A full history takes under half of this. */
#define HISTORY_EXPORT_MAX_BYTES (96 * MIB)

/* Writes a header, then each record that is added, then a checksum of them all. */
struct history_export {
    FILE *out;
    uint64_t checksum;
};

struct history_export history_export_begin(FILE *out);

/* A history_visitor for a struct history_export. */
void history_export_add(void *export, enum history_kind kind, const struct history_record *record);
void history_export_end(struct history_export *export);

/* Visits the records of an export. Returns NULL, or what is wrong with it, for the caller to free.
 * The checksum comes last, so scan once with no visitor before trusting any record. */
char *history_export_scan(const char *text, size_t length, history_visitor *visit, void *context);
