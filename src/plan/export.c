#include "plan/export.h"

#include "base/json.h"
#include "base/number.h"

#include <string.h>

#define JSON_VERSION 1

struct export_format {
    const char *name;
    void (*print)(FILE *out, const char *name, const char *value);
    /* NULL where a variable cannot be removed. It is emptied, which buildguard reads as unset. */
    const char *unset_command;
    /* Characters that the reader would take for the end of a line, whatever the quoting. */
    const char *line_ends;
    bool needs_utf8;
};

static void print_for_sh(FILE *out, const char *name, const char *value)
{
    AUTO_FREE char *quoted = text_shell_quote(value);
    fprintf(out, "export %s=%s\n", name, quoted);
}

/* Unlike sh, fish gives a backslash a meaning between single quotes. */
static void print_for_fish(FILE *out, const char *name, const char *value)
{
    fprintf(out, "set -gx %s '", name);
    for (; *value; value++)
        fprintf(out, "%s%c", strchr("\\'", *value) ? "\\" : "", *value);
    fputs("'\n", out);
}

static void print_plainly(FILE *out, const char *name, const char *value)
{
    fprintf(out, "%s=%s\n", name, value);
}

/* Written plainly, the second line of a value would set a variable of its own. */
static void print_for_github(FILE *out, const char *name, const char *value)
{
    if (!strpbrk(value, "\r\n")) {
        print_plainly(out, name, value);
        return;
    }
    AUTO_FREE char *delimiter = must(strdup("END"));
    for (unsigned number = 1; strstr(value, delimiter); number++) {
        free(delimiter);
        delimiter = text_format("END%u", number);
    }
    fprintf(out, "%s<<%s\n%s\n%s\n", name, delimiter, value, delimiter);
}

static const struct export_format FORMATS[] = {
    {"sh", print_for_sh, "unset", "", false},
    {"fish", print_for_fish, "set -e", "", false},
    {"github", print_for_github, NULL, "", true},
    {"docker", print_plainly, NULL, "\r\n", true},
};

const struct export_format *export_format_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (strcmp(FORMATS[i].name, name) == 0)
            return &FORMATS[i];
    return NULL;
}

bool export_format_is_for_shell(const struct export_format *format)
{
    return format->unset_command != NULL;
}

static bool is_utf8(const char *text)
{
    json_t *string = json_string(text);
    bool is_valid = string != NULL;
    json_decref(string);
    return is_valid;
}

static char *check_assignment(const struct export_format *format, const char *assignment)
{
    const char *obstacle = NULL;
    if (strpbrk(assignment, format->line_ends))
        obstacle = "a line break";
    else if (format->needs_utf8 && !is_utf8(assignment))
        obstacle = "bytes that are not UTF-8";
    return obstacle ? text_format("--print-env=%s cannot write %.*s, whose value holds %s",
                                  format->name, (int)strcspn(assignment, "="), assignment, obstacle)
                    : NULL;
}

char *export_print(FILE *out, const struct export_format *format, const struct variables *variables)
{
    for (size_t i = 0; i < variables->set.count; i++) {
        char *complaint = check_assignment(format, variables->set.items[i]);
        if (complaint)
            return complaint;
    }
    for (size_t i = 0; i < variables->unset.count; i++) {
        if (format->unset_command)
            fprintf(out, "%s %s\n", format->unset_command, variables->unset.items[i]);
        else
            format->print(out, variables->unset.items[i], "");
    }
    for (size_t i = 0; i < variables->set.count; i++) {
        AUTO_FREE char *name = must(strdup(variables->set.items[i]));
        char *value = name;
        strsep(&value, "=");
        format->print(out, name, value);
    }
    return NULL;
}

static json_t *json_assignments(const struct words *assignments)
{
    json_t *object = json_object();
    for (size_t i = 0; i < assignments->count; i++) {
        AUTO_FREE char *name = must(strdup(assignments->items[i]));
        char *value = name;
        strsep(&value, "=");
        json_put_text(object, name, value);
    }
    return object;
}

static json_t *json_job(const struct plan_notes *notes)
{
    if (!notes->reason)
        return json_null();
    json_t *job = json_object();
    json_put_text(job, "handling", job_handling_name(notes->handling));
    json_put_text(job, "reason", notes->reason);
    return job;
}

void export_json(FILE *out, const struct plan_input *input, const struct plan *plan)
{
    json_t *memory = json_object();
    json_put_figure(memory, "limit_bytes", plan->memory.limit_bytes);
    json_put_figure(memory, "headroom_bytes", plan->memory.headroom_bytes);
    json_put_text(memory, "source", memory_source_name(plan->memory.source));

    json_t *root = json_object();
    json_object_set_new(root, "version", json_integer(JSON_VERSION));
    json_put_figure(root, "cpus", plan->cpus);
    json_put_figure(root, "jobs", plan->jobs);
    json_object_set_new(root, "gate", json_boolean(input->gate == GATE_ON));
    json_put_text(root, "gap", input->notes.gap);
    json_object_set_new(root, "memory", memory);
    json_object_set_new(root, "env", json_assignments(&plan->variables.set));
    json_object_set_new(root, "unset", json_words(&plan->variables.unset));
    json_object_set_new(root, "command", json_words(&plan->command));
    json_object_set_new(root, "job", json_job(&input->notes));
    json_dumpf(root, out, JSON_INDENT(2));
    fputc('\n', out);
    json_decref(root);
}
