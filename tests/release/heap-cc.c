/* heap-cc -c SOURCE -o OUTPUT: a stand-in compiler that needs 200 MiB from malloc, and checks that
 * what it stored there has not changed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLOCKS 3200
#define BLOCK_BYTES 65536

int main(int argc, char **argv)
{
    static unsigned char *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = malloc(BLOCK_BYTES);
        if (!blocks[i])
            return 1;
        memset(blocks[i], i, BLOCK_BYTES);
        usleep(1000);
    }
    for (int i = 0; i < BLOCKS; i++)
        if (blocks[i][i] != (unsigned char)i)
            return 1;
    FILE *output = fopen(argv[argc - 1], "w");
    return !output || fputs("intact\n", output) < 0 || fclose(output) != 0;
}
