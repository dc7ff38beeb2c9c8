#include "run/build_start.h"

#include "base/build_facts.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/secrets.h"
#include "ledger/runtime_dir.h"
#include "ledger/tally.h"
#include "plan/limit.h"
#include "probe/process.h"
#include "shim/outside.h"
#include "store/files.h"
#include "store/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static char *find_tally_path(const struct settings *settings, const char *id)
{
    for (int choice = 0; choice < RUNTIME_DIR_CHOICES; choice++) {
        AUTO_FREE char *dir = runtime_dir(settings, choice, true);
        if (dir)
            return text_format("%s/" TALLY_PREFIX "%s", dir, id);
    }
    return NULL;
}

static void make_outside_file(const char *tally_path)
{
    if (!tally_path)
        return;
    AUTO_FREE char *path =
        text_format("%.*s" OUTSIDE_FILE, (int)(text_basename(tally_path) - tally_path), tally_path);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        fchmod(fd, 0600); /* whatever the umask is */
}

static const char *name_stream(int fd, char *name)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? build_facts_name_file(&status, name) : NULL;
}

/* The value of the variable, or NULL if it would be too long. */
static char *join_facts(const char *const *items)
{
    char value[FACTS_MAX_BYTES + 2], *end = value;
    const char *limit = value + FACTS_MAX_BYTES - 1;
    for (size_t i = 0; i < FACT_TOTAL && end < limit; i++) {
        for (const char *at = items[i]; at && *at && end < limit; at++)
            end = stpcpy(end, *at == ',' ? "%c" : *at == '%' ? "%%" : (char[]){*at, '\0'});
        end = stpcpy(end, ",");
    }
    if (end < limit)
        return must(strdup(value));
    log_line("the build's end will not be seen, because its directories' paths are too long");
    return NULL;
}

static char *format_figure(uint64_t figure)
{
    return figure == UNKNOWN ? NULL : text_format("%" PRIu64, figure);
}

/* The kernel's counter here misses a kill by Slurm itself, and any on the node that a job is sent
 * to. It would then wrongly rule memory out. */
static bool shows_kills(const struct context *context, const struct memory_bound *lowest)
{
    const char *command = context->input.command[0];
    return lowest->source != MEMORY_SOURCE_SLURM &&
           !(command && text_list_has("srun sbatch salloc", " ", text_basename(command)));
}

/* Completes begin, and writes it to the journal if is_recorded. Completes facts too, and returns
 * them joined. */
static char *announce(const struct context *context, struct journal_begin begin, bool is_recorded,
                      const char **facts)
{
    const struct settings *settings = context->input.settings;
    const struct machine *machine = &context->machine;
    struct memory_bound stated = limit_stated(machine, settings, environ);
    const struct memory_bound *lowest = memory_lowest(&machine->memory);
    if (stated.limit_bytes < lowest->limit_bytes)
        lowest = &stated;
    begin.oom_kills = UNKNOWN;
    AUTO_FREE char *counter_path =
        shows_kills(context, lowest)
            ? memory_find_oom_kills(&machine->kernel, &machine->cgroups.memory, &begin.oom_kills)
            : NULL;
    struct stat counter;
    begin.oom_kills_path = counter_path;
    begin.oom_kills_inode =
        counter_path && stat(counter_path, &counter) == 0 ? counter.st_ino : UNKNOWN;
    begin.compilers = settings->compilers;
    begin.limit_bytes = lowest->limit_bytes;
    begin.source = memory_source_name(lowest->source);

    AUTO_FREE char *state_dir = is_recorded ? settings_own_state_dir(settings, environ) : NULL;
    AUTO_FREE char *absolute_dir =
        state_dir && journal_begin(state_dir, &begin) ? file_absolute(state_dir) : NULL;
    AUTO_FREE char *builds_path =
        absolute_dir ? text_format("%s/" BUILDS_FILE, absolute_dir) : NULL;
    AUTO_FREE char *kills = counter_path ? format_figure(begin.oom_kills) : NULL;
    AUTO_FREE char *limit = format_figure(begin.limit_bytes);
    facts[FACT_ID] = begin.build_id;
    facts[FACT_OOM_KILLS] = kills;
    facts[FACT_OOM_KILLS_PATH] = counter_path;
    facts[FACT_LIMIT_BYTES] = limit;
    facts[FACT_BUILDS_PATH] = builds_path;
    return join_facts(facts);
}

