/* Prints how the policy fares against the best fixed -j, in virtual time. */
#include "base/number.h"
#include "scenario.h"

#include <err.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define STALE_FACTOR 1.5

static const char usage[] =
    "usage: simulate [--first-seed N] [--seeds N] [--over-bound] [--trace] [SCENARIO]...";

struct options {
    uint64_t first_seed;
    uint64_t seed_count;
    bool is_over_bound; /* compare with the lower bound, which is much quicker to find */
    bool trace;
};

struct tally {
    double log_sum;
    double worst;
    double repeated_sum;
    double most_repeated;
    unsigned failures; /* kernel kills, and builds that did not finish */
};

static void count_run(struct tally *tally, struct replay_outcome outcome, uint64_t best_ms)
{
    double ratio = (double)outcome.wall_ms / (double)best_ms;
    tally->log_sum += log(ratio);
    tally->worst = fmax(tally->worst, ratio);
    tally->repeated_sum += outcome.repeated;
    tally->most_repeated = fmax(tally->most_repeated, outcome.repeated);
    tally->failures += outcome.kernel_kills + !outcome.finished;
}

static unsigned simulate(const char *name, const struct options *options)
{
    struct tally tallies[3] = {0};
    double bound_log_sum = 0;
    for (uint64_t i = 0; i < options->seed_count; i++) {
        struct build *build = scenario_make(name, options->first_seed + i);
        if (!build)
            errx(2, "no scenario is named %s", name);
        uint32_t best_parallelism = 0;
        uint64_t best_ms = options->is_over_bound ? build_lower_bound_ms(build)
                                                  : build_best_fixed_ms(build, &best_parallelism);
        bound_log_sum += log((double)build_lower_bound_ms(build) / (double)best_ms);
        struct knowledge knowledge = {0};
        build->trace = options->trace;
        count_run(&tallies[0], build_run(build, &knowledge), best_ms);
        count_run(&tallies[1], build_run(build, &knowledge), best_ms);
        scenario_spoil(&knowledge, build->seed, STALE_FACTOR);
        count_run(&tallies[2], build_run(build, &knowledge), best_ms);
        free(build);
    }
    double count = (double)options->seed_count;
    unsigned failures = 0;
    printf("%-17s %5.3f", name, exp(bound_log_sum / count));
    for (const struct tally *tally = tallies; tally < tallies + COUNT_OF(tallies); tally++) {
        printf(" | %5.3f %5.2f %4.1f%% %3.0f%%", exp(tally->log_sum / count), tally->worst,
               100 * tally->repeated_sum / count, 100 * tally->most_repeated);
        failures += tally->failures;
    }
    printf(" | %u\n", failures);
    return failures;
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option known[] = {{"first-seed", required_argument, NULL, 'f'},
                                          {"seeds", required_argument, NULL, 's'},
                                          {"over-bound", no_argument, NULL, 'b'},
                                          {"trace", no_argument, NULL, 't'},
                                          {0}};
    struct options options = {.first_seed = 1, .seed_count = 3};
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (option == 'f')
            options.first_seed = number_parse(optarg);
        else if (option == 's')
            options.seed_count = number_parse(optarg);
        options.is_over_bound |= option == 'b';
        options.trace |= option == 't';
        if (option == '?' || options.first_seed == UNKNOWN || known_or(options.seed_count, 0) == 0)
            errx(2, "%s", usage);
    }
    return options;
}

int main(int argc, char **argv)
{
    struct options options = parse_options(argc, argv);
    const char *columns = " mean worst  repeated ";
    printf("%23s | %-22s | %-22s | %-22s |\n", "", "cold", "warm", "stale");
    printf("%-17s bound | %s | %s | %s | kills\n", "scenario", columns, columns, columns);
    unsigned failures = 0;
    for (int i = optind; i < argc; i++)
        failures += simulate(argv[i], &options);
    for (size_t i = 0; optind == argc && scenario_name(i); i++)
        failures += simulate(scenario_name(i), &options);
    return failures != 0;
}
