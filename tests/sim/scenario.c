#include "scenario.h"

#include "../unit/rng.h"
#include "base/number.h"
#include "base/size.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SAMPLE_MS 250
#define MAX_PARTS 9

/* A scale model divides memory by 32 and time by 15, and its jobs sleep instead of computing. */
#define MODEL_MEMORY_SCALE 32
#define MODEL_SAMPLES_PER_STEP 3
#define MODEL_STEP_MS 50

#define CXX JOB_RESTARTABLE
#define NVCC (JOB_RESTARTABLE | JOB_HEAVY_KIND)

struct part {
    const char *curve;
    uint32_t copies;
    uint32_t flags;
    uint32_t family;
};

static const struct part fp4[MAX_PARTS] = {{"flashinfer-fp4-sm120", 18, NVCC, 0}};
static const struct part kernels[MAX_PARTS] = {{"cutlass-fp4", 4, NVCC, 0},
                                               {"flashinfer-fp4-sm100", 4, NVCC, 0},
                                               {"cutlass-sm90", 16, NVCC, 1},
                                               {"cutlass-sm80", 40, NVCC, 1}};
static const struct part mixed[MAX_PARTS] = {
    {"cgal-mesh", 4, CXX, 0},   {"cgal-union", 6, CXX, 0},   {"cgal-offset", 6, CXX, 0},
    {"cgal-hull", 16, CXX, 0},  {"eigen-svd", 8, CXX, 1},    {"gtest-death", 60, CXX, 2},
    {"gtest-port", 50, CXX, 2}, {"gtest-sample", 50, CXX, 2}};
static const struct part cutlass[MAX_PARTS] = {{"cutlass-sm90", 1, NVCC, 0},
                                               {"cutlass-sm90", 1, NVCC, 1},
                                               {"cutlass-sm80", 1, NVCC, 2},
                                               {"cutlass-sm80", 1, NVCC, 3}};
static const struct part cxx[MAX_PARTS] = {{"cgal-mesh", 1, CXX, 0},   {"cgal-union", 1, CXX, 0},
                                           {"cgal-offset", 1, CXX, 0}, {"cgal-hull", 1, CXX, 0},
                                           {"eigen-svd", 1, CXX, 0},   {"gtest-death", 5, CXX, 1},
                                           {"gtest-port", 5, CXX, 1},  {"gtest-sample", 5, CXX, 1}};
static const struct part attention[MAX_PARTS] = {{"cutlass-sm90", 10, NVCC, 0},
                                                 {"cutlass-sm80", 14, NVCC, 1}};
static const struct part backward[MAX_PARTS] = {{"cutlass-sm90", 10, NVCC, 0}};
static const struct part few[MAX_PARTS] = {{"cutlass-fp4", 5, NVCC, 0}};
static const struct part one[MAX_PARTS] = {{"cutlass-sm90", 1, NVCC, 0}};

/* What a random scenario is there to try. */
enum twist {
    SPARE_MEMORY = 1 << 0, /* the unguarded build fits under the limit */
    SMALL_FILES = 1 << 1,  /* all are small, but for two where memory is short */
    OWN_FLAGS = 1 << 2,    /* no two files have the same flags */
    LATE_WAKEUPS = 1 << 3, /* a busy machine keeps the supervisors from running */
    FLAT_CURVES = 1 << 4,  /* jobs soon reach their peak and stay there, as links and tests do */
};

struct scenario {
    const char *name;
    const struct part *parts; /* NULL: a mix, a limit and a -j drawn from the seed */
    uint32_t parallelism;
    uint32_t gib;
    uint32_t cpus; /* 0 for a scale model whose jobs only sleep */
    uint32_t architecture_count;
    uint32_t twists;
};

