/* What the programs tell their caller: lines on stderr, and exit statuses. */
#pragma once

enum {
    STATUS_OWN_FAILURE = 125, /* a bad option or setting; nothing was run */
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

/* Writes "PROGRAM: text" as one line, whatever the arguments hold. */
__attribute__((format(printf, 1, 2))) void message(const char *format, ...);

/* Flushes stdout. Returns 0, or reports the write error and returns STATUS_OWN_FAILURE. */
int finish_output(void);
