/* A plan as JSON, for programs to read. */
#include "plan/explain.h"

#include "base/json.h"

#include <string.h>

#define JSON_VERSION 1

static json_t *json_words(const struct words *words)
{
    json_t *array = json_array();
    for (size_t i = 0; i < words->count; i++)
        json_array_append_new(array, json_text(words->items[i]));
    return array;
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

void explain_as_json(FILE *out, const struct plan_input *input, const struct plan *plan)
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
