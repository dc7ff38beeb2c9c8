#include "shim/rewrite.h"

#include "config.h"
#include "plan/shim_names.h"
#include "shim/preload_list.h"
#include "shim/system.h"

/* Enough for most calls, and little enough for a thread with the smallest stack. */
#define MAX_STACK_BYTES 3072
#define MAX_ADDED_WORDS 8

/* The kernel's limit on all words together is a quarter of the stack's, within these bounds. */
#define MAX_WORD_BYTES ((size_t)128 << 10)
#define MAX_CALL_BYTES ((size_t)6 << 20)
/* For the program's path, and the interpreter of a script. */
#define CALL_MARGIN_BYTES ((size_t)8 << 10)

/* Room for the new lists, and for the strings that differ from the caller's. */
struct draft {
    const struct guard *guard;
    const struct exec_call *call;
    const char *wrapper;
    const char *option;
    enum share share;
    char **next_word;
    char *next_text;
};

/* When a child of vfork execs, what it has mapped stays behind in its parent. It ran as one of the
 * parent's threads, so that thread's next call finds the mapping here and removes it. */
static __thread __attribute__((tls_model("initial-exec"))) struct {
    void *memory;
    size_t bytes;
} left_behind;

static size_t count_words(char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

static void add_word(struct draft *draft, const char *word)
{
    *draft->next_word++ = (char *)word;
}

static char *join(struct draft *draft, const char *first, const char *second, const char *third)
{
    char *text = draft->next_text;
    draft->next_text = string_append(string_append(string_append(text, first), second), third) + 1;
    return text;
}

static void add_parcel(struct draft *draft)
{
    const struct exec_call *call = draft->call;
    if (environment_get(call->environment, VARIABLE_CARRIED))
        return;
    add_word(draft, draft->next_text);
    draft->next_text =
        guard_pack(draft->guard, call->environment, call->is_examined, draft->next_text);
}

static size_t measure_text(const struct draft *draft)
{
    size_t shim_bytes = draft->share == SHARE_ALL ? string_length(draft->guard->shim) : 0;
    size_t bytes = guard_parcel_bytes(draft->guard) + sizeof PRELOAD_ENTRY + shim_bytes;
    for (char *const *entry = draft->call->environment; entry && *entry; entry++)
        if (string_after(*entry, draft->wrapper ? "LD_" : PRELOAD_ENTRY))
            bytes += sizeof SHIM_HELD_PREFIX + string_length(*entry) + shim_bytes;
    return bytes;
}

/* What the kernel counts for a list, or more than it takes if one word is too long. */
static size_t measure_words(char *const *words)
{
    size_t bytes = 0;
    for (; words && *words && bytes < MAX_CALL_BYTES; words++) {
        size_t word_bytes = string_length(*words) + 1;
        bytes += word_bytes > MAX_WORD_BYTES ? MAX_CALL_BYTES : word_bytes + sizeof *words;
    }
    return bytes;
}

/* A spawn that the kernel refuses has carried out its file actions, and cannot be tried again. */
static bool kernel_would_accept(const struct exec_call *call, size_t added_bytes)
{
    size_t bytes = measure_words(call->argv) + measure_words(call->environment) + added_bytes +
                   CALL_MARGIN_BYTES;
    uint64_t limits[2];
    return bytes < MAX_WORD_BYTES ||
           (bytes < MAX_CALL_BYTES && added_bytes < MAX_WORD_BYTES &&
            syscall(SYS_prlimit64, 0, RLIMIT_STACK, NULL, limits) == 0 && bytes < limits[0] / 4);
}

static void remove_left_behind(void)
{
    if (left_behind.memory)
        system_unmap(left_behind.memory, left_behind.bytes);
    left_behind.memory = NULL;
}

static int with_room(struct draft *draft, int (*write_and_start)(struct draft *))
{
    const struct exec_call *call = draft->call;
    size_t words = count_words(call->environment) + MAX_ADDED_WORDS +
                   (draft->wrapper ? count_words(call->argv) : 0);
    size_t text_bytes = measure_text(draft), bytes = words * sizeof(char *) + text_bytes;
    if (!kernel_would_accept(call, text_bytes))
        return NOT_STARTED;
    bool fits_on_stack = bytes <= MAX_STACK_BYTES;
    char *stack[fits_on_stack ? bytes / sizeof(char *) + 1 : 1];
    if (!fits_on_stack) {
        remove_left_behind();
        left_behind.memory = system_map(bytes);
        left_behind.bytes = bytes;
        if (!left_behind.memory)
            return NOT_STARTED;
    }
    draft->next_word = fits_on_stack ? stack : left_behind.memory;
    draft->next_text = (char *)(draft->next_word + words);
    int error = write_and_start(draft);
    if (!fits_on_stack)
        remove_left_behind();
    draft->next_word = NULL;
    draft->next_text = NULL;
    return error;
}

static int write_wrapper_call(struct draft *draft)
{
    const struct exec_call *call = draft->call;
    char **argv = draft->next_word;
    add_word(draft, PACKAGE);
    add_word(draft, draft->option);
    add_word(draft, call->path);
    for (char *const *word = call->argv; word && *word; word++)
        add_word(draft, *word);
    add_word(draft, NULL);

    char **environment = draft->next_word;
    for (char *const *entry = call->environment; entry && *entry; entry++) {
        if (string_after(*entry, "LD_"))
            add_word(draft, join(draft, SHIM_HELD_PREFIX, *entry, ""));
        else if (!string_after(*entry, VARIABLE_IN_JOB "="))
            add_word(draft, *entry);
    }
    /* The marker silences any shim in the wrapper, so that nothing can loop. */
    add_word(draft, VARIABLE_IN_JOB "=1");
    add_parcel(draft);
    add_word(draft, NULL);
    return call->start(call, draft->wrapper, argv, environment);
}

static void add_preloads(struct draft *draft, const char *entry)
{
    const char *shim = draft->guard->shim, *list = string_after(entry, PRELOAD_ENTRY);
    bool has_shim = preload_list_has_shim(list, shim);
    if (draft->share == SHARE_ALL && !has_shim) {
        add_word(draft, join(draft, entry, ":", shim));
    } else if (draft->share != SHARE_NOTHING || !has_shim) {
        add_word(draft, entry);
    } else if (!preload_list_is_only_shim(list, shim)) {
        char *copy = join(draft, entry, "", "");
        preload_list_remove_shim(copy + (list - entry), shim);
        add_word(draft, copy);
    }
}

static int write_environment(struct draft *draft)
{
    const struct exec_call *call = draft->call;
    char **environment = draft->next_word;
    bool has_preloads = false;
    for (char *const *entry = call->environment; entry && *entry; entry++) {
        if (string_after(*entry, PRELOAD_ENTRY)) {
            has_preloads = true;
            add_preloads(draft, *entry);
        } else if (draft->share != SHARE_NOTHING || !string_after(*entry, VARIABLE_CARRIED)) {
            add_word(draft, *entry);
        }
    }
    if (draft->share != SHARE_NOTHING)
        add_parcel(draft);
    /* The padding makes two entries in either case, which constructor.c can hide best. */
    if (draft->share == SHARE_ALL)
        add_word(draft, has_preloads ? VARIABLE_PADDING "="
                                     : join(draft, PRELOAD_ENTRY, draft->guard->shim, ""));
    add_word(draft, NULL);
    return call->start(call, NULL, call->argv, environment);
}

int rewrite_exec_directly(const struct exec_call *call, const char *wrapper, char *const *argv,
                          char *const *environment)
{
    syscall(SYS_execve, wrapper ? wrapper : call->path, argv, environment);
    return errno;
}

int rewrite_to_wrapper(const struct guard *guard, const struct exec_call *call, const char *wrapper,
                       const char *option)
{
    return with_room(&(struct draft){guard, call, wrapper, .option = option}, write_wrapper_call);
}

int rewrite_environment(const struct guard *guard, const struct exec_call *call, enum share share)
{
    return with_room(&(struct draft){guard, call, .share = share}, write_environment);
}
