#include "ctl/builds/paths.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "tools/job.h"

#include <stdlib.h>
#include <string.h>

#define MIN_PREFIX_LENGTH 16

/* The length of the first two directories, as in "/tmp/pip-install-x/", or 0. */
static size_t root_length(const char *file)
{
    const char *slash = *file == '/' ? strchr(file + 1, '/') : NULL;
    slash = slash ? strchr(slash + 1, '/') : NULL;
    return slash ? (size_t)(slash + 1 - file) : 0;
}

/* A few files lie elsewhere, such as CMake's test programs, so the root is chosen by Boyer and
 * Moore's majority vote. Returns a file under it, or NULL. */
static const char *find_typical_file(const struct build *build)
{
    const char *leader = NULL;
    size_t lead = 0;
    for (size_t i = 0; i < build->job_count; i++) {
        const char *file = build->jobs[i].file;
        if (!root_length(file))
            continue;
        leader = lead ? leader : file;
        lead = strncmp(file, leader, root_length(leader)) == 0 ? lead + 1 : lead - 1;
    }
    return leader;
}

static size_t shared_length(const struct build *build, const char *typical)
{
    size_t length = strlen(typical), root = root_length(typical);
    for (size_t i = 0; i < build->job_count; i++) {
        size_t same = 0;
        while (same < length && build->jobs[i].file[same] == typical[same])
            same++;
        length = same >= root ? same : length;
    }
    while (typical[length - 1] != '/')
        length--;
    return length;
}

void paths_shorten(struct build *build)
{
    const char *typical = find_typical_file(build);
    size_t length = typical ? shared_length(build, typical) : 0;
    bool is_long = length >= MIN_PREFIX_LENGTH;
    build->path_prefix = is_long ? build_own(build, must(strndup(typical, length - 1))) : NULL;
    for (size_t i = 0; i < build->job_count; i++) {
        struct build_job *job = &build->jobs[i];
        AUTO_FREE char *file = is_long && strncmp(job->file, typical, length) == 0
                                   ? text_format(PATHS_ELLIPSIS "/%s", job->file + length)
                                   : must(strdup(job->file));
        job->short_file = build_own(build, job_label(file, job->stage));
    }
}