static const struct scenario scenarios[] = {
    {"fp4-server", fp4, 96, 85, 0, 0, 0},
    {"fp4-desktop", fp4, 16, 32, 0, 0, 0},
    {"fp4-small", fp4, 16, 16, 0, 0, 0},
    {"kernels", kernels, 32, 16, 0, 0, 0},
    {"mixed-cxx", mixed, 32, 12, 0, 0, 0},
    {"cutlass", cutlass, 8, 2, 2, 0, 0},
    {"cxx", cxx, 8, 4, 2, 0, 0},
    {"attention-server", attention, 64, 256, 64, 4, 0},
    {"attention-desktop", attention, 16, 16, 16, 4, 0},
    {"attention-runner", backward, 4, 5, 4, 4, 0},
    {"fp4-few", few, 32, 48, 32, 3, 0},
    {"one-file", one, 16, 32, 16, 6, 0},
    {"random-model", NULL, 0, 0, 0, 0, 0},
    {"random-real", NULL, 0, 0, 1, 0, 0},
    {"random-stages", NULL, 0, 0, 1, 1, 0},
    {"random-spare", NULL, 0, 0, 1, 0, SPARE_MEMORY},
    {"random-small", NULL, 0, 0, 1, 0, SMALL_FILES},
    {"random-light", NULL, 0, 0, 1, 0, SPARE_MEMORY | SMALL_FILES},
    {"random-flags", NULL, 0, 0, 1, 0, SPARE_MEMORY | SMALL_FILES | OWN_FLAGS},
    {"random-late", NULL, 0, 0, 0, 0, LATE_WAKEUPS},
    {"random-flat", NULL, 0, 0, 0, 0, FLAT_CURVES},
};

const char *scenario_name(size_t index)
{
    return index < COUNT_OF(scenarios) ? scenarios[index].name : NULL;
}

static double random_between(struct rng *rng, double low, double high)
{
    return low + (high - low) * (double)rng_below(rng, 1 << 20) / (1 << 20);
}

static size_t read_curve(const char *name, uint32_t mib[UNIT_MAX_STEPS])
{
    const char *source_dir = getenv("SOURCE_DIR");
    char line[4096];
    snprintf(line, sizeof line, "%s/tests/sim/curves/%s.txt", source_dir ? source_dir : ".", name);
    FILE *file = fopen(line, "r");
    if (!file)
        err(EXIT_FAILURE, "%s", line);
    size_t count = 0;
    while (count < UNIT_MAX_STEPS && fgets(line, sizeof line, file))
        mib[count++] = (uint32_t)strtoul(line, NULL, 10);
    fclose(file);
    return count;
}

static double random_factor(struct rng *rng, double most)
{
    double factor = random_between(rng, 1, most);
    return rng_below(rng, 2) ? factor : 1 / factor;
}

/* Copies differ in size and length, as sibling sources do. The size of a source file says little
 * about its cost, since headers do most of the work: by_chance is the factor by which it is off,
 * both for the whole part and again for each copy. */
static void add_part(struct build *build, const struct part *part, bool model, double spread,
                     double by_chance, struct rng *rng)
{
    struct rng sizes = rng_seeded(build->seed + build->unit_count);
    double bytes_per_step =
        (model ? MODEL_SAMPLES_PER_STEP : 1) * 50 * random_factor(&sizes, by_chance);
    uint32_t mib[UNIT_MAX_STEPS] = {0};
    size_t samples = read_curve(part->curve, mib);
    for (uint32_t copy = 0; copy < part->copies && build->unit_count < BUILD_MAX_UNITS; copy++) {
        struct unit *unit = &build->units[build->unit_count++];
        double weight = random_between(rng, 1 - spread, 1);
        double kib_per_mib = weight * random_between(rng, 0.9, 1.05) * 1024;
        double steps = weight * random_between(rng, 0.85, 1.15) * (double)samples;
        kib_per_mib /= model ? MODEL_MEMORY_SCALE : 1;
        steps /= model ? MODEL_SAMPLES_PER_STEP : 1;
        *unit = (struct unit){.family = part->family, .flags = part->flags};
        unit->step_count = (uint32_t)max_u64((uint64_t)(steps + 0.5), 1);
        unit->source_bytes =
            (uint32_t)(unit->step_count * bytes_per_step * random_factor(&sizes, by_chance));
        for (size_t step = 0; step < unit->step_count; step++) {
            size_t first = samples * step / unit->step_count;
            size_t end = max_u64(samples * (step + 1) / unit->step_count, first + 1);
            for (size_t i = first; i < end; i++)
                unit->step_kib[step] =
                    (uint32_t)max_u64(unit->step_kib[step], (uint64_t)(mib[i] * kib_per_mib));
        }
    }
}

