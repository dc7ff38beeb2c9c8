/* What the fuzz targets share. An input is a list of texts, parted by form feeds so that the seeds
 * stay readable. */
#pragma once

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

/* Each target defines this, and asserts what must hold for any input. */
void fuzz_one(const struct words *texts);

/* The text at place, or NULL where the input has fewer. */
const char *fuzz_text(const struct words *texts, size_t place);

/* Files are read from pairs of texts, a name and a content, in place of the disk. The first name
 * that the path ends in is taken. */
void fuzz_serve_files(const struct words *texts, size_t first_place);

/* Collects what is written to out. */
struct capture {
    FILE *out;
    char *text;
    size_t length;
};

FILE *capture_begin(struct capture *capture);

/* The text, for the caller to free. */
char *capture_end(struct capture *capture);

/* Whether a terminal would show text as it is: UTF-8, with no control character but newlines. */
bool is_plain_text(const char *text);

/* A directory of this process's own, removed when it exits. */
const char *fuzz_scratch_dir(void);
