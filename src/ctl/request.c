#include "ctl/request.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/message.h"
#include "base/number.h"
#include "ctl/commands.h"
#include "ctl/value.h"
#include "plan/pools.h"

#include <getopt.h>
#include <math.h>
#include <string.h>

struct command {
    const char *name;
    int (*run)(const struct request *request);
    size_t operand_count;
    const char *operands; /* what those are, in words */
};

static const struct command COMMANDS[] = {
    {"info", command_info, 0, NULL},
    {"watch", command_watch, 0, NULL},
    {"report", command_report, 0, NULL},
    {"estimate", command_estimate, 0, NULL},
    {"compare", command_compare, 2, "two build ids or saved reports: the old, then the new"},
    {"progress", command_progress, 0, NULL},
    {"threads", command_threads, 0, NULL},
    {"batch", command_batch, 0, NULL},
    {"metrics", command_metrics, 0, NULL},
    {"capture", command_capture, 1, "a directory to copy into"},
    {"history", command_history, 0, NULL},
    {"clear", command_clear, 0, NULL},
};

enum flag_kind {
    FLAG_SWITCH,
    FLAG_COUNT,
    FLAG_BYTES,
    FLAG_SECONDS,
    FLAG_PERCENT,
    FLAG_TEXT,
    FLAG_SETTING, /* one of buildguard's own */
    FLAG_HELP,
    FLAG_VERSION,
};

struct flag {
    const char *name;
    enum flag_kind kind;
    const char *commands; /* those that take it; NULL for all */
    size_t offset;        /* of the field in struct request */
};

#define FIELD(name) offsetof(struct request, name)

static const struct flag FLAGS[] = {
    {"help", FLAG_HELP, NULL, 0},
    {"version", FLAG_VERSION, NULL, 0},
    {"sysroot", FLAG_SETTING, NULL, 0},
    {"state-dir", FLAG_SETTING, NULL, 0},
    {"runtime-dir", FLAG_SETTING, NULL, 0},
    {"memory", FLAG_SETTING, NULL, 0},
    {"reserve", FLAG_SETTING, NULL, 0},
    {"cpus", FLAG_SETTING, NULL, 0},
    {"quiet", FLAG_SETTING, NULL, 0},
    {"json", FLAG_SWITCH, "info watch report estimate compare threads batch metrics", FIELD(json)},
    {"interval", FLAG_SECONDS, "watch progress metrics", FIELD(interval_ms)},
    {"count", FLAG_COUNT, "watch progress", FIELD(count)},
    {"output", FLAG_TEXT, "metrics", FIELD(output_path)},
    {"list", FLAG_SWITCH, "report", FIELD(list)},
    {"build", FLAG_TEXT, "progress report estimate", FIELD(build_id)},
    {"html", FLAG_TEXT, "report", FIELD(html_path)},
    {"trace", FLAG_TEXT, "report", FIELD(trace_path)},
    {"markdown", FLAG_SWITCH, "report compare", FIELD(markdown)},
    {"all", FLAG_SWITCH, "report", FIELD(all)},
    {"fail-above", FLAG_PERCENT, "compare", FIELD(fail_above_percent)},
    {"size", FLAG_COUNT, "threads", FIELD(pool_size)},
    {"per-cpu", FLAG_COUNT, "threads", FIELD(threads_per_cpu)},
    {"max", FLAG_COUNT, "threads", FIELD(max_threads)},
    {"env", FLAG_TEXT, "threads", FIELD(pool_variable)},
    {"seq-len", FLAG_COUNT, "batch", FIELD(sequence_length)},
    {"dtype-bytes", FLAG_COUNT, "batch", FIELD(dtype_bytes)},
    {"bytes-per-token", FLAG_BYTES, "batch", FIELD(token_bytes)},
    {"export", FLAG_TEXT, "history", FIELD(export_path)},
    {"import", FLAG_TEXT, "history", FIELD(import_path)},
};