bool build_start_is_due(void)
{
    struct build_facts facts;
    bool is_step = build_facts_parse(&facts, environment_get(environ, VARIABLE_BUILD_FACTS)) &&
                   build_facts_are_of_steps(&facts);
    return !environment_get(environ, VARIABLE_IN_JOB) &&
           (is_step || !environment_get(environ, VARIABLE_BUILD_ID));
}

void build_start(const struct context *context, char *const *command)
{
    AUTO_FREE char *id = text_format("%" PRIx64 "-%x", epoch_ms(), (unsigned)getpid());
    AUTO_FREE char *line = secrets_shell_line(command, environ);
    struct journal_begin begin = {
        .build_id = id,
        .command = line,
        .pid = (uint64_t)getpid(),
        .start_ticks = process_start_ticks(getpid()),
    };
    AUTO_FREE char *pid = format_figure(begin.pid);
    AUTO_FREE char *ticks = format_figure(begin.start_ticks);
    AUTO_FREE char *tally_path = find_tally_path(context->input.settings, id);
    make_outside_file(tally_path);
    char stderr_name[FACTS_FILE_NAME_BYTES], stdout_name[FACTS_FILE_NAME_BYTES];
    /* A step of a build that has its id already gets only closing lines of its own. */
    bool is_whole_build = !environment_get(environ, VARIABLE_BUILD_ID);
    AUTO_FREE char *facts = announce(context, begin, is_whole_build,
                                     (const char *[FACT_TOTAL]){
                                         [FACT_PID] = pid,
                                         [FACT_START_TICKS] = ticks,
                                         [FACT_STDERR] = name_stream(STDERR_FILENO, stderr_name),
                                         [FACT_STDOUT] = name_stream(STDOUT_FILENO, stdout_name),
                                         [FACT_TALLY_PATH] = tally_path,
                                     });
    if (is_whole_build)
        setenv(VARIABLE_BUILD_ID, id, 1);
    if (facts)
        setenv(VARIABLE_BUILD_FACTS, facts, 1);
}

/* Our parent may be only a subshell, which was forked for the `$(...)`. */
static pid_t find_shell(void)
{
    pid_t pid = getppid();
    struct process_origin origin;
    while (process_read_origin(pid, &origin) && !origin.has_execed && origin.parent)
        pid = origin.parent;
    return pid;
}

/* From when the shell started, so that it is the same whenever that shell asks. */
static char *name_after_shell(const struct kernel *kernel, pid_t shell)
{
    uint64_t boot_s = kernel_read_key(kernel, "/proc", "stat", "btime");
    uint64_t ticks = process_start_ticks(shell);
    uint64_t start_ms = boot_s == UNKNOWN || ticks == UNKNOWN
                            ? epoch_ms()
                            : boot_s * 1000 + ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
    return text_format("%" PRIx64 "-%x", start_ms, (unsigned)shell);
}

/* Variables that are saved in a file, or taken in at a terminal, outlast many builds. */
static bool is_for_one_script(const struct export_format *format)
{
    struct stat output;
    return export_format_is_for_shell(format) && !isatty(STDERR_FILENO) &&
           fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode);
}

void build_start_steps(struct context *context, const struct export_format *format)
{
    const char *given_id = environment_get(environ, VARIABLE_BUILD_ID);
    if (context->input.settings->disable || environment_get(environ, VARIABLE_BUILD_FACTS) ||
        !(given_id || is_for_one_script(format)))
        return;
    pid_t shell = find_shell();
    AUTO_FREE char *id = name_after_shell(&context->machine.kernel, shell);
    AUTO_FREE char *pid = format_figure((uint64_t)shell);
    struct journal_begin begin = {
        .build_id = given_id ? given_id : id, .pid = UNKNOWN, .start_ticks = UNKNOWN};
    AUTO_FREE char *facts =
        announce(context, begin, true,
                 (const char *[FACT_TOTAL]){[FACT_PID] = pid, [FACT_START_TICKS] = FACTS_OF_STEPS});
    if (facts)
        words_take(&context->plan.variables.set, text_format(VARIABLE_BUILD_FACTS "=%s", facts));
}
