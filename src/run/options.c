#include "run/options.h"

#include "base/number.h"

#include <getopt.h>
#include <string.h>

/* A setting's code is FIRST_SETTING plus its place in SETTINGS. */
enum {
    OPTION_HELP = 'h',
    OPTION_VERSION = 256,
    OPTION_EXPLAIN,
    OPTION_PRINT_ENV,
    OPTION_JSON,
    FIRST_SETTING,
};

static const struct option ACTIONS[] = {
    {"help", no_argument, NULL, OPTION_HELP},
    {"version", no_argument, NULL, OPTION_VERSION},
    {"explain", no_argument, NULL, OPTION_EXPLAIN},
    {"print-env", optional_argument, NULL, OPTION_PRINT_ENV},
    {"json", no_argument, NULL, OPTION_JSON},
};

/* Abbreviations that scripts may use, and that a later flag would have made ambiguous. */
static const struct {
    const char *name;
    const char *flag;
} ABBREVIATIONS[] = {{"e", "explain"}, {"pr", "print-env"}, {"re", "reserve"}};

void options_print_help(FILE *out)
{
    fputs("Usage: buildguard [OPTION]... [--] COMMAND [ARG]...\n"
          "Run a build inside its memory limit, as in: buildguard pip install vllm\n"
          "\n"
          "  --explain [--json]  say what would be done and why; run nothing\n"
          "  --print-env[=FORM]  print the planned variables: sh, fish, github or docker\n"
          "  --job-memory SIZE   peak of one heavy compile, until measured (6G)\n"
          "  --memory SIZE|N%    most that the compilers may hold together\n"
          "  --reserve SIZE|N%   how much of the limit to keep free (5%)\n"
          "  --max-jobs N, --cpus N   cap the job count; state the CPUs (4, 1.5, 500m)\n"
          "  --nvcc-threads N    value for NVCC_THREADS (1), or keep to leave it unset\n"
          "  --no-preload        set a job count only; do not catch compilers\n"
          "  --compiler NAME     treat this program as a compiler too; repeatable\n"
          "  --task, --each      make COMMAND, or each program it starts, wait for memory\n"
          "  --idempotent        such a task may be killed and run again\n"
          "  --pools             also size thread pools (OMP_NUM_THREADS and others)\n"
          "  --confine SIZE      run in a new cgroup with this memory limit\n"
          "  --seccomp           also catch compilers that the preload misses\n"
          "  --spill SIZE        disk for a job that cannot fit (twice the limit); 0: off\n"
          "  --report, --progress   print the report at the end; the time left every 30 s\n"
          "  --state-dir DIR, --runtime-dir DIR, --spill-dir DIR, --sysroot DIR,\n"
          "  --log FILE, --quiet, --verbose, --help, --version\n"
          "Settings are variables too: --job-memory is BUILDGUARD_JOB_MEMORY.\n"
          "BUILDGUARD_DISABLE=1 just runs COMMAND. See buildguard(1), buildguardctl(1).\n",
          out);
}

static void fill_table(struct option *table)
{
    const struct option *first = table;
    for (size_t i = 0; i < COUNT_OF(ACTIONS); i++)
        *table++ = ACTIONS[i];
    for (int i = 0; i < SETTING_TOTAL; i++) {
        int argument = SETTINGS[i].kind == SETTING_SWITCH ? no_argument : required_argument;
        if (SETTINGS[i].flag)
            *table++ = (struct option){SETTINGS[i].flag, argument, NULL, FIRST_SETTING + i};
    }
    for (size_t i = 0; i < COUNT_OF(ABBREVIATIONS); i++) {
        const struct option *full = first;
        while (strcmp(full->name, ABBREVIATIONS[i].flag) != 0)
            full++;
        *table++ = (struct option){ABBREVIATIONS[i].name, full->has_arg, NULL, full->val};
    }
    *table = (struct option){0};
}

static char *describe_misuse(int code, const char *word)
{
    if (code == ':') {
        const struct setting *setting = &SETTINGS[optopt - FIRST_SETTING];
        return text_format("--%s needs a value (example: --%s %s)", setting->flag, setting->flag,
                           setting->example);
    }
    if (optopt >= OPTION_VERSION)
        return text_format("'%.60s': that option takes no value (example: %.*s)", word,
                           (int)strcspn(word, "="), word);
    return text_format("unknown option '%.60s' (example: --max-jobs 8; --help lists them all)",
                       word);
}

bool options_has_flag(const struct options *options, const char *flag)
{
    return options->flags.values[setting_find(flag) - SETTINGS] != NULL;
}

static char *check_combination(const struct options *options)
{
    bool has_mode = options_has_flag(options, "confine") || options_has_flag(options, "seccomp") ||
                    options_has_flag(options, "task") || options_has_flag(options, "each");
    const char *fault = NULL;
    if (options->json && options->action != ACTION_EXPLAIN)
        fault = "--json needs --explain (example: buildguard --explain --json)";
    else if (options_has_flag(options, "sysroot") && options->action != ACTION_EXPLAIN)
        fault = "--sysroot needs --explain (example: buildguard --sysroot capture --explain)";
    else if (options->action == ACTION_PRINT_ENV && options->command[0])
        fault =
            "--print-env takes no command, and a form only after '=' (example: --print-env=fish)";
    else if (options->action == ACTION_PRINT_ENV && has_mode)
        fault = "--print-env cannot export --confine or --seccomp, which need a command to run, "
                "as --task and --each do (example: buildguard --confine 8G bash)";
    else if (options->action == ACTION_PRINT_ENV &&
             (options_has_flag(options, "report") || options_has_flag(options, "progress")))
        fault = "--report and --progress need a command to run (example: buildguard --report make)";
    else if (options->action == ACTION_RUN && !options->command[0])
        fault = "no command was given (example: buildguard ninja; see --help)";
    return fault ? must(strdup(fault)) : NULL;
}

char *options_parse(struct options *options, int argc, char **argv)
{
    struct option table[COUNT_OF(ACTIONS) + SETTING_TOTAL + COUNT_OF(ABBREVIATIONS) + 1];
    fill_table(table);
    *options = (struct options){.action = ACTION_RUN};
    for (;;) {
        const char *word = argv[optind];
        int code = getopt_long(argc, argv, "+:h", table, NULL);
        switch (code) {
        case -1:
            options->command = argv + optind;
            return check_combination(options);
        case OPTION_HELP:
        case OPTION_VERSION:
            options->action = code == OPTION_HELP ? ACTION_HELP : ACTION_VERSION;
            return NULL;
        case OPTION_EXPLAIN:
            options->action = ACTION_EXPLAIN;
            break;
        case OPTION_PRINT_ENV:
            options->action = ACTION_PRINT_ENV;
            options->format = export_format_find(optarg ? optarg : "sh");
            if (!options->format)
                return text_format("--print-env: '%.60s' is not sh, fish, github or docker "
                                   "(example: --print-env=fish)",
                                   optarg);
            break;
        case OPTION_JSON:
            options->json = true;
            break;
        case ':':
        case '?':
            return describe_misuse(code, word);
        default:
            setting_flags_add(&options->flags, &SETTINGS[code - FIRST_SETTING], optarg);
        }
    }
}
