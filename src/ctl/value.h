/* The values of buildguardctl's options, as people type them. Given a bad one, each of these says
 * what is wrong, naming source, and returns false. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* An integer of at least 1. */
bool value_parse_count(const char *source, const char *text, uint64_t *count);

/* Unlike a memory size, this is often a small number with no unit. */
bool value_parse_bytes(const char *source, const char *text, uint64_t *bytes);

bool value_parse_seconds(const char *source, const char *text, uint64_t *ms);

/* From 0 up, with or without the sign. */
bool value_parse_percent(const char *source, const char *text, double *percent);
