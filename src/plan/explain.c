#include "plan/explain.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/number.h"
#include "base/size.h"
#include "plan/limit.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

/* Writes one line under a heading; an empty heading continues the last one. */
__attribute__((format(printf, 3, 4))) static void say(FILE *out, const char *heading,
                                                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *raw = text_vformat(format, arguments);
    va_end(arguments);
    AUTO_FREE char *line = text_printable(raw);
    fprintf(out, "%-9s%s\n", heading, line);
}

char *explain_bound(const struct memory_bound *bound)
{
    if (bound->dir)
        return text_format("cgroup v%d %s, %s", bound->source == MEMORY_SOURCE_CGROUP_V2 ? 2 : 1,
                           bound->dir, bound->limit_name);
    if (bound->source == MEMORY_SOURCE_OVERCOMMIT)
        return must(strdup("CommitLimit, since vm.overcommit_memory is 2"));
    if (bound->source == MEMORY_SOURCE_SLURM)
        return text_format("Slurm's %s", bound->limit_name);
    return must(
        strdup(bound->source == MEMORY_SOURCE_OPTION ? bound->limit_name : "the host's memory"));
}

const char *explain_source(const char *name)
{
    if (strcmp(name, memory_source_name(MEMORY_SOURCE_MEMINFO)) == 0)
        return "the host's memory";
    return strcmp(name, memory_source_name(MEMORY_SOURCE_OPTION)) == 0 ? "as you stated" : name;
}

static void say_arithmetic(FILE *out, const struct memory_bound *bound)
{
    if (strcmp(bound->limit_name, VARIABLE_ALLOCATABLE) == 0)
        say(out, "", "%s in " VARIABLE_ALLOCATABLE " - %s in use on the node",
            SIZE_TEXT(bound->limit_bytes), SIZE_TEXT(bound->usage_bytes));
    else if (bound->source == MEMORY_SOURCE_MEMINFO)
        say(out, "", "That is the kernel's MemAvailable, out of %s.",
            SIZE_TEXT(bound->limit_bytes));
    else if (bound->source == MEMORY_SOURCE_OVERCOMMIT)
        say(out, "", "%s limit - %s committed", SIZE_TEXT(bound->limit_bytes),
            SIZE_TEXT(bound->usage_bytes));
    else if (bound->dir && bound->usage_bytes == UNKNOWN)
        say(out, "", "Its usage could not be read, so the whole limit counts as free.");
    else if (bound->dir)
        say(out, "", "%s limit - %s in use + %s of cache that the kernel can drop",
            SIZE_TEXT(bound->limit_bytes), SIZE_TEXT(bound->usage_bytes),
            SIZE_TEXT(known_or(bound->reclaimable_bytes, 0)));
}

static void say_looser(FILE *out, const struct memory_bound *bound, const struct plan *plan)
{
    if (!bound->source ||
        (bound->limit_name == plan->memory.limit_name && bound->dir == plan->memory.dir))
        return;
    AUTO_FREE char *name = explain_bound(bound);
    say(out, "", "A looser limit is %s, with %s free.", name, SIZE_TEXT(bound->headroom_bytes));
}

static void say_memory(FILE *out, const struct plan_input *input, const struct plan *plan)
{
    const struct memory *memory = &input->machine->memory;
    struct memory_bound stated = limit_stated(input->machine, input->settings, input->environment);
    if (plan->memory.source) {
        AUTO_FREE char *name = explain_bound(&plan->memory);
        say(out, "Memory", "%s is free for compilers. The tightest limit is %s.",
            SIZE_TEXT(plan->memory.headroom_bytes), name);
        say_arithmetic(out, &plan->memory);
    } else {
        say(out, "Memory", "Unknown: neither a cgroup limit nor MemAvailable could be read.");
    }
    for (size_t i = 0; i < memory->cgroup_bound_count; i++)
        say_looser(out, &memory->cgroup_bounds[i], plan);
    say_looser(out, &memory->host, plan);
    say_looser(out, &memory->commit, plan);
    say_looser(out, &stated, plan);
    if (memory->cgroup_bound_count > 0)
        return;
    const struct cgroup *cgroup = &input->machine->cgroups.memory;
    say(out, "", "No cgroup memory limit was visible%s.",
        cgroup->version && !cgroup->located ? ": this process's cgroup could not be located" : "");
    if (!stated.source)
        say(out, "", "If there is one that cannot be seen from here, state it: --memory 16G");
}

