/* What the outermost buildguard tells the processes below it about the build: texts in one
 * variable, each ended by a comma. The shim includes this too, so it calls nothing. */
#pragma once

#include "base/environment.h"
#include "base/freestanding.h"

#include <stdint.h>
#include <sys/stat.h>

/* A fact that is not known is empty. */
enum build_fact {
    FACT_PID, /* of the build's own process, which is the command's */
    FACT_START_TICKS,
    FACT_ID,
    FACT_STDERR, /* which files these were at the start, as build_facts_name_file gives them */
    FACT_STDOUT,
    FACT_OOM_KILLS,      /* the kernel's count at the start */
    FACT_OOM_KILLS_PATH, /* the file that holds the count */
    FACT_LIMIT_BYTES,
    FACT_TALLY_PATH,
    FACT_BUILDS_PATH, /* the file that has the build's `begin` line */
    FACT_TOTAL,
};

/* In place of the start, this says that the process is a shell that has taken in --print-env. Its
 * commands are the steps of the build. */
#define FACTS_OF_STEPS "-"

#define FACTS_MAX_BYTES 3072
#define FACTS_FILE_NAME_BYTES 44

struct build_facts {
    const char *items[FACT_TOTAL];
    char text[FACTS_MAX_BYTES];
};

/* Within a fact, "%c" stands for a comma and "%%" for a percent sign. value may be NULL. */
static inline bool build_facts_parse(struct build_facts *facts, const char *value)
{
    if (!value || string_length(value) >= FACTS_MAX_BYTES)
        return false;
    char *end = facts->text;
    for (size_t i = 0; i < FACT_TOTAL; i++, value++) {
        for (facts->items[i] = end; *value && *value != ','; value++) {
            bool is_escaped = *value == '%' && value[1];
            value += is_escaped;
            *end++ = (char)(is_escaped && *value == 'c' ? ',' : *value);
        }
        if (!*value)
            return false;
        *end++ = '\0';
    }
    return true;
}

static inline bool build_facts_are_of_steps(const struct build_facts *facts)
{
    return string_is(facts->items[FACT_START_TICKS], FACTS_OF_STEPS);
}

static inline const char *build_facts_name_file(const struct stat *status, char *name)
{
    char *end = string_append(string_append_number(name, (unsigned long)status->st_dev), ":");
    string_append_number(end, (unsigned long)status->st_ino);
    return name;
}

/* Whether messages may be written to this file. A program may have closed its stderr, and opened
 * one of its outputs under the same number. The build's stdout counts, because of 2>&1. */
static inline bool build_facts_is_for_messages(const struct build_facts *facts,
                                               const struct stat *status)
{
    char name[FACTS_FILE_NAME_BYTES];
    build_facts_name_file(status, name);
    return *facts->items[FACT_STDERR] && (string_is(name, facts->items[FACT_STDERR]) ||
                                          string_is(name, facts->items[FACT_STDOUT]));
}
