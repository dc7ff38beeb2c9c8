#include "store/journal.h"

#include "base/append_lock.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "store/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define MAX_COMMAND_BYTES 2000

struct rotated_file {
    const char *name;
    const char *older_name;
    uint64_t max_bytes;
};

static const struct rotated_file JOURNAL = {JOURNAL_FILE, JOURNAL_OLDER_FILE,
                                            JOURNAL_FILE_MAX_BYTES};
static const struct rotated_file BUILDS = {BUILDS_FILE, BUILDS_OLDER_FILE, BUILDS_FILE_MAX_BYTES};

/* The lock and the second look keep two writers from both renaming, which would replace the full
 * older file with a nearly empty one. */
static void rotate(const char *state_dir, const struct rotated_file *file, int fd,
                   const struct stat *opened)
{
    AUTO_FREE char *path = text_format("%s/%s", state_dir, file->name);
    AUTO_FREE char *older = text_format("%s/%s", state_dir, file->older_name);
    struct stat named;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 && stat(path, &named) == 0 &&
        named.st_ino == opened->st_ino && rename(path, older) != 0)
        log_failure("rotate the journal", path, errno);
    /* The shim adds to this one, but makes no files. */
    if (file == &BUILDS) {
        int new_fd =
            file_open_in(state_dir, file->name, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOFOLLOW);
        if (new_fd >= 0)
            close(new_fd);
    }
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

static bool append(const char *state_dir, const struct rotated_file *file, const char *object)
{
    AUTO_CLOSE int fd =
        file_open_in(state_dir, file->name, O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK | O_NOFOLLOW);
    if (fd >= 0)
        append_lock(fd);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        store_log_failure("open", state_dir, file->name, errno);
        return false;
    }
    AUTO_FREE char *line = text_format("%s%s\n", is_torn(fd, status.st_size) ? "\n" : "", object);
    size_t length = strlen(line);
    errno = EFBIG;
    /* It is one write, so that lines never interleave. */
    ssize_t written = file_may_grow(fd, length) ? write(fd, line, length) : -1;
    if (written != (ssize_t)length)
        store_log_failure("write to", state_dir, file->name, written < 0 ? errno : ENOSPC);
    /* Twice the length, so that the next line does not take the file past its bound either. */
    if ((uint64_t)status.st_size + 2 * length >= file->max_bytes)
        rotate(state_dir, file, fd, &status);
    return written == (ssize_t)length;
}

static void add_text(json_t *line, const char *name, const char *text)
{
    AUTO_FREE char *printable = text ? text_printable(text) : NULL;
    json_put_text(line, name, printable);
}

static json_t *make_line(const char *event, const char *build_id, const char *job_id)
{
    json_object_seed(1); /* the keys are ours, and a random seed costs each job a file read */
    json_t *line = json_object();
    json_put_figure(line, MEMBER_VERSION, JOURNAL_VERSION);
    add_text(line, MEMBER_EVENT, event);
    add_text(line, MEMBER_BUILD, build_id);
    add_text(line, MEMBER_JOB, job_id);
    json_put_figure(line, MEMBER_TIME_MS, epoch_ms());
    return line;
}

static json_t *begin_line(const struct journal *journal, const char *event)
{
    return make_line(event, journal->build_id, journal->job_id);
}

static void finish_line(const struct journal *journal, json_t *line)
{
    AUTO_FREE char *object = json_dumps(line, JSON_COMPACT);
    json_decref(line);
    if (object && journal->state_dir)
        append(journal->state_dir, &JOURNAL, object);
}

static void add_names(json_t *line, const struct journal *journal)
{
    add_text(line, MEMBER_COMPILER, journal->compiler);
    if (journal->program)
        add_text(line, MEMBER_PROGRAM, journal->program);
    add_text(line, MEMBER_FILE, journal->file);
    if (journal->stage)
        add_text(line, MEMBER_STAGE, journal->stage);
}

static void add_job(json_t *line, const struct journal *journal)
{
    add_names(line, journal);
    json_put_figure(line, MEMBER_WAIT_MS, journal->wait_ms);
    json_put_figure(line, MEMBER_LIMIT_BYTES, journal->limit_bytes);
    add_text(line, MEMBER_SOURCE, journal->source);
}

static void add_attempt(json_t *line, const struct journal_attempt *attempt)
{
    char curve[CURVE_BUCKETS * sizeof " 4294967295"];
    char *end = curve;
    for (size_t i = 0; i < CURVE_BUCKETS; i++)
        end += sprintf(end, " %" PRIu32, attempt->curve.peak_kib[i]);
    json_put_figure(line, MEMBER_RUN_MS, attempt->run_ms);
    json_put_figure(line, MEMBER_PEAK_BYTES, curve_peak_bytes(&attempt->curve));
    add_text(line, MEMBER_CURVE_KIB, curve + 1);
}

void journal_queue(const struct journal *journal)
{
    json_t *line = begin_line(journal, EVENT_QUEUE);
    add_names(line, journal);
    finish_line(journal, line);
}

void journal_start(const struct journal *journal)
{
    AUTO_FREE char *dir = getcwd(NULL, 0);
    json_t *line = begin_line(journal, EVENT_START);
    add_job(line, journal);
    add_text(line, MEMBER_DIR, dir);
    finish_line(journal, line);
}

