#include "supervise/oom_score.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/sandbox.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>

#define OWN_FILE "/proc/self/oom_score_adj"
#define HIGHEST "1000\n"

/* Set only if the score is worth raising. */
static char *own_score;

bool oom_score_is_worth_raising(const struct machine *machine)
{
    free(own_score);
    own_score = NULL;
    /* With memory.oom.group, the kernel ends the whole container of whichever process it chooses. A
     * high score would only draw it to ours when a neighbour overflows. */
    if (!sandbox_allows_write(OWN_FILE) ||
        memory_kills_whole_group(&machine->kernel, &machine->cgroups.memory))
        return false;
    AUTO_FREE char *score = file_read(OWN_FILE, sizeof "-1000\n", NULL);
    if (score && score[0] != '-')
        own_score = must(strdup(score));
    return own_score != NULL;
}

static void write_score(const char *path, const char *score)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        (void)!write(fd, score, strlen(score));
}

void oom_score_raise(void)
{
    write_score(OWN_FILE, HIGHEST);
}

void oom_score_restore(pid_t pid)
{
    if (!own_score)
        return;
    AUTO_FREE char *path = text_format("/proc/%d/oom_score_adj", pid);
    write_score(path, own_score);
}

void oom_score_restore_tree(const struct tree *tree)
{
    for (size_t i = 0; i < tree->member_count; i++)
        oom_score_restore(tree->members[i].process.pid);
}