/* Abbreviations that scripts may use, and that a later flag would have made ambiguous. */
static const struct {
    const char *name;
    const char *flag;
} ABBREVIATIONS[] = {{"e", "env"}, {"i", "interval"}, {"ma", "max"}};

/* getopt_long's codes: a word that is no option, and FLAGS[0], which lies above all letters. */
enum {
    CODE_WORD = 1,
    CODE_FIRST_FLAG = 256,
};

/* The command line taken apart, before anything is made of it. */
struct arguments {
    const char *values[COUNT_OF(FLAGS)]; /* the last of each flag; "" for a switch */
    struct words words;
    struct words sizes; /* every --memory and --cpus, as a name and then a value */
};

static bool takes_value(const struct flag *flag)
{
    if (flag->kind == FLAG_SETTING)
        return setting_find(flag->name)->kind != SETTING_SWITCH;
    return flag->kind != FLAG_SWITCH && flag->kind != FLAG_HELP && flag->kind != FLAG_VERSION;
}

static void report_bad_option(int code, const char *word)
{
    if (optopt >= CODE_FIRST_FLAG)
        message("--%s %s", FLAGS[optopt - CODE_FIRST_FLAG].name,
                code == ':' ? "needs a value" : "takes no value");
    else if (optopt)
        message("unknown option '-%c'; see buildguardctl --help", optopt);
    else
        message("unknown option '%s'; see buildguardctl --help", word);
}

static void fill_options(struct option *options)
{
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        int has_value = takes_value(&FLAGS[i]) ? required_argument : no_argument;
        int code = CODE_FIRST_FLAG + (int)i;
        *options++ = (struct option){FLAGS[i].name, has_value, NULL, code};
        for (size_t a = 0; a < COUNT_OF(ABBREVIATIONS); a++) {
            if (strcmp(ABBREVIATIONS[a].flag, FLAGS[i].name) == 0)
                *options++ = (struct option){ABBREVIATIONS[a].name, has_value, NULL, code};
        }
    }
}

static bool split(int argc, char **argv, struct arguments *arguments)
{
    struct option options[COUNT_OF(FLAGS) + COUNT_OF(ABBREVIATIONS) + 1] = {0};
    fill_options(options);
    /* The dash lets options follow the subcommand even under POSIXLY_CORRECT. */
    for (int code; (code = getopt_long(argc, argv, "-:h", options, NULL)) != -1;) {
        if (code == '?' || code == ':') {
            report_bad_option(code, argv[optind - 1]);
            return false;
        }
        if (code == CODE_WORD)
            words_add(&arguments->words, optarg);
        else
            arguments->values[code == 'h' ? 0 : code - CODE_FIRST_FLAG] = optarg ? optarg : "";
        const char *name = code >= CODE_FIRST_FLAG ? FLAGS[code - CODE_FIRST_FLAG].name : "";
        if (strcmp(name, "memory") == 0 || strcmp(name, "cpus") == 0)
            words_add_all(&arguments->sizes, (char *[]){(char *)name, optarg, NULL});
    }
    words_add_all(&arguments->words, argv + optind);
    return true;
}

static const struct command *find_command(const struct words *words)
{
    if (!words->count) {
        message("no command given; see buildguardctl --help");
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (strcmp(COMMANDS[i].name, words->items[0]) == 0)
            return &COMMANDS[i];
    }
    message("unknown command '%s'; see buildguardctl --help", words->items[0]);
    return NULL;
}

static bool take_operands(const struct command *command, const struct words *words,
                          struct request *request)
{
    if (words->count > command->operand_count + 1) {
        message("%s: unexpected argument '%s'", command->name,
                words->items[command->operand_count + 1]);
        return false;
    }
    for (size_t i = 1; i < words->count && *words->items[i]; i++)
        words_add(&request->operands, words->items[i]);
    if (request->operands.count < command->operand_count)
        message("%s needs %s", command->name, command->operands);
    return request->operands.count == command->operand_count;
}