static void say_cpus(FILE *out, const struct plan_input *input, const struct plan *plan)
{
    const struct cpus *cpus = &input->machine->cpus;
    if (input->settings->cpus != UNKNOWN)
        say(out, "CPUs", "%" PRIu64 ", from --cpus.", plan->cpus);
    else if (plan->cpus < cpus->usable_count)
        say(out, "CPUs", "%" PRIu64 ", from SLURM_CPUS_PER_TASK.", plan->cpus);
    else if (cpus->quota_millicores != UNKNOWN && plan->cpus < cpus->affinity_count)
        say(out, "CPUs", "%" PRIu64 ", from a cgroup quota of %g.", plan->cpus,
            (double)cpus->quota_millicores / 1000);
    else if (cpus->affinity_count != UNKNOWN)
        say(out, "CPUs", "%" PRIu64 ", all that this process may run on.", plan->cpus);
    else
        say(out, "CPUs", "Unknown, so 1 is assumed. State them with --cpus.");
}

const char *explain_gate(enum gate_status gate)
{
    static const char *const TEXTS[] = {
        [GATE_ON] = "On: each compiler waits until it fits, and is restarted if memory runs out.",
        [GATE_DISABLED] = "Off, and nothing is changed: " VARIABLE_DISABLE " is set.",
        [GATE_NO_PRELOAD] =
            "Off, because of --no-preload. Only `buildguard COMPILER` waits for memory.",
        [GATE_NO_SHIM] = "Off: the preload library is not installed. Only `buildguard COMPILER` "
                         "waits for memory.",
        [GATE_IN_JOB] = "Off: this runs inside a compiler's job (" VARIABLE_IN_JOB " is set).",
        [GATE_FOREIGN_PROC] = "Off: /proc belongs to another PID namespace. Mount one of its own.",
        [GATE_NO_LEDGER] =
            "Off: the jobs have no writable directory to share. Give a --runtime-dir.",
        [GATE_PARTIAL] = "It may miss this build's compilers, so the job count is cautious:",
    };
    return TEXTS[gate];
}

static const char *ceiling_text(const struct plan_input *input, const struct plan *plan)
{
    if (plan->jobs == input->settings->max_jobs)
        return "--max-jobs";
    if (plan->jobs ==
        number_parse(variables_users_value(input->environment, "CMAKE_BUILD_PARALLEL_LEVEL")))
        return "your CMAKE_BUILD_PARALLEL_LEVEL";
    return plan->jobs == plan->cpus ? "the number of CPUs" : "pids.max, the limit on processes";
}

static void say_jobs(FILE *out, const struct plan_input *input, const struct plan *plan)
{
    if (plan->jobs == UNKNOWN) {
        say(out, "Jobs", "No count is set, since the free memory is unknown.");
        return;
    }
    uint64_t job_bytes = mul_u64(input->settings->job_memory_bytes, plan->nvcc_threads);
    AUTO_FREE char *threads =
        text_format(" for each of %" PRIu64 " nvcc threads", plan->nvcc_threads);
    say(out, "Jobs", "%" PRIu64, plan->jobs);
    if (input->gate == GATE_ON)
        say(out, "",
            "Compilers wait until they fit, so the build may queue %" PRIu64
            ": one for each %s free.",
            plan->jobs_by_memory, SIZE_TEXT(job_bytes / GATED_JOB_DIVISOR));
    else
        say(out, "", "A job may need %s (--job-memory%s), so %s holds %" PRIu64 ".",
            SIZE_TEXT(job_bytes), plan->nvcc_threads > 1 ? threads : "",
            SIZE_TEXT(plan->memory.headroom_bytes), plan->jobs_by_memory);
    if (plan->jobs_by_memory == 0)
        say(out, "", "Raised to 1. A job as large as --job-memory would not fit.");
    else if (plan->jobs < plan->jobs_by_memory)
        say(out, "", "Lowered to %" PRIu64 " by %s.", plan->jobs, ceiling_text(input, plan));
}

