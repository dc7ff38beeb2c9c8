#include "supervise/tokens.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* Nothing shows that a job wants a token, so it is offered one now and then. A token that it has
 * not taken in this time goes back, since another job may be waiting for it. */
#define OFFER_MS 4
#define PAUSE_MS 40

/* Opening it anew gives a description of our own, so that O_NONBLOCK affects nobody else. */
static int reopen(int fd, int flags)
{
    AUTO_FREE char *link = text_format("/proc/self/fd/%d", fd);
    return file_above_stdio(open(link, flags | O_NONBLOCK | O_CLOEXEC));
}

static void open_real(struct tokens *tokens)
{
    const struct jobserver *real = tokens->real;
    if (real->fifo) {
        tokens->real_read_fd = file_above_stdio(open(real->fifo, O_RDWR | O_NONBLOCK | O_CLOEXEC));
        tokens->real_write_fd = tokens->real_read_fd;
        /* The job could not have opened it either, and will deal with that in its own way. */
        if (tokens->real_read_fd < 0)
            tokens->real = NULL;
    } else if (real->read_fd >= 0) {
        /* Another user's pipe cannot be opened anew. The job then does without further workers. */
        tokens->real_read_fd = reopen(real->read_fd, O_RDONLY);
        tokens->real_write_fd = real->write_fd;
        fcntl(tokens->job_read_fd, F_SETFL, fcntl(real->read_fd, F_GETFL) & O_NONBLOCK);
    }
}

int tokens_open(struct tokens *tokens, const struct jobserver *real)
{
    *tokens = (struct tokens){.real = real, .real_read_fd = -1};
    if (!real)
        return 0;
    int error = file_open_pipe(&tokens->job_read_fd, &tokens->job_write_fd);
    if (error)
        return error;
    tokens->own_read_fd = reopen(tokens->job_read_fd, O_RDONLY);
    if (tokens->own_read_fd < 0)
        return -errno;
    open_real(tokens);
    return 0;
}

void tokens_edit_environment(const struct tokens *tokens, struct words *environment)
{
    const struct jobserver *real = tokens->real;
    if (!real || real->read_fd >= 0)
        return;
    if (!real->fifo) {
        words_set_variable(environment, text_format("CARGO_MAKEFLAGS=-j --jobserver-auth=%d,%d",
                                                    tokens->job_read_fd, tokens->job_write_fd));
        return;
    }
    for (size_t i = 0; i < environment->count; i++) {
        char *entry = environment->items[i];
        const char *path = jobserver_may_be_named_by(entry) ? strstr(entry, real->fifo) : NULL;
        if (!path)
            continue;
        environment->items[i] =
            text_format("%.*s/proc/%d/fd/%d%s", (int)(path - entry), entry, getpid(),
                        tokens->job_read_fd, path + strlen(real->fifo));
        free(entry);
    }
}

void tokens_redirect(const struct tokens *tokens)
{
    const struct jobserver *real = tokens->real;
    if (!real || real->fifo)
        return;
    if (real->read_fd >= 0) {
        dup2(tokens->job_read_fd, real->read_fd);
        dup2(tokens->job_write_fd, real->write_fd);
    } else {
        fcntl(tokens->job_read_fd, F_SETFD, 0);
        fcntl(tokens->job_write_fd, F_SETFD, 0);
    }
}

static void give_back(struct tokens *tokens, size_t count)
{
    tokens->lent_count -= count;
    file_write_all(tokens->real_write_fd, tokens->lent + tokens->lent_count, count);
}

uint64_t tokens_lend(struct tokens *tokens, bool may_lend, uint64_t now_ms)
{
    if (tokens->real_read_fd < 0)
        return UNKNOWN;
    if (now_ms < tokens->next_look_ms)
        return tokens->next_look_ms;
    char unused[TOKENS_MAX_LENT], *next = tokens->lent + tokens->lent_count;
    ssize_t unused_count = read(tokens->own_read_fd, unused, tokens->lent_count);
    tokens->next_look_ms = now_ms + PAUSE_MS;
    if (unused_count > 0) {
        give_back(tokens, (size_t)unused_count);
    } else if (may_lend && tokens->lent_count < TOKENS_MAX_LENT &&
               read(tokens->real_read_fd, next, 1) == 1) {
        tokens->lent_count++;
        (void)!write(tokens->job_write_fd, next, 1);
        tokens->next_look_ms = now_ms + OFFER_MS;
    }
    return tokens->next_look_ms;
}

void tokens_return_all(struct tokens *tokens)
{
    give_back(tokens, tokens->lent_count);
}
