#include "base/log.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/sandbox.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *log_path;

void log_set_file(const char *path)
{
    log_path = path;
}

/* It is opened for each line, so that no job inherits it and a rotated log is followed. */
static int open_log(void)
{
    if (!sandbox_allows_write(log_path)) {
        errno = EACCES;
        return -1;
    }
    int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    return file_above_stdio(open(log_path, flags, 0666));
}

static void append(const char *text)
{
    uint64_t now_ms = epoch_ms();
    time_t now_s = (time_t)(now_ms / 1000);
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now_s, &(struct tm){0}));
    AUTO_FREE char *printable = text_printable(text);
    AUTO_FREE char *line =
        text_format("[%s.%03uZ %d] %s\n", date, (unsigned)(now_ms % 1000), getpid(), printable);
    AUTO_CLOSE int fd = open_log();
    if (fd >= 0 && file_may_grow(fd, strlen(line)))
        (void)!write(fd, line, strlen(line));
}

void log_line(const char *format, ...)
{
    if (!log_path)
        return;
    int callers_errno = errno;
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length >= 0) {
        append(text);
        free(text);
    }
    errno = callers_errno;
}

int log_failure(const char *action, const char *path, int error)
{
    log_line("cannot %s %s: %s (errno %d)", action, path, strerror(error), error);
    return -error;
}

int log_check(void)
{
    if (!log_path)
        return 0;
    AUTO_CLOSE int fd = open_log();
    return fd < 0 ? -errno : 0;
}
