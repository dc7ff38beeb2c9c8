#include "gate/supervisor.h"

void supervisor_run(const char *path, char **argv, enum program_kind kind,
                    const struct settings *settings)
{
    (void)path, (void)argv, (void)kind, (void)settings;
}
