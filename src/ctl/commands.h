/* The commands and their flags, in the tables that drive both parsing and --help. */
#pragma once

#include "ctl/request.h"

struct subcommand {
    const char *name;
    int (*run)(const struct request *request);
    const char *summary; /* for the list of commands */
    const char *help;
    size_t operand_count;
    const char *operands;        /* as in "OLD NEW" */
    const char *operands_needed; /* the same in words */
};

enum flag_kind {
    FLAG_SWITCH,
    FLAG_COUNT,
    FLAG_BYTES,
    FLAG_SECONDS,
    FLAG_PERCENT,
    FLAG_TEXT,
    FLAG_SETTING, /* one of buildguard's own */
    FLAG_ACTION,  /* it runs in place of the command */
};

struct flag {
    const char *name;
    const char *value; /* as in "FILE"; NULL if it takes none */
    enum flag_kind kind;
    size_t offset;        /* of the field in struct request */
    const char *commands; /* those that take it; NULL for all */
    const char *help;
    const char *fallback; /* the value when it is not given, or NULL */
};

#define COMMAND_TOTAL 12
#define FLAG_TOTAL 29
extern const struct subcommand COMMANDS[COMMAND_TOTAL];
extern const struct flag FLAGS[FLAG_TOTAL];

bool command_takes(const struct subcommand *command, const struct flag *flag);

/* Explains the command or, given NULL, lists them all. */
void commands_print_help(const struct subcommand *command);

/* Each returns the exit status, and leaves the flushing of stdout to main. */
int command_info(const struct request *request);
int command_watch(const struct request *request);
int command_report(const struct request *request);
int command_estimate(const struct request *request);
int command_compare(const struct request *request);
int command_progress(const struct request *request);
int command_threads(const struct request *request);
int command_batch(const struct request *request);
int command_metrics(const struct request *request);
int command_capture(const struct request *request);
int command_history(const struct request *request);
int command_clear(const struct request *request);
