/* A compiler's arguments with its response files expanded. */
#pragma once

#include "base/size.h"
#include "base/text.h"

/* Past either limit, a command line counts as one that cannot be parsed. */
#define RESPONSE_MAX_BYTES (8 * MIB) /* all files of one command together */
#define RESPONSE_MAX_FILES 256

struct arguments {
    struct words words; /* without argv[0] */
    bool incomplete;    /* a response file was missing, or past the limits */
    bool from_stream;   /* a response file is a pipe or the like, which reading would drain */
};

/* Expands @FILE, -Wl,@FILE and, if asked, nvcc's --options-file. The caller frees the words. */
struct arguments arguments_expand(char *const *argv, bool has_options_files);

/* Splits text as gcc does a response file: at white space, with quotes and backslashes. */
void arguments_split(const char *text, struct words *words);

/* Whether path is standard input or output, an inherited descriptor, a FIFO, or any device but
 * /dev/null: data that goes through it cannot go through it again. */
bool argument_is_stream(const char *path);

/* As an input. */
bool argument_is_stdin(const char *path);
