/* Hashes for keys and checksums. Stored files depend on them, so the function must stay XXH64. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Pass one result as the next seed to hash a sequence. */
uint64_t hash_bytes(uint64_t seed, const void *data, size_t length);
uint64_t hash_text(uint64_t seed, const char *text);
