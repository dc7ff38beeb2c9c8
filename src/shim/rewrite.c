#include "shim/rewrite.h"

#include "base/environment.h"
#include "config.h"
#include "plan/shim_names.h"
#include "shim/preload_list.h"
#include "shim/system.h"

/* Enough for most calls, and little enough for a thread with the smallest stack. */
#define MAX_STACK_BYTES 3072
#define MAX_ADDED_WORDS 8

/* Room for the new lists, and for the strings that differ from the caller's. */
struct draft {
    const struct guard *guard;
    const struct exec_call *call;
    const char *wrapper;
    bool adds_shim;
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

static void add_parcel(struct draft *draft, enum preload_change change)
{
    add_word(draft, draft->next_text);
    draft->next_text = guard_pack(draft->guard, change, draft->call->is_examined, draft->next_text);
}

static size_t measure_text(const struct draft *draft)
{
    size_t shim_bytes = draft->adds_shim ? string_length(draft->guard->shim) : 0;
    size_t bytes = guard_parcel_bytes(draft->guard) + sizeof PRELOAD_ENTRY + shim_bytes;
    for (char *const *entry = draft->call->environment; entry && *entry; entry++)
        if (string_after(*entry, draft->wrapper ? "LD_" : PRELOAD_ENTRY))
            bytes += sizeof SHIM_HELD_PREFIX + string_length(*entry) + shim_bytes;
    return bytes;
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
    size_t bytes = words * sizeof(char *) + measure_text(draft);
    bool fits_on_stack = bytes <= MAX_STACK_BYTES;
    char *stack[fits_on_stack ? bytes / sizeof(char *) + 1 : 1];
    if (!fits_on_stack) {
        remove_left_behind();
        left_behind.memory = system_map(bytes);
        left_behind.bytes = bytes;
        if (!left_behind.memory)
            return E2BIG;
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

static int start_program(struct draft *draft, char *const *environment)
{
    add_word(draft, NULL);
    return draft->call->start(draft->call, NULL, draft->call->argv, environment);
}

static int write_wrapper_call(struct draft *draft)
{
    const struct exec_call *call = draft->call;
    char **argv = draft->next_word;
    add_word(draft, PACKAGE);
    add_word(draft, SHIM_GATE);
    add_word(draft, call->path);
    for (char *const *word = call->argv; *word; word++)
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
    if (!environment_get(call->environment, VARIABLE_PLANNED) &&
        environment_get(draft->guard->variables, VARIABLE_PLANNED))
        add_parcel(draft, PRELOAD_KEPT);
    add_word(draft, NULL);
    return call->start(call, draft->wrapper, argv, environment);
}

static int write_with_parcel(struct draft *draft)
{
    char **environment = draft->next_word;
    enum preload_change change = draft->adds_shim ? PRELOAD_ADDED : PRELOAD_KEPT;
    for (char *const *entry = draft->call->environment; entry && *entry; entry++) {
        bool is_extended = draft->adds_shim && string_after(*entry, PRELOAD_ENTRY);
        add_word(draft, is_extended ? join(draft, *entry, ":", draft->guard->shim) : *entry);
        change = is_extended ? PRELOAD_EXTENDED : change;
    }
    if (change == PRELOAD_ADDED)
        add_word(draft, join(draft, PRELOAD_ENTRY, draft->guard->shim, ""));
    add_parcel(draft, change);
    return start_program(draft, environment);
}

static int write_without_shim(struct draft *draft)
{
    char **environment = draft->next_word;
    for (char *const *entry = draft->call->environment; *entry; entry++) {
        if (!string_after(*entry, PRELOAD_ENTRY)) {
            add_word(draft, *entry);
            continue;
        }
        char *copy = join(draft, *entry, "", ""), *list = copy + string_length(PRELOAD_ENTRY);
        preload_list_remove_shim(list, draft->guard->shim);
        if (*list)
            add_word(draft, copy);
    }
    return start_program(draft, environment);
}

int rewrite_exec_directly(const struct exec_call *call, const char *wrapper, char *const *argv,
                          char *const *environment)
{
    syscall(SYS_execve, wrapper ? wrapper : call->path, argv, environment);
    return errno;
}

int rewrite_to_wrapper(const struct guard *guard, const struct exec_call *call, const char *wrapper)
{
    return with_room(&(struct draft){.guard = guard, .call = call, .wrapper = wrapper},
                     write_wrapper_call);
}

int rewrite_with_parcel(const struct guard *guard, const struct exec_call *call, bool adds_shim)
{
    return with_room(&(struct draft){.guard = guard, .call = call, .adds_shim = adds_shim},
                     write_with_parcel);
}

int rewrite_without_shim(const struct guard *guard, const struct exec_call *call)
{
    return with_room(&(struct draft){.guard = guard, .call = call}, write_without_shim);
}
