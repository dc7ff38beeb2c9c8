#include "ctl/estimate/words.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/output.h"

#include <inttypes.h>
#include <string.h>

#define SPILL_MARK "*"

char *estimate_name_machine(const struct prediction *prediction)
{
    return text_format("%s and %s",
                       prediction->memory_bytes == UNKNOWN ? "no known limit"
                                                           : SIZE_TEXT(prediction->memory_bytes),
                       CPUS_TEXT(prediction->cpus));
}

char *estimate_describe_cell(const struct prediction *prediction)
{
    if (prediction->unfit_count)
        return must(strdup("fails"));
    return text_format("%s%s", prediction->spilled_count ? SPILL_MARK : "",
                       DURATION_TEXT(prediction->wall_ms));
}

void estimate_write_advice(const struct document *page, const struct estimate *estimate)
{
    const struct prediction *own = &estimate->own, *enough = &estimate->enough;
    uint64_t other_bytes = estimate->model.other_bytes;
    AUTO_FREE char *other =
        text_format("; %s of that is for other programs", SIZE_TEXT(other_bytes));
    if (own->unfit_count)
        document_fact(page, "Memory", "about %s would be enough", SIZE_TEXT(enough->memory_bytes));
    else if (enough->memory_bytes > own->memory_bytes)
        document_fact(page, "Memory",
                      "more would help: with %s the next build would take %s instead of %s",
                      SIZE_TEXT(enough->memory_bytes), DURATION_TEXT(enough->wall_ms),
                      DURATION_TEXT(own->wall_ms));
    else if (enough->memory_bytes <= own->memory_bytes / 2)
        document_fact(page, "Memory",
                      "half as much would do: with %s the next build would take %s%s",
                      SIZE_TEXT(enough->memory_bytes), DURATION_TEXT(enough->wall_ms),
                      other_bytes > enough->memory_bytes / 4 ? other : "");
    else
        document_fact(page, "Memory", "more would save under 5%% of the time, and %s is enough%s",
                      SIZE_TEXT(enough->memory_bytes),
                      other_bytes > enough->memory_bytes / 4 ? other : "");
}

void estimate_list_gaps(const struct estimate *estimate, struct words *sentences)
{
    const struct model *model = &estimate->model;
    if (model->lacks_cpus)
        words_take(sentences,
                   text_format("The journal lacks this build's CPU times, its CPU count and the "
                               "memory outside its jobs. Each job is taken to have had a CPU to "
                               "itself, out of %" PRIu32 ". Build again for a better estimate.",
                               model->cpus));
    if (model->lacks_ends)
        words_add(sentences, "Some jobs did not run to their end, so the times cover only the work "
                             "that was done, and the build may need more memory.");
    else if (known_or(estimate->build->command.status, 0))
        words_add(sentences, "The build failed, so the times cover only the work that was done.");
    if (known_or(build_outside_kills(estimate->build), 0))
        words_add(sentences, "The kernel killed a process outside the jobs, and the journal lacks "
                             "what that one needed.");
    if (model->slots == 1 && model->command_count > 1)
        words_add(sentences, "The build ran one command at a time, so nothing shows which could "
                             "run together. Build it with a -j to see what more CPUs would save.");
}

static void write_choice(const struct document *page, const struct estimate *estimate)
{
    const struct prediction *chosen = estimate->smallest;
    AUTO_FREE char *name = chosen ? estimate_name_machine(chosen) : NULL;
    if (!chosen)
        document_paragraph(page, "The build does not fit in that memory; it needs %s.",
                           SIZE_TEXT(estimate->least_bytes));
    else if (estimate->row_count * estimate->column_count == 1)
        document_paragraph(page, "With %s, it takes %s.", name, DURATION_TEXT(chosen->wall_ms));
    else
        document_paragraph(
            page,
            "Of these machines, the smallest within 10%% of the fastest has %s, and takes %s.",
            name, DURATION_TEXT(chosen->wall_ms));
}

void estimate_write_findings(const struct document *page, const struct estimate *estimate)
{
    bool has_mark = false;
    for (size_t row = 0; row < estimate->row_count; row++) {
        const struct prediction *cell = &estimate->table[row][0];
        has_mark |= cell->spilled_count && !cell->unfit_count;
    }
    write_choice(page, estimate);
    document_paragraph(page, "Below %s, the largest job does not fit%s.",
                       SIZE_TEXT(estimate->least_bytes),
                       has_mark ? "; " SPILL_MARK " marks a build that spills to disk" : "");
    document_paragraph(page, "With %s, memory beyond %s saves under 5%% of the time.",
                       CPUS_TEXT(estimate->own.cpus), SIZE_TEXT(estimate->enough.memory_bytes));
    document_fact(page, "Assumes",
                  "a repeat build, idle cores and disks as fast as these, a -j that grows with the "
                  "CPUs, and %s taken by other programs",
                  SIZE_TEXT(estimate->model.other_bytes));
    AUTO_WORDS struct words gaps = {0};
    estimate_list_gaps(estimate, &gaps);
    for (size_t i = 0; i < gaps.count; i++)
        document_fact(page, "Note", "%s", gaps.items[i]);
}
