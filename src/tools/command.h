/* What a compiler's expanded arguments ask for. */
#pragma once

#include "base/text.h"
#include "tools/identify.h"

#include <stdint.h>

enum command_goal {
    GOAL_LINK,
    GOAL_OBJECT,
    GOAL_ASSEMBLY,
    GOAL_CHECK, /* writes nothing */
    GOAL_LIGHT, /* a query, or preprocessing alone */
};

struct command {
    enum command_goal goal;
    struct words inputs; /* the operands that are files */
    const char *output;  /* points into the arguments; NULL if none is named */
    uint64_t flags_key;  /* a hash of the options, without any path */
    bool uses_stream;
    bool appends;           /* to a file, so a second run would leave a different one */
    bool uses_lto;          /* and so takes tokens from any jobserver that is offered */
    bool links_with_tokens; /* its LTO asks for the jobserver by name */
    bool takes_tokens;      /* even to compile */
    bool moves_outputs;     /* to a directory of its choice */
    bool has_nvcc_threads;
};

/* words may be NULL. The caller frees the inputs. */
struct command command_parse(char *const *words, enum grammar kind);