static void flatten(struct unit *unit)
{
    uint32_t peak_kib = 0;
    for (size_t step = 0; step < unit->step_count; step++)
        peak_kib = (uint32_t)max_u64(peak_kib, unit->step_kib[step]);
    for (size_t step = 0; step < unit->step_count; step++)
        unit->step_kib[step] = (uint32_t)min_u64(peak_kib, peak_kib * (step + 1) / 4);
}

static void shuffle(struct build *build, struct rng *rng)
{
    for (size_t left = build->unit_count; left > 1; left--) {
        struct unit *other = &build->units[rng_below(rng, left)];
        struct unit last = build->units[left - 1];
        build->units[left - 1] = *other;
        *other = last;
    }
}

static void use_small_files(const struct scenario *scenario, struct part *parts, struct rng *rng)
{
    static const char *const curves[] = {"gtest-death", "gtest-port", "gtest-sample"};
    bool is_spare = scenario->twists & SPARE_MEMORY;
    uint32_t most_copies = is_spare ? POLICY_MAX_FAMILIES / COUNT_OF(curves) : 120;
    parts[0].copies = is_spare ? 0 : 2;
    for (size_t i = 0; i < COUNT_OF(curves); i++)
        parts[i + 1] = (struct part){
            curves[i], most_copies - (uint32_t)rng_below(rng, most_copies / 2), CXX, 6};
    parts[COUNT_OF(curves) + 1] = (struct part){0};
}

/* From two to five kinds of job, of which some share their flags. */
static void draw_mix(struct scenario *scenario, struct part *parts, struct rng *rng)
{
    static const struct part kinds[] = {
        {"flashinfer-fp4-sm120", 16, NVCC, 0},
        {"flashinfer-fp4-sm100", 16, NVCC, 0},
        {"cutlass-fp4", 16, NVCC, 0},
        {"flashinfer-fp4-two-threads", 6, NVCC, 0},
        {"cutlass-sm90", 40, NVCC, 0},
        {"cutlass-sm80", 60, NVCC, 0},
        {"cgal-mesh", 16, CXX, 3},
        {"cgal-union", 24, CXX, 3},
        {"cgal-offset", 24, CXX, 3},
        {"eigen-svd", 30, CXX, 3},
        {"cgal-hull", 60, CXX, 3},
        {"gtest-death", 80, CXX, 3},
    };
    enum {
        CUDA_KIND_COUNT = 6
    };
    bool has_stages = scenario->architecture_count;
    if (has_stages)
        scenario->architecture_count = 2 + (uint32_t)rng_below(rng, 5);
    for (size_t left = 2 + rng_below(rng, 4); left-- > 0;) {
        parts[left] = kinds[rng_below(rng, has_stages ? CUDA_KIND_COUNT : COUNT_OF(kinds))];
        parts[left].copies = 2 + (uint32_t)rng_below(rng, parts[left].copies - 1);
        parts[left].copies = has_stages ? 1 + parts[left].copies / 6 : parts[left].copies;
        parts[left].family += (uint32_t)rng_below(rng, 3);
    }
    if (scenario->twists & SMALL_FILES)
        use_small_files(scenario, parts, rng);
    scenario->parts = parts;
    scenario->parallelism = 8U << rng_below(rng, 3);
    if (scenario->cpus)
        scenario->cpus = scenario->parallelism >> rng_below(rng, 3);
}

