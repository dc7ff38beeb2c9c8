#include "shim/preload_list.h"

#include "plan/shim_names.h"
#include "shim/system.h"

#include <limits.h>

static size_t item_length(const char *item)
{
    size_t length = 0;
    while (item[length] && item[length] != ':' && item[length] != ' ')
        length++;
    return length;
}

static const char *next_item(const char *item)
{
    item += item_length(item);
    return item + (*item != '\0');
}

static bool item_ends_with(const char *item, const char *suffix)
{
    size_t length = item_length(item), suffix_length = string_length(suffix);
    return length >= suffix_length && string_after(item + length - suffix_length, suffix);
}

static bool is_shim(const char *item, const char *shim)
{
    return item_ends_with(item, SHIM_LINK) || item_ends_with(item, SHIM_FILE) ||
           (shim && item_ends_with(item, shim));
}

static const char *find_shim(const char *list, const char *shim)
{
    for (const char *item = list; item && *item; item = next_item(item))
        if (is_shim(item, shim))
            return item;
    return NULL;
}

bool preload_list_has_shim(const char *list, const char *shim)
{
    return find_shim(list, shim) != NULL;
}

bool preload_list_has_others(const char *list, const char *shim)
{
    for (const char *item = list; item && *item; item = next_item(item))
        if (item_length(item) && !is_shim(item, shim))
            return true;
    return false;
}

bool preload_list_is_only_shim(const char *list, const char *shim)
{
    return !list[item_length(list)] && is_shim(list, shim);
}

const char *preload_list_last(const char *list)
{
    while (*next_item(list))
        list = next_item(list);
    return list;
}

bool preload_list_has_lost_shim(const char *list, const char *shim)
{
    const char *item = find_shim(list, shim);
    size_t length = item ? item_length(item) : 0;
    if (!item || length >= PATH_MAX)
        return false;
    char path[length + 1];
    *string_append_bytes(path, item, length) = '\0';
    /* Only the loader can find a bare name, or expand $LIB. */
    bool is_plain_path = string_basename(path) != path && !string_find(path, "$");
    if (!is_plain_path)
        return false;
    /* The first test is as the new program's user, and only the second sees Landlock's rules. */
    long fd = system_may(path, R_OK) ? system_open(path) : -1;
    if (fd >= 0)
        syscall(SYS_close, fd);
    return fd < 0;
}

void preload_list_remove_shim(char *list, const char *shim)
{
    for (const char *item; (item = find_shim(list, shim));) {
        bool is_last = !item[item_length(item)];
        string_append(list + (item - list) - (is_last && item != list), next_item(item));
    }
}
