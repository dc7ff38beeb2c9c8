#include "ctl/estimate/estimate.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/estimate/progress_bar.h"

#define ENOUGH_PERCENT 95
#define NEAR_FASTEST_PERCENT 110
#define SIZES_AROUND 5
/* More than any build can use. */
#define ENDLESS_BYTES (UINT64_C(1) << 56)
/* The search for enough memory stops when it is within this part, which takes about so many steps.
 */
#define SEARCH_DIVISOR 8
#define SEARCH_STEPS 8

struct estimator {
    const struct model *model;
    const struct reserve *reserve;
    struct progress_bar bar;
    size_t done_count;
    size_t total_count;
};

static struct prediction predict(struct estimator *self, uint64_t memory_bytes, uint64_t cpus)
{
    progress_bar_show(&self->bar, min_u64(self->done_count++, self->total_count - 1),
                      self->total_count, monotonic_ms());
    return prediction_make(self->model, self->reserve, min_u64(memory_bytes, ENDLESS_BYTES), cpus);
}

/* Upwards, to a size that people would name: 8 to 16 times a power of two. */
static uint64_t round_size(uint64_t bytes)
{
    uint64_t step_bytes = MIB;
    while (bytes / step_bytes >= 2 * SEARCH_DIVISOR)
        step_bytes *= 2;
    return add_u64(bytes, step_bytes - 1) / step_bytes * step_bytes;
}

/* About the geometric mean, which needs no square root here. */
static uint64_t between(uint64_t low_bytes, uint64_t high_bytes)
{
    for (; low_bytes < high_bytes / 4; high_bytes /= 2)
        low_bytes *= 2;
    return round_size(low_bytes + (high_bytes - low_bytes) / 2);
}

static bool is_enough(const struct prediction *prediction, const struct prediction *endless)
{
    return !prediction->spilled_count &&
           mul_u64(prediction->wall_ms, ENOUGH_PERCENT) <= mul_u64(endless->wall_ms, 100);
}

/* The search starts from the build's own memory, so that the two never contradict each other. */
static struct prediction find_enough(struct estimator *self, const struct estimate *estimate)
{
    const struct model *model = self->model;
    struct prediction high = predict(self, ENDLESS_BYTES, model->cpus), endless = high;
    uint64_t low_bytes = estimate->least_bytes - 1; /* not enough */
    if (estimate->own.memory_bytes > low_bytes && is_enough(&estimate->own, &endless))
        high = estimate->own;
    else
        low_bytes = max_u64(low_bytes, estimate->own.memory_bytes);
    /* This much is likely to do, and is far nearer than the endless size. */
    uint64_t bytes = round_size(mul_u64(estimate->least_bytes, 2 * (uint64_t)model->slots));
    for (;; bytes = UNKNOWN) {
        if (bytes <= low_bytes || bytes >= high.memory_bytes)
            bytes = between(low_bytes, high.memory_bytes);
        if (bytes >= high.memory_bytes)
            bytes = round_size(low_bytes + 1);
        if (bytes >= high.memory_bytes)
            return high;
        struct prediction middle = predict(self, bytes, model->cpus);
        if (is_enough(&middle, &endless))
            high = middle;
        else
            low_bytes = bytes;
    }
}

/* From a quarter to four times, but never below the least. */
static struct size_list list_around(uint64_t own, uint64_t least)
{
    struct size_list list = {0};
    for (uint64_t quarters = 1; list.count < SIZES_AROUND; quarters *= 2) {
        uint64_t size = max_u64(mul_u64(own, quarters) / 4, least);
        if (!list.count || size != list.items[list.count - 1])
            list.items[list.count++] = size;
    }
    return list;
}

static struct size_list list_or(const struct size_list *list, uint64_t own)
{
    return list->count ? *list : (struct size_list){{own}, 1};
}

/* Twice the memory counts as much as twice the CPUs. Of two equals, fewer CPUs cost less. */
static bool is_smaller(const struct prediction *a, const struct prediction *b)
{
    double ratio =
        (double)a->memory_bytes / (double)b->memory_bytes * (double)a->cpus / (double)b->cpus;
    return ratio < 0.999 || (ratio < 1.001 && a->cpus < b->cpus);
}

static void choose_machines(struct estimate *estimate)
{
    size_t columns = estimate->column_count, count = estimate->row_count * columns;
    for (size_t i = 0; i < count; i++) {
        const struct prediction *cell = &estimate->table[i / columns][i % columns];
        if (!cell->unfit_count &&
            (!estimate->fastest || cell->wall_ms < estimate->fastest->wall_ms))
            estimate->smallest = estimate->fastest = cell;
    }
    for (size_t i = 0; i < count && estimate->fastest; i++) {
        const struct prediction *cell = &estimate->table[i / columns][i % columns];
        if (!cell->unfit_count && is_smaller(cell, estimate->smallest) &&
            mul_u64(cell->wall_ms, 100) <=
                mul_u64(estimate->fastest->wall_ms, NEAR_FASTEST_PERCENT))
            estimate->smallest = cell;
    }
}

struct estimate *estimate_make(const struct build *build, const struct reserve *reserve,
                               const struct machine_sizes *sizes, bool shows_progress)
{
    struct estimate *estimate = must(calloc(1, sizeof *estimate));
    struct model *model = &estimate->model;
    model_make(build, model);
    estimate->build = build;
    estimate->least_bytes = prediction_least_bytes(model, reserve);
    estimate->row_count =
        sizes->is_around_own ? SIZES_AROUND : max_u64(sizes->memory_bytes.count, 1);
    estimate->column_count = sizes->is_around_own ? SIZES_AROUND : max_u64(sizes->cpus.count, 1);
    struct estimator self = {model, reserve,
                             .bar = {.out = shows_progress && isatty(STDERR_FILENO) ? stderr : NULL,
                                     .began_ms = monotonic_ms()},
                             .total_count =
                                 SEARCH_STEPS + estimate->row_count * estimate->column_count};
    estimate->own = predict(&self, max_u64(build->limit_bytes, MIB), model->cpus);
    estimate->enough = find_enough(&self, estimate);
    if (build->limit_bytes >= ENDLESS_BYTES)
        estimate->own = estimate->enough;

    const struct prediction *own = &estimate->own;
    struct size_list rows = sizes->is_around_own ? list_around(own->memory_bytes, MIB)
                                                 : list_or(&sizes->memory_bytes, own->memory_bytes);
    struct size_list columns =
        sizes->is_around_own ? list_around(own->cpus, 1) : list_or(&sizes->cpus, own->cpus);
    for (size_t row = 0; row < rows.count; row++) {
        for (size_t column = 0; column < columns.count; column++) {
            bool is_own =
                rows.items[row] == own->memory_bytes && columns.items[column] == own->cpus;
            estimate->table[row][column] =
                is_own ? *own : predict(&self, rows.items[row], columns.items[column]);
        }
    }
    choose_machines(estimate);
    progress_bar_erase(&self.bar);
    free(model->jobs);
    model->jobs = NULL;
    return estimate;
}
