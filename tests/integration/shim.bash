# What the tests of the shim's exec and spawn functions share: `load helpers`, `load gate`, and then
# `load shim`.

# shellcheck disable=SC2034
FUNCTIONS=(execve execv execvp execvpe execl execlp execle fexecve execveat posix_spawn posix_spawnp
  system popen)

setup() {
  gate_setup
  need shim
}

# build_starter [COMPILER [FLAG]...]: tests/fixtures/starter.c, as ./starter.
build_starter() {
  "${@:-cc}" -w -pthread -o starter "$SOURCE_DIR/tests/fixtures/starter.c"
}

# build_program PATH BODY [FLAG]...: from the body of its main.
build_program() {
  printf '#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>
    int main(int argc, char **argv, char **envp) { %s; }\n' "$2" | cc -w -x c - -o "$1" "${@:3}"
}

# A body for a program that prints its environment.
# shellcheck disable=SC2034
PRINT_ENVIRONMENT='while (*envp) puts(*envp++)'

# A static parent, which the shim cannot enter: ./static-run COMMAND...
build_static_run() {
  build_program static-run 'execvp(argv[1], argv + 1); return 127' -static
}

jobs_started() {
  journal 'map(select(.event == "end")) | length'
}
