#include "supervise/evidence.h"

#include "base/exec.h"
#include "base/message.h"
#include "base/number.h"

#include <signal.h>
#include <string.h>

static const struct {
    const char *text;
    enum evidence evidence;
} PHRASES[] = {
    /* strsignal's words, as gcc, clang, nvcc and shells quote them; then collect2's and rustc's. */
    {"Killed", EVIDENCE_MEMORY},
    {"Terminated", EVIDENCE_MEMORY},
    {"Aborted", EVIDENCE_MEMORY},
    {"Segmentation fault", EVIDENCE_MEMORY},
    {"Bus error", EVIDENCE_MEMORY},
    {"signal terminated", EVIDENCE_MEMORY},
    {"due to signal", EVIDENCE_MEMORY},
    {"by signal", EVIDENCE_MEMORY},
    {"with signal", EVIDENCE_MEMORY},
    {"signal: ", EVIDENCE_MEMORY},

    {"ut of memory", EVIDENCE_MEMORY},
    {"emory exhausted", EVIDENCE_MEMORY},
    {"annot allocate", EVIDENCE_MEMORY},
    {"emory allocation", EVIDENCE_MEMORY},
    {"bad_alloc", EVIDENCE_MEMORY},
    {"MemoryError", EVIDENCE_MEMORY},

    {"o space left on device", EVIDENCE_NO_SPACE},
    {"quota exceeded", EVIDENCE_NO_SPACE},

    {"error:", EVIDENCE_ERROR},
};

static enum evidence read_line(const char *line, size_t length)
{
    /* Compilers quote the source behind a bar, and the source may say anything. */
    if (memmem(line, length, " | ", 3))
        return EVIDENCE_NONE;
    for (size_t i = 0; i < COUNT_OF(PHRASES); i++)
        if (memmem(line, length, PHRASES[i].text, strlen(PHRASES[i].text)))
            return PHRASES[i].evidence;
    return EVIDENCE_NONE;
}

enum evidence evidence_read(int wait_status, const char *messages, size_t length)
{
    /* A script passes a signal on as a status. 255 is what some compilers give for any error. */
    int number = wait_status < 0 ? 0 : exit_status_of(wait_status) - STATUS_SIGNAL_BASE;
    enum evidence strongest = number > 0 && number < NSIG ? EVIDENCE_MEMORY : EVIDENCE_NONE;
    for (size_t at = 0, line_length; at < length; at += line_length + 1) {
        const char *end = memchr(messages + at, '\n', length - at);
        line_length = end ? (size_t)(end - messages) - at : length - at;
        enum evidence evidence = read_line(messages + at, line_length);
        strongest = evidence > strongest ? evidence : strongest;
    }
    return strongest;
}