static bool take_flag(const struct command *command, const struct flag *flag, const char *value,
                      struct request *request)
{
    AUTO_FREE char *source = text_format("--%s", flag->name);
    if (flag->commands && !text_list_has(flag->commands, " ", command->name)) {
        message("%s is not an option of %s", source, command->name);
        return false;
    }
    void *field = (char *)request + flag->offset;
    switch (flag->kind) {
    case FLAG_COUNT:
        return value_parse_count(source, value, field);
    case FLAG_BYTES:
        return value_parse_bytes(source, value, field);
    case FLAG_SECONDS:
        return value_parse_seconds(source, value, field);
    case FLAG_PERCENT:
        return value_parse_percent(source, value, field);
    case FLAG_TEXT:
        *(const char **)field = value;
        if (!*value)
            message("%s needs a value", source);
        return *value != '\0';
    case FLAG_SWITCH:
        *(bool *)field = true;
        return true;
    default:
        return true;
    }
}

static bool take_settings(const struct arguments *arguments, struct settings *settings)
{
    struct setting_flags flags = {0};
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        if (arguments->values[i] && FLAGS[i].kind == FLAG_SETTING)
            setting_flags_add(&flags, setting_find(FLAGS[i].name),
                              takes_value(&FLAGS[i]) ? arguments->values[i] : NULL);
    }
    AUTO_FREE char *fault = settings_load(settings, &flags, environ);
    setting_flags_free(&flags);
    if (!fault && settings->sysroot && !file_is_directory(settings->sysroot))
        fault = text_format("--sysroot: '%s' is not a directory", settings->sysroot);
    if (fault)
        message("%s", fault);
    return !fault;
}

static bool take_machines(const struct words *sizes, struct request *request)
{
    request->machines = must(calloc(sizes->count + 1, sizeof *request->machines));
    for (size_t i = 0; i < sizes->count; i += 2) {
        struct setting_flags flags = {0};
        struct settings given;
        setting_flags_add(&flags, setting_find(sizes->items[i]), sizes->items[i + 1]);
        AUTO_FREE char *fault = settings_load(&given, &flags, (char *[]){NULL});
        struct machine_request machine = {given.memory_bytes, given.memory_share, given.cpus};
        setting_flags_free(&flags);
        settings_free(&given);
        if (!fault && min_u64(machine.memory_bytes, machine.cpus) == UNKNOWN &&
            machine.memory_share == 0)
            fault = text_format("--%s needs a value", sizes->items[i]);
        if (fault) {
            message("%s", fault);
            return false;
        }
        request->machines[request->machine_count++] = machine;
    }
    return true;
}

static bool interpret(const struct arguments *arguments, struct request *request)
{
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        if (arguments->values[i] && (FLAGS[i].kind == FLAG_HELP || FLAGS[i].kind == FLAG_VERSION)) {
            request->run = FLAGS[i].kind == FLAG_HELP ? command_help : command_version;
            return true;
        }
    }
    const struct command *command = find_command(&arguments->words);
    if (!command || !take_operands(command, &arguments->words, request))
        return false;
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        if (arguments->values[i] && !take_flag(command, &FLAGS[i], arguments->values[i], request))
            return false;
    }
    request->run = command->run;
    return take_settings(arguments, &request->settings) &&
           (command->run != command_estimate || take_machines(&arguments->sizes, request));
}

bool request_parse(int argc, char **argv, struct request *request)
{
    *request = (struct request){
        .interval_ms = 1000,
        .count = UNKNOWN,
        .fail_above_percent = INFINITY,
        .pool_size = UNKNOWN,
        .threads_per_cpu = POOL_THREADS_PER_CPU,
        .max_threads = POOL_MAX_THREADS,
        .pool_variable = POOL_VARIABLE,
        .sequence_length = UNKNOWN,
        .dtype_bytes = 2,
        .token_bytes = UNKNOWN,
    };
    struct arguments arguments = {0};
    bool understood = split(argc, argv, &arguments) && interpret(&arguments, request);
    words_free(&arguments.words);
    words_free(&arguments.sizes);
    return understood;
}

void request_free(struct request *request)
{
    settings_free(&request->settings);
    free(request->machines);
    words_free(&request->operands);
}
