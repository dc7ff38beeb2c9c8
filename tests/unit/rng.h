/* Seeded random numbers (SplitMix64) for property tests, the same on every machine.
 *
 * Seed from the index of a Check loop test, `struct rng rng = rng_seeded(_i)`: a failure prints
 * that index, so it can be replayed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rng {
    uint64_t state;
};

static inline struct rng rng_seeded(uint64_t seed)
{
    return (struct rng){.state = seed};
}

static inline uint64_t rng_next(struct rng *rng)
{
    rng->state += 0x9e3779b97f4a7c15U;
    uint64_t bits = rng->state;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* From 0 to bound - 1. */
static inline uint64_t rng_below(struct rng *rng, uint64_t bound)
{
    return rng_next(rng) % bound;
}

/* From low to high, both included. */
static inline uint64_t rng_between(struct rng *rng, uint64_t low, uint64_t high)
{
    return low + rng_below(rng, high - low + 1);
}

static inline bool rng_one_in(struct rng *rng, uint64_t odds)
{
    return rng_below(rng, odds) == 0;
}

/* Every bit length is as likely as the next, so that tiny and huge values both turn up. */
static inline uint64_t rng_any_magnitude(struct rng *rng)
{
    uint64_t bits = rng_next(rng);
    return bits >> rng_below(rng, 64);
}
