#include "base/message.h"

#include "base/cleanup.h"
#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void message(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    AUTO_FREE char *line = text_printable(text);
    free(text);
    /* The helper programs speak as buildguard, which is what the user ran. */
    bool is_ctl = strcmp(program_invocation_short_name, "buildguardctl") == 0;
    fprintf(stderr, "%s: %s\n", is_ctl ? "buildguardctl" : "buildguard", line);
}

int finish_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    message("cannot write the output: %s", strerror(errno));
    return STATUS_OWN_FAILURE;
}
