/* The process in which the shim has been loaded. */
#pragma once

#include "shim/guard.h"

#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>

#define EXPORTED __attribute__((visibility("default")))

typedef int spawn_function(pid_t *, const char *, const posix_spawn_file_actions_t *,
                           const posix_spawnattr_t *, char *const *, char *const *);

/* The definitions that ours hide: those of the next preload, or else of the C library. Any of them
 * may be NULL. */
struct next_functions {
    int (*execve)(const char *, char *const *, char *const *);
    int (*execv)(const char *, char *const *);
    int (*execvp)(const char *, char *const *);
    int (*execvpe)(const char *, char *const *, char *const *);
    int (*fexecve)(int, char *const *, char *const *);
    int (*execveat)(int, const char *, char *const *, char *const *, int);
    spawn_function *posix_spawn;
    spawn_function *posix_spawnp;
    spawn_function *old_posix_spawn; /* exec.c explains these two */
    spawn_function *old_posix_spawnp;
    void (*_exit)(int);
    pid_t (*wait)(int *);
    pid_t (*waitpid)(pid_t, int *, int);
    pid_t (*wait3)(int *, int, struct rusage *);
    pid_t (*wait4)(pid_t, int *, int, struct rusage *);
    int (*system)(const char *);
    FILE *(*popen)(const char *, const char *);
};

/* The C library's own, since a program may use these names for something else. */
struct libc_functions {
    long (*syscall)(long, ...);
    unsigned long (*getauxval)(unsigned long);
    int (*on_exit)(void (*)(int, void *), void *); /* NULL under musl */
    int (*fflush_unlocked)(FILE *);
};

struct host {
    bool is_known;
    bool is_left_alone; /* every call is passed on as it is */
    struct next_functions next;
    struct libc_functions libc;
    struct guard guard;
};

/* The first call learns all this. That is the constructor's, unless the constructor of another
 * library starts a program before ours has run. */
struct host *host_get(void);
