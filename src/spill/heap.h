/* The range of addresses in which private anonymous memory is played by a shared mapping of a file,
 * so that the kernel can write it out and drop it. Each function keeps the meaning that its system
 * call has for anonymous memory. Memory that cannot be spilled is given out as ordinary memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Until this is called, and in a process that is not part of a spilled attempt, there is no heap.
 */
void heap_init(void);

bool heap_contains(const void *start, size_t bytes);

/* Returns new zeroed pages, or NULL if the caller is to ask the kernel for them. */
void *heap_allocate(size_t bytes);

/* The rest are for a range that the heap contains, and return what their system calls do. */
void *heap_map_fixed(void *start, size_t bytes, int protection, int flags, int fd, off_t offset);
int heap_unmap(void *start, size_t bytes);
int heap_protect(void *start, size_t bytes, int protection);
int heap_discard(void *start, size_t bytes); /* MADV_DONTNEED */

/* Whether any of the range is, or was before a fork, in the file. */
bool heap_has_spilled(const void *start, size_t bytes);

/* Ends the process, as a failure, if the disk has lost any of the heap. */
void heap_verify(void);