static void say_variables(FILE *out, const struct plan_input *input, const struct plan *plan)
{
    const struct variables *variables = &plan->variables;
    const char *heading = "Sets";
    for (size_t i = 0; i < variables->set.count; i++) {
        if (text_starts_with(variables->set.items[i], VARIABLE_PLANNED) ||
            text_starts_with(variables->set.items[i], VARIABLE_ROOT))
            continue;
        say(out, heading, "%s", variables->set.items[i]);
        heading = "";
    }
    for (size_t i = 0; i < variables->unset.count; i++)
        say(out, i ? "" : "Unsets", "%s, which an outer buildguard set", variables->unset.items[i]);
    for (size_t i = 0; i < variables->kept.count; i++)
        say(out, i ? "" : "Leaves", "%s alone, since you set it", variables->kept.items[i]);
    if (variables_users_value(input->environment, "MAX_JOBS"))
        say(out, variables->kept.count ? "" : "Leaves",
            "NVCC_THREADS alone, since it would change what your MAX_JOBS means");
}

static void say_modes(FILE *out, const struct settings *settings)
{
    if (settings->disable)
        return;
    if (settings->confine_bytes != UNKNOWN)
        say(out, "Confine", "In a new cgroup of at most %s, if one can be made; else nothing runs.",
            SIZE_TEXT(settings->confine_bytes));
    if (settings->seccomp)
        say(out, "Seccomp", "Compilers that the preload misses wait too, but are not restarted.");
}

static void say_command(FILE *out, const struct plan_input *input, const struct plan *plan)
{
    static const char *const NINJA_TEXTS[] = {
        [NINJA_HAS_OWN_JOBS] = "Your own -j is left alone.",
        [NINJA_HAS_JOBSERVER] = "No -j is added, since it would turn the jobserver off.",
        [NINJA_NO_COUNT] = "No -j is added, since the free memory is unknown.",
        [NINJA_FROM_USER] = "ninja reads no variable, so your MAX_JOBS becomes its -j.",
        [NINJA_FROM_PLAN] = "ninja reads no variable, so the job count becomes its -j.",
        [NINJA_FROM_CPUS] = "ninja gets a -j of up to CPUs + 2, which is its own default.",
    };
    if (!plan->command.count)
        return;
    fprintf(out, "%-8s", "Runs");
    for (size_t i = 0; i < plan->command.count; i++) {
        AUTO_FREE char *quoted = text_shell_quote(plan->command.items[i]);
        AUTO_FREE char *word = text_printable(quoted);
        fprintf(out, " %s", word);
    }
    fputc('\n', out);
    if (plan->cargo_jobs != UNKNOWN)
        say(out, "",
            "The count becomes cargo's -j, since CARGO_BUILD_JOBS would spoil sccache's keys.");
    if (plan->ninja != NINJA_NOT_RUN)
        say(out, "", "%s", NINJA_TEXTS[plan->ninja]);
    if (input->notes.adjustment)
        say(out, "", "%s", input->notes.adjustment);
}

static void say_job(FILE *out, const struct plan_notes *notes)
{
    static const char *const TEXTS[] = {
        [HANDLING_PASS] = "Passed through (it never waits)",
        [HANDLING_ADMIT] = "Admitted (it waits for memory, but is never restarted)",
        [HANDLING_RESTART] = "Restartable",
    };
    if (notes->reason && notes->may_be_compile)
        say(out, "Job", "%s, because %s.", TEXTS[notes->handling], notes->reason);
}

void explain_in_words(FILE *out, const struct plan_input *input, const struct plan *plan)
{
    say_memory(out, input, plan);
    say_cpus(out, input, plan);
    say(out, "Gate", "%s", explain_gate(input->gate));
    if (input->notes.gap)
        say(out, "", "%s.", input->notes.gap);
    say_modes(out, input->settings);
    say_jobs(out, input, plan);
    say_variables(out, input, plan);
    say_command(out, input, plan);
    say_job(out, &input->notes);
}

char *explain_in_brief(const struct plan_input *input, const struct plan *plan)
{
    const char *gate = input->gate == GATE_ON || input->command_is_job
                           ? "each compiler waits until it fits"
                           : "compilers may not wait for memory (see --explain)";
    if (plan->jobs == UNKNOWN)
        return text_format("free memory is unknown, so no job count is set; %s", gate);
    const char *users = variables_users_value(input->environment, "MAX_JOBS");
    AUTO_FREE char *jobs = users ? text_format("your MAX_JOBS=%s is kept", users)
                                 : text_format("MAX_JOBS=%" PRIu64, plan->jobs);
    return text_format("%s free of %s (%s), %" PRIu64 " CPU%s: %s; %s",
                       SIZE_TEXT(plan->memory.headroom_bytes), SIZE_TEXT(plan->memory.limit_bytes),
                       explain_source(memory_source_name(plan->memory.source)), plan->cpus,
                       text_plural(plan->cpus), jobs, gate);
}
