#include "supervise/build_tool_watch.h"

#include "base/text.h"
#include "probe/process.h"

#include <unistd.h>

static const char BUILD_TOOLS[] = "make gmake ninja ninja-build samu cargo";
static const char GO_BETWEENS[] = "sh dash bash ash ccache distcc";
#define MAX_GO_BETWEENS 3

struct lineage lineage_find(void)
{
    struct lineage lineage = {.parent = getppid(), .heir = getpid()};
    struct process process = {.parent = lineage.parent};
    for (int depth = 0; depth <= MAX_GO_BETWEENS && process_read(process.parent, &process);
         depth++) {
        if (text_list_has(BUILD_TOOLS, " ", process.name))
            lineage.tool = process.pid;
        if (!text_list_has(GO_BETWEENS, " ", process.name))
            break;
        lineage.heir = process.pid;
    }
    return lineage;
}

bool lineage_is_broken(const struct lineage *lineage)
{
    if (!lineage->tool)
        return false;
    if (lineage->parent == lineage->tool)
        return getppid() != lineage->tool;
    struct process heir;
    return getppid() == lineage->parent && process_read(lineage->heir, &heir) &&
           heir.parent != lineage->tool;
}
