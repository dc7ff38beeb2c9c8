#include "probe/slurm_step.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"
#include "probe/tree.h"

#include <string.h>
#include <sys/resource.h>

/* Slurm sets this limit, which Linux ignores. It is all that tells of `srun --mem`, since only
 * sbatch and salloc set variables. The soft limit may have come from the submitting shell. */
uint64_t slurm_step_limit_bytes(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_RSS, &limit) == 0 && limit.rlim_max && limit.rlim_max != RLIM_INFINITY
               ? limit.rlim_max
               : UNKNOWN;
}

uint64_t slurm_step_outside_bytes(void)
{
    pid_t daemon = process_find_ancestor(getppid(), "slurmstepd");
    if (!daemon)
        return 0;
    struct tree tree;
    tree_init(&tree, daemon);
    tree.has_all_sessions = true;
    tree_refresh(&tree, false);
    AUTO_FREE bool *is_in_job = must(calloc(tree.member_count + 1, sizeof *is_in_job));
    uint64_t bytes = 0;
    /* The daemon comes first, and each process after its parent. */
    for (size_t i = 1; i < tree.member_count; i++) {
        const struct process *process = &tree.members[i].process;
        for (size_t k = 0; k < i; k++)
            if (tree.members[k].process.pid == process->parent)
                is_in_job[i] =
                    is_in_job[k] || strcmp(tree.members[k].process.name, KEEPER_NAME) == 0;
        bytes += sub_u64(process->resident_bytes, is_in_job[i] ? process->held_bytes : 0);
    }
    tree_free(&tree);
    return bytes;
}
