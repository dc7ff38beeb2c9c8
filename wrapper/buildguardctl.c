/* buildguardctl: everything that only looks, kept apart so that the wrapper stays small. */
#include "base/message.h"
#include "ctl/request.h"
#include "run/handover.h"

int main(int argc, char **argv)
{
    /* Inside a build, it reads the files that the build's jobs write. */
    static struct handover handover;
    handover_receive(&handover, false);
    handover_adopt_surroundings(&handover);
    int status = request_run(argc, argv);
    return status ? status : finish_output();
}
