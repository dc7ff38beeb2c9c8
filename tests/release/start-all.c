/* start-all SOURCE...: compiles them all at once, as `make -j` would. Debian's make does not run on
 * every C library that a release is checked on. */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int failed = 0;
    for (int i = 1; i < argc; i++) {
        char output[256];
        snprintf(output, sizeof output, "%s.o", argv[i]);
        char *command[] = {"gcc", "-c", argv[i], "-o", output, NULL};
        pid_t pid;
        failed |= posix_spawnp(&pid, "gcc", NULL, NULL, command, environ) != 0;
    }
    for (int status; wait(&status) > 0;)
        failed |= status != 0;
    return failed;
}
