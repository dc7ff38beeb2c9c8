/* The subcommands. Each returns the exit status, and leaves the flushing of stdout to main. */
#pragma once

#include "ctl/request.h"

int command_info(const struct request *request);
int command_watch(const struct request *request);
int command_report(const struct request *request);
int command_estimate(const struct request *request);
int command_compare(const struct request *request);
int command_progress(const struct request *request);
int command_threads(const struct request *request);
int command_batch(const struct request *request);
int command_metrics(const struct request *request);
int command_capture(const struct request *request);
int command_history(const struct request *request);
int command_clear(const struct request *request);
int command_help(const struct request *request);
int command_version(const struct request *request);
