#include "store/journal.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "store/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define JOURNAL_VERSION 1

/* The lock and the second look keep two writers from both renaming, which would replace the full
 * older file with a nearly empty one. */
static void rotate(const char *state_dir, int fd, const struct stat *opened)
{
    AUTO_FREE char *path = text_format("%s/" JOURNAL_FILE, state_dir);
    AUTO_FREE char *older = text_format("%s/" JOURNAL_OLDER_FILE, state_dir);
    struct stat named;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 && stat(path, &named) == 0 &&
        named.st_ino == opened->st_ino)
        rename(path, older);
}

/* A writer that was killed, or a full disk, may have left half a line. So has one that is writing
 * across a page just now, but touching the file waits for that write to end. */
static bool is_torn(int fd, off_t size_bytes)
{
    char last;
    if (size_bytes == 0 || pread(fd, &last, 1, size_bytes - 1) != 1 || last == '\n')
        return false;
    futimens(fd, NULL);
    return lseek(fd, 0, SEEK_END) == size_bytes;
}

static void append(const char *state_dir, const char *object)
{
    AUTO_CLOSE int fd = file_open_in(state_dir, JOURNAL_FILE,
                                     O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK | O_NOFOLLOW);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return;
    AUTO_FREE char *line = text_format("%s%s\n", is_torn(fd, status.st_size) ? "\n" : "", object);
    size_t length = strlen(line);
    (void)!write(fd, line, length); /* one write, so that lines never interleave */
    /* Twice the length, so that the next line does not take the file past its bound either. */
    if ((uint64_t)status.st_size + 2 * length >= JOURNAL_FILE_MAX_BYTES)
        rotate(state_dir, fd, &status);
}

static void add_text(json_t *line, const char *name, const char *text)
{
    AUTO_FREE char *printable = text ? text_printable(text) : NULL;
    json_put_text(line, name, printable);
}

static json_t *begin_line(const struct journal *journal, const char *event)
{
    json_object_seed(1); /* the keys are ours, and a random seed costs each job a file read */
    json_t *line = json_object();
    json_put_figure(line, "v", JOURNAL_VERSION);
    add_text(line, "event", event);
    add_text(line, "build", journal->build_id);
    add_text(line, "job", journal->job_id);
    json_put_figure(line, "time_ms", epoch_ms());
    return line;
}

static void finish_line(const struct journal *journal, json_t *line)
{
    AUTO_FREE char *object = json_dumps(line, JSON_COMPACT);
    json_decref(line);
    if (object && journal->state_dir)
        append(journal->state_dir, object);
}

static void add_job(json_t *line, const struct journal *journal)
{
    add_text(line, "compiler", journal->compiler);
    add_text(line, "file", journal->file);
    json_put_figure(line, "wait_ms", journal->wait_ms);
    json_put_figure(line, "limit_bytes", journal->limit_bytes);
    add_text(line, "source", journal->source);
}

static void add_attempt(json_t *line, const struct journal_attempt *attempt)
{
    char curve[CURVE_BUCKETS * sizeof " 4294967295"];
    char *end = curve;
    for (size_t i = 0; i < CURVE_BUCKETS; i++)
        end += sprintf(end, " %" PRIu32, attempt->curve.peak_kib[i]);
    json_put_figure(line, "run_ms", attempt->run_ms);
    json_put_figure(line, "peak_bytes", curve_peak_bytes(&attempt->curve));
    add_text(line, "curve_kib", curve + 1);
}

void journal_start(const struct journal *journal)
{
    AUTO_FREE char *dir = getcwd(NULL, 0);
    json_t *line = begin_line(journal, "start");
    add_job(line, journal);
    add_text(line, "dir", dir);
    finish_line(journal, line);
}

void journal_progress(const struct journal *journal, uint64_t peak_bytes, uint64_t headroom_bytes)
{
    json_t *line = begin_line(journal, "progress");
    json_put_figure(line, "peak_bytes", peak_bytes);
    json_put_figure(line, "headroom_bytes", headroom_bytes);
    finish_line(journal, line);
}

void journal_restart(const struct journal *journal, const struct journal_attempt *attempt,
                     const char *reason)
{
    json_t *line = begin_line(journal, "restart");
    add_text(line, "reason", reason);
    add_attempt(line, attempt);
    finish_line(journal, line);
}

void journal_end(const struct journal *journal, const struct journal_attempt *attempt,
                 const struct journal_ending *ending)
{
    json_t *line = begin_line(journal, "end");
    add_job(line, journal);
    add_text(line, "outcome", ending->outcome);
    json_put_figure(line, "status", ending->status);
    json_put_figure(line, "restarts", journal->restart_count);
    add_attempt(line, attempt);
    if (ending->diagnosis)
        add_text(line, "diagnosis", ending->diagnosis);
    finish_line(journal, line);
}
