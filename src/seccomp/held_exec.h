/* An exec that the kernel holds until the listener answers. */
#pragma once

#include "base/text.h"

#include <stdint.h>
#include <sys/types.h>

struct held_exec {
    int listener_fd;
    uint64_t id;
    pid_t thread;
    int dir_fd; /* in the held process, as for execveat */
    size_t pointer_bytes;
    uint64_t path_address;
    uint64_t argv_address;
    uint64_t environment_address;
};

/* False if the exec was given up meanwhile. */
bool held_exec_receive(int listener_fd, struct held_exec *exec);

bool held_exec_is_waiting(const struct held_exec *exec);

/* Lets it go ahead or, given an errno, fails it. Only the first answer counts. */
void held_exec_answer(const struct held_exec *exec, int error);

/* Opens the held process's memory, which Yama, for one, may forbid. */
int held_exec_open_memory(pid_t thread);

/* A path by which we reach the file that it names, for the caller to free; NULL if unreadable. */
char *held_exec_read_path(const struct held_exec *exec, int memory_fd);

/* Reads its arguments or its environment. */
bool held_exec_read_words(const struct held_exec *exec, int memory_fd, uint64_t address,
                          struct words *words);
