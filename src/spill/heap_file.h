/* The file that holds this process's spilled pages. The heap's lock guards all but the last
 * function. Those that return an int return 0 or a negative errno. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* The file's first page is not part of the heap. It is mapped at first_page, for heap_file_check.
 */
void heap_file_init(const char *dir, void *first_page);

/* Sets disk blocks aside, so that a full disk is an error here and not a SIGBUS later. They read as
 * zeros. The file is made at the first call. */
int heap_file_allocate(off_t offset, size_t bytes);

/* Gives the blocks back. After a failure, nothing more can be allocated in this file. */
int heap_file_release(off_t offset, size_t bytes);

int heap_file_map(void *start, size_t bytes, int protection, int sharing, off_t offset);

/* Writes the file out, and leaves it to its mappings. The next allocation makes a new one. */
int heap_file_retire(void);

/* Whether every page that the kernel has tried to write has reached the disk. One that has not may
 * have been dropped all the same, and read back as it was before. */
int heap_file_check(void);
