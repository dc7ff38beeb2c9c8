/* Sorts a compiler's expanded arguments into inputs, output and options. Nearly all compilers
 * follow gcc's conventions, so one walk serves them all. */
#pragma once

#include "base/text.h"
#include "tools/option.h"

#include <stdint.h>

/* Where a tool departs from those conventions. */
struct command_syntax {
    bool has_stages;       /* -E, -S and -c stop it early */
    bool is_linker;        /* every option is the linker's */
    bool separates_output; /* -oFILE is not a way to name the output */
    const char *places;    /* further options whose next word says nothing about memory, or NULL */
};

/* Ordered so that of two goals, the higher one wins. */
enum command_goal {
    GOAL_LINK,
    GOAL_OBJECT,
    GOAL_ASSEMBLY,
    GOAL_CHECK, /* writes nothing */
    GOAL_PREPROCESS,
    GOAL_QUERY,
};

struct command {
    enum command_goal goal;
    char *const *words;        /* all of them; NULL if there are none */
    struct words inputs;       /* the operands that are files */
    const char *output;        /* points into words; NULL if none is named */
    struct words linker_words; /* what reaches the linker through -Wl, -Xlinker and -l */
    struct words values;   /* of options, where they could name a file that is read or changed */
    uint64_t flags_key;    /* a hash of the options, without any path or stamp */
    uint64_t stamped_key;  /* the same with the values of stamps; see defines.h */
    bool reads_stdin;      /* an operand names it */
    bool has_stream_input; /* an operand names it or another stream */
    bool uses_stream;      /* in any other way than through reads_stdin */
};

/* words may be NULL, and must outlive the command. */
struct command command_parse(char *const *words, const struct command_syntax *syntax);
void command_free(struct command *command);

bool command_has_input(const struct command *command);
