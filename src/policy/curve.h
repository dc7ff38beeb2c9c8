/* A job's memory over time, in a small and fixed space, and the curves of a family of jobs. */
#pragma once

#include <stdint.h>

#define CURVE_BUCKETS 16

/* Time here is a job's progress: its wall time less what it spent stopped or waiting for a CPU. */
struct curve {
    uint32_t duration_ms;             /* 0 for a curve that is not known */
    uint32_t peak_kib[CURVE_BUCKETS]; /* the most that was held in each equal part of it */
};

uint64_t curve_peak_bytes(const struct curve *curve);

/* What the job held at a moment, as well as the buckets tell; 0 from its end on. */
float curve_bytes_at(const struct curve *curve, float progress_ms);

#define RECORDER_BUCKETS 128

/* Collects the samples of a run whose length is not yet known. Start it zeroed. */
struct recorder {
    uint32_t bucket_ms;
    uint32_t progress_ms;
    uint32_t last_kib;
    uint32_t peak_kib[RECORDER_BUCKETS];
};

/* Adds a sample; progress_ms never decreases. */
void recorder_add(struct recorder *recorder, uint64_t progress_ms, uint64_t held_bytes);

/* The curve from the start to the last sample. */
struct curve recorder_curve(const struct recorder *recorder);

#define FAMILY_CURVES 14

/* What the finished jobs with one compiler and one set of flags have shown. */
struct family {
    uint64_t key; /* never 0 for a family in use */
    uint64_t compiler_key;
    uint32_t finished_count;
    struct curve curves[FAMILY_CURVES]; /* of the jobs that finished last */
};

/* Takes in the curve of a job that ran to a successful end. */
void family_learn(struct family *family, const struct curve *curve);
