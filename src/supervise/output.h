/* Holds back what an attempt prints until it is known to be the last, so that the build tool sees
 * each message once, and none about a kill. */
#pragma once

#include <stdbool.h>

/* Descriptors are -1 where they are not used. With no store, the stream is not held back. */
struct spool_stream {
    int store_fd;
    /* Where the real stream is a terminal, the compiler writes to one too, and keeps its colours.
     */
    int master_fd;
    int terminal_fd;
};

struct spool {
    struct spool_stream streams[2]; /* stdout, stderr */
    bool merged; /* both go to one place, so the first takes both and keeps their order */
};

/* With hold false, or where no store can be made, output goes straight through. */
void spool_open(struct spool *spool, bool hold);

/* Makes the spool this process's stdout and stderr. */
void spool_redirect(const struct spool *spool);

/* Moves what has been written to the terminals into the stores, without waiting. */
void spool_collect(const struct spool *spool);

/* Passes the output on, or drops it, and closes the spool. */
void spool_close(struct spool *spool, bool pass_on);
