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
    struct request request;
    int status = request_parse(argc, argv, &request) ? request.run(&request) : STATUS_OWN_FAILURE;
    request_free(&request);
    return status ? status : finish_output();
}
