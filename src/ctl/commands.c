#include "ctl/commands.h"

#include "base/cleanup.h"
#include "plan/plan.h"

#include <stdio.h>
#include <string.h>

const struct subcommand COMMANDS[COMMAND_TOTAL] = {
    {"info", command_info, "memory, swap, CPUs and GPUs",
     .help = "Print the memory limits, swap, CPUs and GPUs that a build here would have."},
    {"watch", command_watch, "a live view of the machine and the compiles",
     .help = "Show the use of CPUs, memory and GPUs, and why each of your compiles waits.\n"
             "Run it as the build's user and in its container."},
    {"progress", command_progress, "a running build's jobs done and time left",
     .help = "Print a running build's jobs done and, if it has run before, the time left."},
    {"report", command_report, "what happened in the latest build",
     .help = "Describe the latest build: any failure, its heaviest files, waits and restarts."},
    {"estimate", command_estimate, "its time on other machines, and the smallest fast one",
     .help = "Estimate the latest build's time on other machines, and name the smallest that\n"
             "is nearly the fastest. Repeat --memory and --cpus to choose the machines."},
    {"compare", command_compare, "what grew between two builds or saved reports",
     "List the files whose peak memory or CPU time grew. OLD and NEW are each a\n"
     "build's id, or a file that `buildguardctl report --json --all` wrote.",
     2, "OLD NEW", "two build ids or saved reports: the old, then the new"},
    {"threads", command_threads, "the size for a thread pool",
     .help = "Print a size for a thread pool, from the CPUs that may really be used."},
    {"batch", command_batch, "the size for a training micro-batch",
     .help = "Print how many sequences fit in 70% of the smallest GPU's memory."},
    {"metrics", command_metrics, "the present figures as Prometheus text",
     .help = "Measure CPUs, memory, GPUs and jobs for one interval, and print Prometheus text."},
    {"capture", command_capture, "copy the kernel's files, for a bug report or --sysroot",
     "Copy what buildguard reads of /proc and /sys into DIR, which must be new or\n"
     "empty. --sysroot DIR then shows this machine's limits on any other.",
     1, "DIR", "a directory to copy into"},
    {"history", command_history, "carry the history to another machine",
     .help = "Carry the memory use of past compiles to another machine, so that its first\n"
             "build need not guess. Give either --export or --import."},
    {"clear", command_clear, "remove the history and the journal",
     .help = "Remove the history and the journal, and so all that reports are made from."},
};

#define FIELD(name) offsetof(struct request, name)
#define QUOTE(text) #text
#define NUMBER(macro) QUOTE(macro)

