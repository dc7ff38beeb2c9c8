/* What holds for the plan and its explanations, whatever machine and settings they come from. */
#pragma once

#include "fuzz.h"
#include "plan/explain.h"
#include "plan/export.h"

#include <jansson.h>

static inline void check_explanations(const struct plan_input *input, const struct plan *plan)
{
    struct capture capture;
    export_json(capture_begin(&capture), input, plan);
    AUTO_FREE char *text = capture_end(&capture);
    json_auto_t *json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    assert(json && json_integer_value(json_object_get(json, "cpus")) >= 1);

    explain_in_words(capture_begin(&capture), input, plan);
    AUTO_FREE char *words = capture_end(&capture);
    assert(is_plain_text(words));
    AUTO_FREE char *brief = explain_in_brief(input, plan);
    assert(*brief);
}

static inline void check_plan(const struct plan_input *input)
{
    struct plan plan;
    plan_make(input, &plan);
    assert((plan.jobs == UNKNOWN) == (plan.memory.headroom_bytes == UNKNOWN));
    assert(plan.memory.headroom_bytes <= input->settings->memory_bytes);
    if (plan.jobs != UNKNOWN)
        assert(plan.jobs >= 1 && plan.jobs <= min_u64(plan.cpus, input->settings->max_jobs));
    if (plan.jobs != UNKNOWN && plan.jobs > 1 && input->gate != GATE_ON)
        assert(mul_u64(plan.jobs, input->settings->job_memory_bytes) <= plan.memory.headroom_bytes);
    /* To most tools, 0 means no limit. */
    for (size_t i = 0; i < plan.variables.set.count; i++)
        assert(strcmp(strchr(plan.variables.set.items[i], '='), "=0") != 0);
    check_explanations(input, &plan);
    plan_free(&plan);
}
