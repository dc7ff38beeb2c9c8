#include "config.h"

#include "ctl/commands.h"

#include <stdio.h>

static const char HELP[] =
    "Usage: buildguardctl [OPTION]... COMMAND [OPTION]...\n"
    "See the machine and the build, and size other work from the same limits.\n"
    "\n"
    "  info                      memory, swap, CPUs and GPUs\n"
    "  watch                     a live view of the machine and the compiles\n"
    "    [--interval SECONDS] [--count N]\n"
    "  progress                  a running build's jobs done and time left\n"
    "    [--build ID] [--interval SECONDS] [--count N]\n"
    "  report                    what happened in the latest build\n"
    "    [--list] [--build ID] [--all] [--markdown] [--html FILE] [--trace FILE]\n"
    "  estimate                  its time on other machines, and the smallest fast one\n"
    "    [--build ID] [--memory SIZE]... [--cpus N]...\n"
    "  compare OLD NEW           what grew between two builds or saved reports\n"
    "    [--fail-above N%] [--markdown]\n"
    "  threads                   the size for a thread pool\n"
    "    [--size N] [--per-cpu 2] [--max 32] [--env TOKENIZER_THREAD_POOL_SIZE]\n"
    "  batch                     the size for a training micro-batch\n"
    "    --seq-len N [--dtype-bytes 2] [--bytes-per-token B]\n"
    "  metrics                   the present figures as Prometheus text\n"
    "    [--output FILE] [--interval SECONDS]\n"
    "  capture DIR               copy the kernel's files, for --sysroot\n"
    "  history                   carry the history to another machine\n"
    "    --export FILE | --import FILE\n"
    "  clear                     remove the history and the journal\n"
    "\n"
    "      --json                print JSON (not for progress and the last three)\n"
    "      --sysroot DIR         read a capture, not this machine\n"
    "      --state-dir DIR       where history and journal are kept\n"
    "      --runtime-dir DIR, --memory SIZE, --reserve SIZE|N%, --cpus N\n"
    "                            as for buildguard\n"
    "      --quiet               print no notes on stderr\n"
    "  -h, --help, --version\n"
    "\n"
    "See buildguardctl(1).\n";

int command_help(const struct request *request)
{
    (void)request;
    fputs(HELP, stdout);
    return 0;
}

int command_version(const struct request *request)
{
    (void)request;
    puts("buildguardctl " PACKAGE_VERSION);
    return 0;
}
