/* A jobserver of the job's own. A process that is killed does not return its tokens, so the keeper
 * holds the real ones and lends them to the job. While memory is short it lends none, and the job
 * runs with one worker. */
#pragma once

#include "base/text.h"
#include "tools/jobserver.h"

#include <stddef.h>
#include <stdint.h>

#define TOKENS_MAX_LENT 1024

struct tokens {
    const struct jobserver *real; /* NULL if the job has no jobserver of ours */
    int real_read_fd;             /* our own, which does not block; -1 if there is none to read */
    int real_write_fd;
    int job_read_fd;
    int job_write_fd;
    int own_read_fd; /* of the job's pipe, without blocking */
    char lent[TOKENS_MAX_LENT];
    size_t lent_count;
    uint64_t next_look_ms;
};

/* real may be NULL, for no jobserver, or have neither pipe nor FIFO, for one without tokens.
 * Returns 0 or a negative errno. */
int tokens_open(struct tokens *tokens, const struct jobserver *real);

/* Changes an environment so that it leads to the job's jobserver, where the descriptors cannot. */
void tokens_edit_environment(const struct tokens *tokens, struct words *environment);

/* Puts the job's pipe in the place of the real one. Safe between vfork and exec. */
void tokens_redirect(const struct tokens *tokens);

/* Takes back the tokens that the job is not using, or offers it another. Returns when to call it
 * again, or UNKNOWN. */
uint64_t tokens_lend(struct tokens *tokens, bool may_lend, uint64_t now_ms);

void tokens_return_all(struct tokens *tokens);
