/* A Check fixture: each test runs in an empty directory of its own. */
#pragma once

#include "base/file.h"
#include "base/text.h"

#include <check.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char *scratch_dir;

static inline void scratch_enter(void)
{
    const char *parent = getenv("TMPDIR");
    scratch_dir = text_format("%s/buildguard-test.XXXXXX", parent ? parent : "/tmp");
    ck_assert_ptr_nonnull(mkdtemp(scratch_dir));
    ck_assert_int_eq(chdir(scratch_dir), 0);
}

static inline void scratch_leave(void)
{
    file_remove_tree(scratch_dir);
    free(scratch_dir);
}

static inline void scratch_write(const char *path, const void *data, size_t length)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    ck_assert(file_write_all(fd, data, length));
    close(fd);
}

/* Runs work(0) to work(count - 1) in as many processes at once. Each must return true. */
static inline void scratch_run_at_once(int count, bool (*work)(int index))
{
    for (int i = 0; i < count; i++)
        if (fork() == 0)
            _exit(!work(i));
    for (int i = 0, status = -1; i < count; i++) {
        ck_assert_int_gt(wait(&status), 0);
        ck_assert_int_eq(status, 0);
    }
}