const struct flag FLAGS[FLAG_TOTAL] = {
    {"build", "ID", FLAG_TEXT, FIELD(build_id), "progress report estimate",
     .help = "this build, and not the latest"},
    {"list", NULL, FLAG_SWITCH, FIELD(list), "report", .help = "list the builds, with their ids"},
    {"interval", "SECONDS", FLAG_SECONDS, FIELD(interval_ms), "watch progress metrics",
     "the time that each reading covers", "1"},
    {"count", "N", FLAG_COUNT, FIELD(count), "watch progress",
     .help = "stop after this many readings"},
    {"output", "FILE", FLAG_TEXT, FIELD(output_path), "metrics",
     .help = "replace this file in one step"},
    {"html", "FILE", FLAG_TEXT, FIELD(html_path), "report", .help = "write a page with charts"},
    {"trace", "FILE", FLAG_TEXT, FIELD(trace_path), "report", .help = "write a trace for Perfetto"},
    {"fail-above", "N%", FLAG_PERCENT, FIELD(fail_above_percent), "compare",
     .help = "exit with 1 if a file's peak grew by more"},
    {"size", "N", FLAG_COUNT, FIELD(pool_size), "threads",
     .help = "print this size, whatever else is set"},
    {"env", "NAME", FLAG_TEXT, FIELD(pool_variable), "threads", "a variable that wins if set",
     POOL_VARIABLE},
    {"per-cpu", "N", FLAG_COUNT, FIELD(threads_per_cpu), "threads", "threads for each CPU",
     NUMBER(POOL_THREADS_PER_CPU)},
    {"max", "N", FLAG_COUNT, FIELD(max_threads), "threads",
     "the most threads that the CPUs may give", NUMBER(POOL_MAX_THREADS)},
    {"seq-len", "N", FLAG_COUNT, FIELD(sequence_length), "batch",
     .help = "tokens in a sequence; required"},
    {"bytes-per-token", "B", FLAG_BYTES, FIELD(token_bytes), "batch",
     .help = "measured memory for each token; else 16 values"},
    {"dtype-bytes", "N", FLAG_COUNT, FIELD(dtype_bytes), "batch", "bytes in each of those values",
     "2"},
    {"export", "FILE", FLAG_TEXT, FIELD(export_path), "history",
     .help = "write the history as portable text"},
    {"import", "FILE", FLAG_TEXT, FIELD(import_path), "history",
     .help = "merge such a file into the history"},
    {"markdown", NULL, FLAG_SWITCH, FIELD(markdown), "report compare",
     .help = "print Markdown, for a CI summary"},
    {"json", NULL, FLAG_SWITCH, FIELD(json),
     "info watch report estimate compare threads batch metrics", .help = "print JSON"},
    {"all", NULL, FLAG_SWITCH, FIELD(all), "report", .help = "with --json, list every job"},
    {"state-dir", "DIR", FLAG_SETTING, .help = "where the history and the journal are kept"},
    {"runtime-dir", "DIR", FLAG_SETTING, .help = "where running jobs find one another"},
    {"memory", "SIZE|N%", FLAG_SETTING, .help = "a memory limit to assume"},
    {"cpus", "N", FLAG_SETTING, .help = "a number of CPUs to assume"},
    {"reserve", "SIZE|N%", FLAG_SETTING, .help = "how much of the limit a build keeps free"},
    {"sysroot", "DIR", FLAG_SETTING, .help = "read a capture, and not this machine"},
    {"quiet", NULL, FLAG_SETTING, .help = "print no notes on stderr"},
    {"help", NULL, FLAG_ACTION, .help = "print help, as -h does"},
    {"version", NULL, FLAG_ACTION, .help = "print the version"},
};

bool command_takes(const struct subcommand *command, const struct flag *flag)
{
    return !flag->commands || text_list_has(flag->commands, " ", command->name);
}

static char *spell(const char *prefix, const char *name, const char *value)
{
    return text_format("%s%s%s%s", prefix, name, value ? " " : "", value ? value : "");
}

/* The command's own flags or, given NULL, those that all take. */
static void explain_flags(const struct subcommand *command)
{
    const char *heading = command ? "\nOptions:\n" : "\nOptions of every command:\n";
    for (const struct flag *flag = FLAGS; flag < FLAGS + FLAG_TOTAL; flag++) {
        if (command ? !flag->commands || !command_takes(command, flag) : flag->commands != NULL)
            continue;
        AUTO_FREE char *usage = spell("--", flag->name, flag->value);
        printf("%s  %-21s%s", heading, usage, flag->help);
        if (flag->fallback)
            printf(" (%s)", flag->fallback);
        putchar('\n');
        heading = "";
    }
}

void commands_print_help(const struct subcommand *command)
{
    if (command) {
        AUTO_FREE char *usage = spell("", command->name, command->operands);
        printf("Usage: buildguardctl %s [OPTION]...\n%s\n", usage, command->help);
        explain_flags(command);
    } else {
        puts("Usage: buildguardctl COMMAND [OPTION]...\n"
             "See the machine and the build, and size other work from the same limits.\n"
             "`buildguardctl COMMAND --help` explains a command and its own options.\n");
        for (size_t i = 0; i < COMMAND_TOTAL; i++) {
            AUTO_FREE char *usage = spell("", COMMANDS[i].name, COMMANDS[i].operands);
            printf("  %-21s%s\n", usage, COMMANDS[i].summary);
        }
    }
    explain_flags(NULL);
    puts("\nSee buildguardctl(1).");
}
