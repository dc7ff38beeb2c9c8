#include "plan/limit.h"

#include "base/environment.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/size.h"
#include "probe/slurm_step.h"

static struct memory_bound stated_bound(enum memory_source source, const char *name,
                                        uint64_t limit_bytes)
{
    return (struct memory_bound){
        .source = limit_bytes == UNKNOWN ? MEMORY_SOURCE_NONE : source,
        .limit_name = name,
        .limit_bytes = limit_bytes,
        .usage_bytes = UNKNOWN,
        .reclaimable_bytes = UNKNOWN,
        .headroom_bytes = limit_bytes,
    };
}

/* Slurm writes MiB, and 0 for all of the node. */
static uint64_t slurm_bytes(const char *text)
{
    uint64_t bytes = mul_u64(number_parse(text), MIB);
    if (text && bytes == UNKNOWN)
        size_parse(text, &bytes);
    return bytes ? bytes : UNKNOWN;
}

static struct memory_bound slurm_job_bound(char *const *environment)
{
    static const struct {
        const char *memory;
        const char *multiplier;
    } FORMS[] = {
        {"SLURM_MEM_PER_NODE", NULL},
        {"SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"},
        {"SLURM_MEM_PER_CPU", "SLURM_CPUS_PER_TASK"},
        {"SLURM_MEM_PER_GPU", "SLURM_GPUS_ON_NODE"},
        {"SLURM_MEM_PER_CPU", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        const char *multiplier = FORMS[i].multiplier;
        uint64_t count = multiplier ? number_parse(environment_get(environment, multiplier)) : 1;
        uint64_t bytes = mul_u64(slurm_bytes(environment_get(environment, FORMS[i].memory)), count);
        if (bytes && bytes != UNKNOWN)
            return stated_bound(MEMORY_SOURCE_SLURM, FORMS[i].memory, bytes);
    }
    return stated_bound(MEMORY_SOURCE_SLURM, NULL, UNKNOWN);
}

static uint64_t slurm_step_bytes(char *const *environment)
{
    return environment_get(environment, "SLURM_JOB_ID") ? slurm_step_limit_bytes() : UNKNOWN;
}

/* The variables may describe a whole job, or another node, so any cgroup limit beats them. The
 * step's figure is exact, and a cgroup limit above it may be only the one on slurmd. */
static struct memory_bound slurm_bound(const struct memory *memory, char *const *environment)
{
    struct memory_bound job =
        slurm_job_bound(memory->cgroup_bound_count ? (char *[]){NULL} : environment);
    uint64_t step_bytes = slurm_step_bytes(environment);
    return step_bytes < min_u64(job.limit_bytes, memory_lowest(memory)->limit_bytes)
               ? stated_bound(MEMORY_SOURCE_SLURM, "memory for this step (ulimit -m)", step_bytes)
               : job;
}

/* A percentage is of the lowest limit, which all jobs agree on, whereas the headroom moves. */
static uint64_t option_bytes(const struct settings *settings, uint64_t limit_bytes)
{
    limit_bytes = min_u64(limit_bytes, settings->confine_bytes);
    if (settings->memory_share == 0 || limit_bytes == UNKNOWN)
        return settings->memory_bytes;
    return (uint64_t)((double)limit_bytes * settings->memory_share);
}

struct memory_bound limit_stated(const struct machine *machine, const struct settings *settings,
                                 char *const *environment)
{
    struct memory_bound slurm = slurm_bound(&machine->memory, environment);
    uint64_t lowest_bytes =
        min_u64(memory_lowest(&machine->memory)->limit_bytes, slurm.limit_bytes);
    struct memory_bound option =
        stated_bound(MEMORY_SOURCE_OPTION, "--memory", option_bytes(settings, lowest_bytes));
    return slurm.limit_bytes < option.limit_bytes ? slurm : option;
}

uint64_t limit_stated_key(char *const *environment)
{
    const char *job_id = environment_get(environment, "SLURM_JOB_ID");
    const char *step_id = environment_get(environment, "SLURM_STEP_ID");
    uint64_t key = job_id ? hash_text(0, job_id) : 0;
    bool has_own_part = slurm_step_bytes(environment) < slurm_job_bound(environment).limit_bytes;
    return step_id && has_own_part ? hash_text(key, step_id) : key;
}

struct memory_bound limit_binding(const struct machine *machine, const struct settings *settings,
                                  char *const *environment)
{
    struct memory_bound stated = limit_stated(machine, settings, environment);
    const struct memory_bound *seen = memory_tightest(&machine->memory);
    return stated.headroom_bytes < seen->headroom_bytes ? stated : *seen;
}

struct memory_bound limit_confined(const struct settings *settings)
{
    return stated_bound(MEMORY_SOURCE_OPTION, "--confine", settings->confine_bytes);
}

/* Slurm without its task plugins binds a job to nothing. With them, a batch script is bound to the
 * CPUs of all its tasks, and may use them all. */
static uint64_t slurm_cpus(uint64_t usable_count, char *const *environment)
{
    uint64_t count = number_parse(environment_get(environment, "SLURM_CPUS_PER_TASK"));
    uint64_t allocated_count = number_parse(environment_get(environment, "SLURM_CPUS_ON_NODE"));
    bool is_bound_script = !environment_get(environment, "SLURM_STEP_ID") &&
                           usable_count <= known_or(allocated_count, 0);
    return count && !is_bound_script ? count : UNKNOWN;
}

uint64_t limit_cpus(const struct machine *machine, const struct settings *settings,
                    char *const *environment)
{
    uint64_t usable_count = machine->cpus.usable_count;
    return known_or(settings->cpus, min_u64(usable_count, slurm_cpus(usable_count, environment)));
}
