/* Whole-file reads and writes, descriptors and directories. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The content of a file, NUL-terminated, for the caller to free. NULL if it cannot be read or is
 * longer than max_bytes. It never blocks on a FIFO. length may be NULL. */
char *file_read(const char *path, size_t max_bytes, size_t *length);

/* Maps a whole file for reading, for the caller to unmap. NULL if it is empty or cannot be read. */
char *file_map(const char *path, size_t *size_bytes);

/* Writes all of it, waiting where fd is non-blocking. */
bool file_write_all(int fd, const void *data, size_t length);

/* Makes the missing directories above path, which is changed meanwhile. */
void file_make_parents(char *path, mode_t mode);

/* Opens dir/name with O_CLOEXEC added. With O_CREAT, missing directories are made, private to the
 * user. Returns the descriptor or -1. */
int file_open_in(const char *dir, const char *name, int flags);

/* Moves fd above stderr, which the caller may have closed: a child would take a low descriptor of
 * ours for its own. Passes -1 through. */
int file_above_stdio(int fd);

/* A pipe whose ends are above stderr and closed on exec. Returns 0 or a negative errno. */
int file_open_pipe(int *read_fd, int *write_fd);

/* Closes *fd unless it is -1, which it then becomes. */
void file_close(int *fd);

void file_close_all_but(const int *kept_fds, size_t kept_count);

/* Lets go of stdin, stdout and every other descriptor that an exec would pass on, except stderr. */
void file_close_inherited(void);

/* Points stdio at /dev/null, and closes all else but these two, which may be -1. */
void file_drop_descriptors(int kept_fd, int other_kept_fd);

/* Whether `ulimit -f` allows it. A write past that limit would end the process with SIGXFSZ. */
bool file_may_grow(int fd, size_t added_bytes);

/* Whether another process has a lock on these bytes, or that cannot be told. A length of 0 reaches
 * to the end of the file. */
bool file_is_locked(int fd, off_t start, off_t length);

/* Removes a directory and all in it, following no link and crossing no mount. */
void file_remove_tree(const char *path);

/* path made absolute, with links left as they are; for the caller to free. */
char *file_absolute(const char *path);

/* Whether path, or else the nearest directory above it that exists, belongs to another user and is
 * not one in which we were given leave to write. Only root could make a file there. */
bool file_is_in_others_directory(const char *path);

bool file_is_directory(const char *path);
bool file_is_script(const char *path);

/* The file that execvp would run for name, for the caller to free, or NULL. */
char *file_find_program(const char *name);
