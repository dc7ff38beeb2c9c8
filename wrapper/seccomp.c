/* buildguard-seccomp: what `buildguard --seccomp` hands over to, in the planned environment. */
#include "base/message.h"
#include "seccomp/intercept.h"

#include <stddef.h>

int main(int argc, char **argv)
{
    if (argc < 3) {
        message("this program is run by `buildguard --seccomp COMMAND`");
        return STATUS_OWN_FAILURE;
    }
    return intercept_run(*argv[1] ? argv[1] : NULL, argv + 2);
}
