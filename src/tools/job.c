#include "tools/job.h"

#include "base/cleanup.h"
#include "base/hash.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* A program's first page holds its build id. */
#define SAMPLE_BYTES 4096
/* A link may have thousands of inputs. */
#define MAX_SAMPLED_INPUTS 8

const char *job_handling_name(enum job_handling handling)
{
    static const char *const NAMES[] = {"pass", "admit", "restart"};
    return NAMES[handling];
}

char *job_label(const char *file, const char *stage)
{
    return stage && *stage ? text_format("%s (%s)", file, stage) : must(strdup(file));
}

void job_restrict(struct job *job, enum job_handling handling, const char *reason)
{
    if (handling < job->handling) {
        job->handling = handling;
        job->reason = reason;
    }
}

bool job_looks_like_compile(char *const *argv)
{
    bool has_goal = false, has_input = false;
    for (char *const *word = argv + 1; *word; word++) {
        has_goal |= option_matches(*word, "-c -S -o");
        has_input |=
            !strchr(*word, ' ') && (file_name_is_source(*word) || file_name_is_object(*word));
    }
    return has_goal && has_input;
}

void job_free(struct job *job)
{
    free(job->compiler);
    free(job->path);
    free(job->file);
    free(job->source);
    free(job->stage);
    free(job->for_stages);
    free(job->output);
    words_free(&job->watched_files);
    for (size_t i = 0; i < job->leaner_count; i++)
        words_free(&job->leaner[i].arguments);
}

uint64_t job_source_bytes(const char *path)
{
    struct stat status;
    return file_name_is_source(path) && stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

uint64_t job_keys_sample(uint64_t seed, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    char sample[SAMPLE_BYTES];
    if (fd < 0 || fstat(fd, &status) != 0)
        return seed;
    ssize_t length = pread(fd, sample, sizeof sample, 0);
    seed = hash_bytes(seed, &status.st_size, sizeof status.st_size);
    return hash_bytes(seed, sample, length > 0 ? (size_t)length : 0);
}

struct job_keys job_keys_make(const char *compiler_path, const struct command *command)
{
    AUTO_FREE char *resolved = realpath(compiler_path, NULL);
    const char *name = text_basename(resolved ? resolved : compiler_path);
    uint64_t compiler = job_keys_sample(hash_text(0, name), compiler_path);
    uint64_t family = hash_bytes(compiler, &command->flags_key, sizeof command->flags_key);
    uint64_t named = family;
    for (size_t i = 0; i < command->inputs.count; i++)
        named = hash_text(named, text_basename(command->inputs.items[i]));
    if (command->has_stream_input && command->output) /* nothing else tells such jobs apart */
        named = hash_text(named, text_basename(command->output));
    uint64_t exact = named;
    for (size_t i = 0; i < command->inputs.count && i < MAX_SAMPLED_INPUTS; i++)
        exact = job_keys_sample(exact, command->inputs.items[i]);
    return (struct job_keys){compiler | JOB_KEY_NONZERO, family | JOB_KEY_NONZERO,
                             named | JOB_KEY_NONZERO, exact | JOB_KEY_NONZERO};
}
