/* buildguard-confine: what `buildguard --confine` hands over to. */
#include "confine/confine.h"
#include "base/message.h"
#include "base/number.h"

#include <string.h>

int main(int argc, char **argv)
{
    bool in_scope = argc > 1 && strcmp(argv[1], CONFINE_IN_SCOPE) == 0;
    char **arguments = argv + 1 + in_scope;
    uint64_t limit_bytes = argc > 2 + in_scope ? number_parse(arguments[0]) : UNKNOWN;
    if (limit_bytes == UNKNOWN) {
        message("this program is run by `buildguard --confine SIZE COMMAND`");
        return STATUS_OWN_FAILURE;
    }
    return confine_run(limit_bytes, arguments + 1, in_scope);
}
