/* What a failed attempt's status and messages say about its cause. Pure.
 *
 * A driver turns the death of a stage into an ordinary status, so only its words tell. They may be
 * in another language, or sent to /dev/null. */
#pragma once

#include <stddef.h>

enum evidence {
    EVIDENCE_NONE,     /* it said nothing that is understood */
    EVIDENCE_ERROR,    /* it reported an error, and none of the causes below */
    EVIDENCE_MEMORY,   /* it or a stage died of a signal, or an allocation was refused */
    EVIDENCE_NO_SPACE, /* a file system was full */
};

enum evidence evidence_read(int wait_status, const char *messages, size_t length);