/* Somewhere between what -j1 needs and what the unguarded build does, or well above that. */
static uint64_t draw_limit_bytes(struct build *build, bool is_spare, struct rng *rng)
{
    uint32_t parallelism = build->machine.slots;
    build->machine.limit_bytes = UNKNOWN;
    build->machine.slots = 1;
    build->thread_count = 1;
    double least = (double)build_run(build, NULL).peak_bytes * 1.1;
    build->machine.slots = parallelism;
    build->thread_count = build->architecture_count;
    double most = (double)build_run(build, NULL).peak_bytes * 1.1;
    double share = random_between(rng, 0.1, 0.8);
    uint64_t bytes =
        (uint64_t)(is_spare ? most * (1.2 + 3 * share) : least + (most - least) * share * share);
    return max_u64(bytes + build->machine.other_bytes + parallelism * MIB / 2, 64 * MIB);
}

static struct build *make(struct scenario scenario, uint64_t seed)
{
    struct build *build = calloc(1, sizeof *build);
    if (!build)
        abort();
    struct rng rng = rng_seeded(seed);
    struct part drawn[MAX_PARTS] = {0};
    double spread = scenario.parts ? 0 : random_between(&rng, 0, 0.6);
    bool model = scenario.cpus == 0 || scenario.architecture_count;
    bool shuffled = scenario.parts ? model : rng_below(&rng, 2);
    double by_chance = scenario.parts && model ? 1 : 2 + (double)(seed % 4) * 2;
    if (!scenario.parts)
        draw_mix(&scenario, drawn, &rng);
    uint64_t gib = model ? GIB / MODEL_MEMORY_SCALE : GIB;
    build->seed = seed;
    build->architecture_count = build->thread_count = scenario.architecture_count;
    build->machine.limit_bytes = scenario.gib * gib;
    build->machine.cap_bytes = UNKNOWN;
    build->machine.job_memory_bytes = 6 * gib;
    build->machine.other_bytes = 4 * MIB;
    build->machine.cpus = scenario.cpus ? scenario.cpus : 2;
    build->cpu_permille = scenario.cpus ? 1000 : 20;
    build->machine.stated_cpus = model ? scenario.parallelism : scenario.cpus;
    build->machine.slots = scenario.parallelism;
    build->step_ms = model ? MODEL_STEP_MS : SAMPLE_MS;
    build->machine.tick_ms = model ? 2 : 10;
    build->lag_ms = 4;
    for (const struct part *part = scenario.parts; part->curve; part++)
        add_part(build, part, model, spread, by_chance, &rng);
    if (shuffled)
        shuffle(build, &rng);
    for (uint32_t i = 0; scenario.twists & OWN_FLAGS && i < build->unit_count; i++)
        build->units[i].family = i;
    for (size_t i = 0; scenario.twists & FLAT_CURVES && i < build->unit_count; i++)
        flatten(&build->units[i]);
    if (!scenario.gib)
        build->machine.limit_bytes = draw_limit_bytes(build, scenario.twists & SPARE_MEMORY, &rng);
    if (scenario.twists & LATE_WAKEUPS)
        build->lag_ms = 100;
    return build;
}

struct build *scenario_make(const char *name, uint64_t seed)
{
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        if (strcmp(name, scenarios[i].name) == 0)
            return make(scenarios[i], seed);
    return NULL;
}

void scenario_spoil(struct knowledge *knowledge, uint64_t seed, double factor)
{
    struct rng rng = rng_seeded(seed);
    for (size_t unit = 0; unit < BUILD_MAX_UNITS; unit++) {
        struct curve *curve = &knowledge->recorded[unit];
        double size = random_factor(&rng, factor);
        curve->duration_ms = (uint32_t)(curve->duration_ms * random_factor(&rng, factor));
        for (size_t i = 0; i < CURVE_BUCKETS; i++)
            curve->peak_kib[i] = (uint32_t)(curve->peak_kib[i] * size);
    }
}
