/* Every file that buildguard keeps in the state directory. */
#pragma once

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"

#define JOURNAL_FILE "journal.jsonl"
#define JOURNAL_OLDER_FILE "journal.1.jsonl"
#define BUILDS_FILE "builds.jsonl"
#define BUILDS_OLDER_FILE "builds.1.jsonl"
#define HISTORY_JOBS_FILE "history-jobs.v1"
#define HISTORY_FAMILIES_FILE "history-families.v1"

/* As log_failure, for one of these files. */
static inline int store_log_failure(const char *action, const char *state_dir, const char *file,
                                    int error)
{
    AUTO_FREE char *path = text_format("%s/%s", state_dir, file);
    return log_failure(action, path, error);
}
