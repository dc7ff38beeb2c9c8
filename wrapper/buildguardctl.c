/* buildguardctl: everything that only looks, kept apart so that the wrapper stays small. */
#include "base/message.h"
#include "ctl/request.h"

int main(int argc, char **argv)
{
    struct request request;
    int status = request_parse(argc, argv, &request) ? request.run(&request) : STATUS_OWN_FAILURE;
    request_free(&request);
    return status ? status : finish_output();
}