void journal_progress(const struct journal *journal, uint64_t peak_bytes, uint64_t headroom_bytes)
{
    json_t *line = begin_line(journal, EVENT_PROGRESS);
    json_put_figure(line, MEMBER_PEAK_BYTES, peak_bytes);
    json_put_figure(line, MEMBER_HEADROOM_BYTES, headroom_bytes);
    finish_line(journal, line);
}

void journal_restart(const struct journal *journal, const struct journal_attempt *attempt,
                     const char *reason)
{
    json_t *line = begin_line(journal, EVENT_RESTART);
    add_text(line, MEMBER_REASON, reason);
    add_attempt(line, attempt);
    finish_line(journal, line);
}

void journal_end(const struct journal *journal, const struct journal_attempt *attempt,
                 const struct journal_ending *ending)
{
    json_t *line = begin_line(journal, EVENT_END);
    add_job(line, journal);
    add_text(line, MEMBER_OUTCOME, ending->outcome);
    json_put_figure(line, MEMBER_STATUS, ending->status);
    json_put_figure(line, MEMBER_RESTARTS, journal->restart_count);
    add_attempt(line, attempt);
    json_put_figure(line, MEMBER_CPU_MS, attempt->cpu_ms);
    json_put_figure(line, MEMBER_WORK_MS, attempt->curve.duration_ms);
    json_put_figure(line, MEMBER_CPUS, journal->cpus);
    json_put_figure(line, MEMBER_USED_BYTES, journal->used_bytes);
    if (!journal->is_restartable)
        json_object_set_new(line, MEMBER_RESTARTABLE, json_false());
    if (ending->spill_bytes)
        json_put_figure(line, MEMBER_SPILL_BYTES, ending->spill_bytes);
    if (ending->diagnosis)
        add_text(line, MEMBER_DIAGNOSIS, ending->diagnosis);
    if (ending->advice)
        add_text(line, MEMBER_ADVICE, ending->advice);
    if (ending->kernel_kill_count)
        json_put_figure(line, MEMBER_KERNEL_KILLS, ending->kernel_kill_count);
    finish_line(journal, line);
}

bool journal_begin(const char *state_dir, const struct journal_begin *begin)
{
    AUTO_FREE char *dir = getcwd(NULL, 0);
    AUTO_FREE char *command =
        begin->command ? text_format("%.*s%s", MAX_COMMAND_BYTES, begin->command,
                                     strlen(begin->command) > MAX_COMMAND_BYTES ? "..." : "")
                       : NULL;
    json_auto_t *line = make_line(EVENT_BEGIN, begin->build_id, NULL);
    add_text(line, MEMBER_COMMAND, command);
    add_text(line, MEMBER_DIR, dir);
    json_put_text(line, MEMBER_COMPILERS, begin->compilers);
    json_put_figure(line, MEMBER_LIMIT_BYTES, begin->limit_bytes);
    add_text(line, MEMBER_SOURCE, begin->source);
    json_put_figure(line, MEMBER_PID, begin->pid);
    json_put_figure(line, MEMBER_START_TICKS, begin->start_ticks);
    json_put_figure(line, MEMBER_OOM_KILLS, begin->oom_kills);
    add_text(line, MEMBER_OOM_KILLS_PATH, begin->oom_kills_path);
    json_put_figure(line, MEMBER_OOM_KILLS_INODE, begin->oom_kills_inode);
    AUTO_FREE char *object = json_dumps(line, JSON_COMPACT);
    return object && append(state_dir, &BUILDS, object);
}

static bool copy_line(const char *state_dir, const char *name, const char *start)
{
    AUTO_FREE char *path = text_format("%s/%s", state_dir, name);
    size_t length;
    AUTO_FREE char *text = file_read(path, 2 * BUILDS_FILE_MAX_BYTES, &length);
    char *line = text ? memmem(text, length, start, strlen(start)) : NULL;
    if (!line)
        return false;
    line[strcspn(line, "\n")] = '\0';
    append(state_dir, &JOURNAL, line);
    return true;
}

void journal_copy_begin(const char *state_dir, const char *build_id)
{
    AUTO_FREE char *start = text_format("{\"" MEMBER_VERSION "\":%d,\"" MEMBER_EVENT
                                        "\":\"" EVENT_BEGIN "\",\"" MEMBER_BUILD "\":\"%s\"",
                                        JOURNAL_VERSION, build_id);
    if (!copy_line(state_dir, BUILDS_FILE, start))
        copy_line(state_dir, BUILDS_OLDER_FILE, start);
}

void journal_finish(const char *state_dir, const struct journal_finish *finish, bool had_jobs)
{
    json_auto_t *line = make_line(EVENT_FINISH, finish->build_id, NULL);
    json_put_figure(line, MEMBER_STATUS, finish->status);
    json_put_figure(line, MEMBER_OUTSIDE_KILLS, finish->outside_kills);
    AUTO_FREE char *object = json_dumps(line, JSON_COMPACT);
    if (object && append(state_dir, &BUILDS, object) && had_jobs)
        append(state_dir, &JOURNAL, object);
}

void journal_kills(const char *state_dir, const char *build_id, uint64_t oom_kills)
{
    json_auto_t *line = make_line(EVENT_KILLS, build_id, NULL);
    json_put_figure(line, MEMBER_OOM_KILLS, oom_kills);
    AUTO_FREE char *object = json_dumps(line, JSON_COMPACT);
    if (object)
        append(state_dir, &BUILDS, object);
}
