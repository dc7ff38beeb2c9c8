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
#include "store/files.h"
#include "store/journal.h"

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

static const char *name_stream(int fd, char *name)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? build_facts_name_file(&status, name) : NULL;
}

static void set_facts(const char *const *items)
{
    char value[FACTS_MAX_BYTES + 2], *end = value;
    const char *limit = value + FACTS_MAX_BYTES - 1;
    for (size_t i = 0; i < FACT_TOTAL && end < limit; i++) {
        for (const char *at = items[i]; at && *at && end < limit; at++)
            end = stpcpy(end, *at == ',' ? "%c" : *at == '%' ? "%%" : (char[]){*at, '\0'});
        end = stpcpy(end, ",");
    }
    if (end < limit)
        setenv(VARIABLE_BUILD_FACTS, value, 1);
    else
        log_line("the build's end will not be seen, because its directories' paths are too long");
}

static void publish(const struct journal_begin *begin, const struct settings *settings,
                    const char *state_dir)
{
    char pid[24], ticks[24], kills[24];
    char stderr_name[FACTS_FILE_NAME_BYTES], stdout_name[FACTS_FILE_NAME_BYTES];
    string_append_number(pid, (unsigned long)begin->pid);
    snprintf(ticks, sizeof ticks, "%" PRIu64, begin->start_ticks);
    snprintf(kills, sizeof kills, "%" PRIu64, begin->oom_kills);
    AUTO_FREE char *tally_path = find_tally_path(settings, begin->build_id);
    AUTO_FREE char *absolute_dir = state_dir ? file_absolute(state_dir) : NULL;
    AUTO_FREE char *builds_path = state_dir ? text_format("%s/" BUILDS_FILE, absolute_dir) : NULL;
    set_facts((const char *[FACT_TOTAL]){
        [FACT_PID] = pid,
        [FACT_START_TICKS] = begin->start_ticks == UNKNOWN ? NULL : ticks,
        [FACT_ID] = begin->build_id,
        [FACT_STDERR] = name_stream(STDERR_FILENO, stderr_name),
        [FACT_STDOUT] = name_stream(STDOUT_FILENO, stdout_name),
        [FACT_OOM_KILLS] = begin->oom_kills_path ? kills : NULL,
        [FACT_OOM_KILLS_PATH] = begin->oom_kills_path,
        [FACT_TALLY_PATH] = tally_path,
        [FACT_BUILDS_PATH] = builds_path,
    });
}

void build_start(const struct context *context, char *const *command)
{
    const struct settings *settings = context->input.settings;
    const struct machine *machine = &context->machine;
    struct memory_bound stated = limit_stated(machine, settings, environ);
    const struct memory_bound *lowest = memory_lowest(&machine->memory);
    if (stated.limit_bytes < lowest->limit_bytes)
        lowest = &stated;
    AUTO_FREE char *id = text_format("%" PRIx64 "-%x", epoch_ms(), (unsigned)getpid());
    AUTO_FREE char *line = secrets_shell_line(command, environ);
    uint64_t oom_kills;
    AUTO_FREE char *oom_kills_path =
        memory_find_oom_kills(&machine->kernel, &machine->cgroups.memory, &oom_kills);
    struct journal_begin begin = {
        .build_id = id,
        .command = line,
        .compilers = settings->compilers,
        .limit_bytes = lowest->limit_bytes,
        .source = memory_source_name(lowest->source),
        .pid = (uint64_t)getpid(),
        .start_ticks = process_start_ticks(getpid()),
        .oom_kills = oom_kills,
        .oom_kills_path = oom_kills_path,
    };
    AUTO_FREE char *state_dir = settings_state_dir(settings, environ);
    bool is_recorded = state_dir && journal_begin(state_dir, &begin);
    setenv(VARIABLE_BUILD_ID, id, 1);
    publish(&begin, settings, is_recorded ? state_dir : NULL);
}
