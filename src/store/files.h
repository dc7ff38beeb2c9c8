/* Every file that buildguard keeps in the state directory. */
#pragma once

#define JOURNAL_FILE "journal.jsonl"
#define JOURNAL_OLDER_FILE "journal.1.jsonl"
#define HISTORY_JOBS_FILE "history-jobs.v1"
#define HISTORY_FAMILIES_FILE "history-families.v1"
