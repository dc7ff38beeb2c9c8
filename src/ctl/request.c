#include "config.h"

#include "ctl/request.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/message.h"
#include "base/number.h"
#include "ctl/commands.h"
#include "ctl/value.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Flags that exclude each other. */
static const char *const CONFLICTS[][2] = {{"markdown", "json"}, {"all", "list"},
                                           {"list", "build"},    {"list", "markdown"},
                                           {"list", "trace"},    {"list", "html"}};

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
    const char *values[FLAG_TOTAL]; /* the last of each flag; "" for a switch */
    struct words words;
};

static size_t flag_place(const char *name)
{
    size_t place = 0;
    while (place + 1 < FLAG_TOTAL && strcmp(FLAGS[place].name, name) != 0)
        place++;
    return place;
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
    for (size_t i = 0; i < FLAG_TOTAL; i++) {
        int has_value = FLAGS[i].value ? required_argument : no_argument;
        int code = CODE_FIRST_FLAG + (int)i;
        *options++ = (struct option){FLAGS[i].name, has_value, NULL, code};
        for (size_t a = 0; a < COUNT_OF(ABBREVIATIONS); a++) {
            if (strcmp(ABBREVIATIONS[a].flag, FLAGS[i].name) == 0)
                *options++ = (struct option){ABBREVIATIONS[a].name, has_value, NULL, code};
        }
    }
}

static bool split(int argc, char **argv, struct arguments *arguments, struct words *sizes)
{
    struct option options[FLAG_TOTAL + COUNT_OF(ABBREVIATIONS) + 1] = {0};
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
            arguments->values[code == 'h' ? flag_place("help") : (size_t)code - CODE_FIRST_FLAG] =
                optarg ? optarg : "";
        const char *name = code >= CODE_FIRST_FLAG ? FLAGS[code - CODE_FIRST_FLAG].name : "";
        if (strcmp(name, "memory") == 0 || strcmp(name, "cpus") == 0)
            words_add_all(sizes, (char *[]){(char *)name, optarg, NULL});
    }
    words_add_all(&arguments->words, argv + optind);
    return true;
}

static const struct subcommand *find_command(const struct words *words)
{
    for (size_t i = 0; words->count && i < COMMAND_TOTAL; i++) {
        if (strcmp(COMMANDS[i].name, words->items[0]) == 0)
            return &COMMANDS[i];
    }
    return NULL;
}

static bool take_operands(const struct subcommand *command, const struct words *words,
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
        message("%s needs %s", command->name, command->operands_needed);
    return request->operands.count == command->operand_count;
}

static bool take_value(const struct flag *flag, const char *value, struct request *request)
{
    AUTO_FREE char *source = text_format("--%s", flag->name);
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
    for (size_t i = 0; i < FLAG_TOTAL; i++) {
        if (arguments->values[i] && FLAGS[i].kind == FLAG_SETTING)
            setting_flags_add(&flags, setting_find(FLAGS[i].name),
                              FLAGS[i].value ? arguments->values[i] : NULL);
    }
    AUTO_FREE char *fault = settings_load(settings, &flags, environ);
    setting_flags_free(&flags);
    if (!fault && settings->sysroot && !file_is_directory(settings->sysroot))
        fault = text_format("--sysroot: '%s' is not a directory", settings->sysroot);
    if (fault)
        message("%s", fault);
    return !fault;
}

static bool take_flags(const struct subcommand *command, const struct arguments *arguments,
                       struct request *request)
{
    for (size_t i = 0; i < FLAG_TOTAL; i++) {
        if (arguments->values[i] && !command_takes(command, &FLAGS[i])) {
            message("--%s is not an option of %s", FLAGS[i].name, command->name);
            return false;
        }
        const char *value = arguments->values[i] ? arguments->values[i] : FLAGS[i].fallback;
        if (value && !take_value(&FLAGS[i], value, request))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(CONFLICTS); i++) {
        if (arguments->values[flag_place(CONFLICTS[i][0])] &&
            arguments->values[flag_place(CONFLICTS[i][1])]) {
            message("--%s cannot be combined with --%s", CONFLICTS[i][0], CONFLICTS[i][1]);
            return false;
        }
    }
    return take_settings(arguments, &request->settings);
}

static int interpret(const struct arguments *arguments, struct request *request)
{
    const struct subcommand *command = find_command(&arguments->words);
    if (arguments->values[flag_place("help")]) {
        commands_print_help(command);
        return 0;
    }
    if (arguments->values[flag_place("version")]) {
        puts("buildguardctl " PACKAGE_VERSION);
        return 0;
    }
    if (!arguments->words.count)
        message("no command given; see buildguardctl --help");
    else if (!command)
        message("unknown command '%s'; see buildguardctl --help", arguments->words.items[0]);
    else if (take_operands(command, &arguments->words, request) &&
             take_flags(command, arguments, request))
        return command->run(request);
    return STATUS_OWN_FAILURE;
}

int request_run(int argc, char **argv)
{
    struct request request = {
        .count = UNKNOWN,
        .fail_above_percent = INFINITY,
        .pool_size = UNKNOWN,
        .sequence_length = UNKNOWN,
        .token_bytes = UNKNOWN,
    };
    struct arguments arguments = {0};
    int status = split(argc, argv, &arguments, &request.sizes) ? interpret(&arguments, &request)
                                                               : STATUS_OWN_FAILURE;
    words_free(&arguments.words);
    words_free(&request.operands);
    words_free(&request.sizes);
    settings_free(&request.settings);
    return status;
}
