/* From a command line to what the gate may do with it, and to the keys that history knows it by. */
#include "tools/job.h"
#include "base/cleanup.h"
#include "base/number.h"
#include "rng.h"
#include "scratch.h"
#include "tools/arguments.h"
#include "tools/identify.h"
#include "unit.h"

#include <string.h>
#include <sys/stat.h>

static void write_text(const char *path, const char *text)
{
    scratch_write(path, text, strlen(text));
}

static void enter_tree(void)
{
    scratch_enter();
    ck_assert_int_eq(mkdir("sub", 0700) | mkdir("moved", 0700) | mkfifo("fifo", 0600), 0);
    static const char *const FILES[] = {"a.c", "b.c",     "a.cu",   "a.h",   "a.rs", "a.o",
                                        "b.o", "sub/c.c", "libx.a", "a.ptx", "a.go"};
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        write_text(FILES[i], FILES[i]);
    write_text("moved/a.c", "a.c");
    write_text("sub/a.c", "another file of the same name");
    write_text("gcc", "one compiler");
    write_text("moved/gcc", "one compiler");
    write_text("sub/gcc", "one compiler, rebuilt");
    write_text("plain", "-c a.c\n-o 'x y.o'\n");
    write_text("nested", "-O2 @plain");
    write_text("windows", "\xef\xbb\xbf-c\r\na.c\r\n-o\r\nx.o\r\n");
    write_text("piped", "-x c -c -");
    write_text("loop", "@loop @loop");
    write_text("objects", "a.o b.o");
    write_text("threads", "--threads 4");
    write_text("empty", "");
    write_text("tube.c", "its object file is a FIFO");
    ck_assert_int_eq(mkfifo("tube.o", 0600), 0);
    scratch_write("utf16", "\xff\xfe-\0c\0", 6);
}

/* Words before the program that hold "=" are the environment, as in a shell. */
static struct job classify(const char *line)
{
    AUTO_WORDS struct words words = {0}, environment = {0};
    arguments_split(line, &words);
    char **argv = words.items;
    for (; strchr(*argv, '='); argv++)
        words_add(&environment, *argv);
    struct job job;
    job_classify(&job, &(struct compiler_call){argv[0], argv, environment.items,
                                               tool_named(argv[0], "zigcc")});
    return job;
}

static void assert_handling(const char *line, enum job_handling handling)
{
    struct job job = classify(line);
    ck_assert_msg(job.handling == handling, "%s: %s, because %s", line,
                  job_handling_name(job.handling), job.reason);
    job_free(&job);
}

static const char *const PASSED[] = {
    "gcc",
    "gcc -v",
    "gcc --version a.c",
    "gcc -dumpmachine",
    "gcc -print-file-name=libc.a",
    "gcc --print-file-name=libc.a a.c",
    "gcc -### -c a.c",
    "gcc -E a.c -o a.i",
    "gcc -c -MM a.c",
    "gcc -c missing.c",
    "nvcc --dryrun -c a.cu",
    "nvcc -run a.cu",
    "mold -run sh a.c",
    "rustc -vV",
    "rustc - --print=file-names",
    "ccache -s",
    "gcc -Wl,--version",
    "gcc -Wl,-v",
    "nvcc -clean -c a.cu",
    "rustdoc --test a.rs",
    "zig version",
    "zig build",
    "zig fmt a.c",
    "zig run a.c",
    "clang-tidy --list-checks",
    "go/pkg/tool/linux_amd64/compile -V=full",
    "gcc -x c -E -",
    "llc -version",
    "as --version -o x.o",
    "cc1 -E a.c -o a.i",
    "nasm -M a.c",
    "ghc --numeric-version",
    "ghc -e main a.c",
    "ghc --interactive a.c",
    "ldc2 -run a.c",
    "lean --server a.c",
    "crystal spec a.c",
};

START_TEST(what_compiles_nothing_passes_through)
{
    assert_handling(PASSED[_i], HANDLING_PASS);
}
END_TEST

static const char *const ADMITTED[] = {
    "ld -r a.o b.o -o ./a.o",
    "gcc -r -Wl,a.o b.o -o a.o",
    "gcc -r -Xlinker a.o b.o -o a.o",
    "ld -r -L. -lx b.o -o libx.a",
    "gcc -r -L. -l:a.o b.o -o a.o",
    "gcc -c -include a.h a.c -o a.h",
    "gcc -c tube.c",
    "ld.gold --incremental a.o -o x",
    "gcc -Wl,--incremental-update a.o -o x",
    "gcc -c a.c -fopt-info-vec=log",
    "gcc -c a.c -time=log",
    "gcc -c a.c -wrapper gdb,--args",
    "g++ -c a.c -fmodule-mapper=<>",
    "clang -c a.c -mllvm -info-output-file=log",
    "clang -c a.c -Xclang -fixit",
    "nvcc -c a.cu -time log",
    "DEPENDENCIES_OUTPUT=deps gcc -c a.c",
    "CC_PRINT_HEADERS_FILE=log clang -c a.c",
    "CC_LOG_DIAGNOSTICS_FILE=log clang -c a.c",
    "LD_DEBUG_OUTPUT=log ld a.o",
    "CCC_OVERRIDE_OPTIONS=+-MJlog clang -c a.c",
    "gcc -c a.c @missing",
    "gcc -c a.c @loop",
    "gcc @utf16",
    "rustdoc a.rs -o sub",
    "clang-tidy --fix a.c",
    "zigcc",
    "zigcc a.c",
    "zigcc objects -o empty",
    "zigcc - -o new",
    "llc -o x.o",
    "opt -O2",
    "llc a.c",
    "ldc2 -lib a.c",
    "ghc -c a.c -o a.o",
    "ghc-9.4.7 --make Some.Module",
    "ocamlopt.opt -c a.c",
    "crystal build a.c",
    "tinygo build ./sub",
    "zig build-exe a.c --listen=-",
    "gcc -c a.c -aux-info -",
    "gcc -x c -c /dev/fd/63",
    "gcc -x c -c /proc/self/fd/5",
    "gcc -x c -c fifo",
    "gcc -c a.c -include fifo",
    "gcc -c a.c -includefifo",
    "gcc -c a.c -imacros/dev/fd/63",
    "gcc -c a.c -fprofile-use=fifo",
    "gcc -S a.c -o -",
    "gcc -S a.c -o-",
    "gcc -S a.c -o fifo",
    "gcc -S a.c -o/dev/stdout",
    "gcc -S a.c --output=/dev/stderr",
    "gcc -S a.c -o /dev/zero",
    "gcc -c a.c -MD -MF -",
    "gcc -c a.c -MD -MF/dev/stdout",
    "gcc -c a.c -Wp,-MD,fifo",
    "gcc a.o -Wl,-Map,/dev/stdout",
    "gcc a.o -Xlinker -Map=fifo",
    "gcc a.o -T/dev/stdin",
    "gcc a.o -Wl,-T/dev/fd/63",
    "ld a.o -T /dev/stdin",
    "gcc -c a.c @fifo",
    "gcc a.o -Wl,@/dev/fd/63",
    "nvcc -c a.cu --options-file fifo",
};

START_TEST(what_a_second_run_could_change_is_only_admitted)
{
    assert_handling(ADMITTED[_i], HANDLING_ADMIT);
}
END_TEST

/* To add a tool, add its row to src/tools/table.def and a command here. */
static const struct {
    const char *line, *file, *output;
} RESTARTED[] = {
    {"gcc -c a.c -o x.o", "a.c", "x.o"},
    {"gcc -c a.c -ox.o", "a.c", "x.o"},
    {"gcc -c a.c --output=x.o", "a.c", "x.o"},
    {"gcc -c a.c -o first.o -o last.o", "a.c", "last.o"},
    {"gcc -c a.c -o /dev/null", "a.c", "/dev/null"},
    {"gcc -c a.c sub/c.c", "a.c", NULL},
    {"gcc -S -c a.c", "a.c", NULL},
    {"gcc -c a.h", "a.h", NULL},
    {"gcc -fsyntax-only a.c -o a.o", "a.c", NULL},
    {"gcc -include b.c -MD -MT a.o -MF a.h -frandom-seed=a.o -c a.c -o a.o", "a.c", "a.o"},
    {"gcc -shared b.o -Wl,-soname,a.o -Xlinker -soname -Xlinker a.o -o a.o", "a.o", "a.o"},
    {"gcc -DSTREAM=- -Xlinker -E a.o -o x", "x", "x"},
    {"gcc a.c b.o", "a.c", NULL},
    {"gcc -c a.c -fopt-info-vec", "a.c", NULL},
    {"CC_PRINT_HEADERS_FILE= MY_LOG_FILE=log gcc -c a.c", "a.c", NULL},
    {"gcc -flto=jobserver a.o -o x", "x", "x"},
    {"gcc -Wl,a.o -o x", "x", "x"},
    {"gcc -Wl,--whole-archive,libx.a -o x", "x", "x"},
    {"gcc -Xlinker a.o -o x", "x", "x"},
    {"gcc -L. -lx -o x", "x", "x"},
    {"gcc -l x -o x", "x", "x"},
    {"ld -T objects -o x", "x", "x"},
    {"ld -E -M -x a.o -o x", "x", "x"},
    {"clang -c a.c -objcmt-migrate-all", "a.c", NULL},
    {"clang -c -emit-llvm a.c", "a.c", NULL},
    {"ccache gcc -c a.c -o a.o", "a.c", "a.o"},
    {"zigcc a.c -o x", "a.c", "x"},
    {"zigcc -c a.c -o a.o", "a.c", "a.o"},
    {"arm-none-eabi-zigcc-2 objects -o new", "new", "new"},
    {"gcc @plain", "a.c", "x y.o"},
    {"gcc @nested @empty", "a.c", "x y.o"},
    {"gcc @windows", "a.c", "x.o"},
    {"gcc -Wl,@objects -o x", "x", "x"},
    {"nvcc -c a.cu --output-file x.o", "a.cu", "x.o"},
    {"nvcc -optf=empty,plain", "a.c", "x y.o"},
    {"nvcc -ptx a.cu", "a.cu", NULL},
    {"NVCC_APPEND_FLAGS='-o x.o' nvcc -dc a.cu", "a.cu", "x.o"},
    {"NVCC_APPEND_FLAGS='-o x.o' ptxas -arch=sm_90 -opt-level 3 a.ptx", "a.ptx", NULL},
    {"nvlink -arch=sm_90 a.o b.o -o x.cubin", "x.cubin", "x.cubin"},
    {"nvc++ -stdpar -c a.c -o x.o", "a.c", "x.o"},
    {"nvfortran -Mfree -c a.c -o x.o", "a.c", "x.o"},
    {"icc -c a.c -o x.o", "a.c", "x.o"},
    {"ifx -c a.c -o x.o", "a.c", "x.o"},
    {"ifort -openmp -c a.c", "a.c", NULL},
    {"flang-new-18 -c a.c -o x.o", "a.c", "x.o"},
    {"swiftc -c a.c -output-file-map objects", "a.c", NULL},
    {"zig cc -c a.c -o x.o", "a.c", "x.o"},
    {"zig build-exe a.c", "a.c", NULL},
    {"clang-tidy-14 -p sub a.c -- -c -o a.o", "a.c", NULL},
    {"rustc a.rs -o a", "a.rs", "a"},
    {"clippy-driver gcc --crate-name a a.rs --emit=dep-info,metadata", "a.rs", NULL},
    {"go/pkg/tool/linux_amd64/compile -o x.a -p main -c=2 -pack a.go", "a.go", "x.a"},
    {"go/pkg/tool/linux_amd64/link -o x -importcfg objects libx.a", "x", "x"},
    {".gcc-wrapped -c a.c -o x.o", "a.c", "x.o"},
    {".mips-linux-g++.bin -c a.c -o x.o", "a.c", "x.o"},
    {"clang-17.real -c a.c -o x.o", "a.c", "x.o"},
    {"gcc -x c -c - -o x.o", "x.o", "x.o"},
    {"gcc -x c -c /dev/stdin", "gcc", NULL},
    {"gcc @piped", "gcc", NULL},
    {"xg++ -Bsub/ -c a.c -o x.o", "a.c", "x.o"},
    {"x86_64-linux-gnu-gdc-12 -c a.c -o x.o", "a.c", "x.o"},
    {"amdclang++ -x hip -c a.c -o x.o", "a.c", "x.o"},
    {"cc1plus -quiet a.c -dumpbase a.c -o x.s", "a.c", "x.s"},
    {"arm-none-eabi-as a.c -o x.o", "a.c", "x.o"},
    {"opt-19 -O2 a.c -o=x.bc", "a.c", "x.bc"},
    {"ldc2 -c a.c -of=x.o", "a.c", NULL},
    {"wasm-ld a.o -o x", "x", "x"},
};

START_TEST(the_rest_is_restarted_and_only_a_named_output_may_be_removed)
{
    assert_handling(RESTARTED[_i].line, HANDLING_RESTART);
    struct job job = classify(RESTARTED[_i].line);
    ck_assert_str_eq(job.file, RESTARTED[_i].file);
    ck_assert_pstr_eq(job.output, RESTARTED[_i].output);
    job_free(&job);
}
END_TEST

static const char *const NOT_TOOLS[] = {
    "compile",      "/usr/bin/link", "gcc-ar",  "ld-2.31.so", "ldd",   ".gcc",      "xzigcc",
    "clang-format", "run-as",        "png-opt", "asm",        "ld.so", "gcc.binary"};

START_TEST(similar_names_are_not_tools)
{
    ck_assert_ptr_null(tool_named(NOT_TOOLS[_i], "zigcc"));
}
END_TEST

static const struct {
    const char *line;
    size_t loader_words;
} LOADED[] = {
    {"lib/ld-linux-x86-64.so.2 ./gcc -c a.c", 1},
    {"ld-2.31.so --inhibit-cache --library-path lib --argv0 cc ./gcc", 6},
    {"ld-musl-aarch64.so.1 -- ./gcc", 2},
    {"ld.so --list ./gcc", 0},
    {"ld.so --library-path ./gcc", 0},
    {"ld.so --preload", 0},
    {"ld ./gcc", 0},
};

START_TEST(the_program_behind_a_loader_is_found)
{
    AUTO_WORDS struct words words = {0};
    arguments_split(LOADED[_i].line, &words);
    ck_assert_uint_eq(program_count_loader_words(words.items[0], words.items),
                      LOADED[_i].loader_words);
}
END_TEST

static char *join(const struct words *words)
{
    return text_shell_line(words->count ? words->items : (char *[]){NULL});
}

static const struct {
    const char *line, *watched;
} WATCHED[] = {
    {"gcc -c a.c -fsome-new-log=log -o a.o", "a.c log"},
    {"gcc -c a.c --some-new-log log", "a.c log"},
    {"rustc a.rs --emit dep-info=a.d,link=a --emit=asm=a.s,obj=x.o --new-log log", "a.rs log"},
    {"clang -c a.c -Xclang -new-log -Xclang log", "a.c log"},
    {"gcc a.o -Wl,--new-log,log,-Map,map -Xlinker -Map -Xlinker map -o x", "a.o log"},
    {"gcc -c a.c -DLOG=log -MD -MF a.d -Wp,-MD,a.d -Isub -isystem sub", "a.c"},
};

START_TEST(a_file_that_an_unknown_option_may_name_is_watched)
{
    struct job job = classify(WATCHED[_i].line);
    AUTO_FREE char *watched = join(&job.watched_files);
    ck_assert_str_eq(watched, WATCHED[_i].watched);
    job_free(&job);
}
END_TEST

static const struct {
    const char *line;
    bool takes_tokens;
    size_t leaner_count;
    const char *last_arguments;
} WORKERS[] = {
    {"nvcc -c a.cu", false, 0, NULL},
    {"nvcc -c a.cu --threads 4", false, 1, ""},
    {"nvcc -c a.cu --threads=0 --jobserver", true, 1, ""},
    {"nvcc -c a.cu -t2", false, 1, ""},
    {"nvcc -c a.cu -t 4 --threads=1", false, 0, NULL},
    {"nvcc -c a.cu --options-file threads", false, 1, ""},
    {"NVCC_PREPEND_FLAGS=-t4 nvcc -c a.cu", false, 1, ""},
    {"NVCC_APPEND_FLAGS=--threads=1 nvcc -c a.cu -t4", false, 0, NULL},
    {"nvcc a.o -Xlinker --threads=8 -Xcompiler -flto=8", true, 1, ""},
    {"gcc -flto=auto -c a.c", false, 0, NULL},
    {"gcc a.o", true, 1, ""},
    {"gcc -flto=auto a.o", true, 1, ""},
    {"gcc -flto=8 a.o", true, 2, "-flto=1"},
    {"clang -flto a.o", false, 1, ""},
    {"clang -c a.c --offload-jobs=jobserver", true, 0, NULL},
    {"clang -flto=thin -flto-jobs=8 a.o", false, 1, "-flto-jobs=1"},
    {"clang a.o -Wl,--thinlto-jobs=8,--threads=8", false, 1,
     "-Wl,--threads=1 -Wl,--thinlto-jobs=1"},
    {"ld.gold --threads --thread-count 8 a.o", true, 1, "--thread-count=1"},
    {"rustc a.rs", true, 1, ""},
    {"zigcc -flto=8 a.c -o x", true, 0, NULL},
};

START_TEST(a_job_with_workers_has_leaner_retries)
{
    struct job job = classify(WORKERS[_i].line);
    ck_assert_int_eq(job.may_take_tokens, WORKERS[_i].takes_tokens);
    ck_assert_uint_eq(job.leaner_count, WORKERS[_i].leaner_count);
    AUTO_FREE char *last =
        job.leaner_count ? join(&job.leaner[job.leaner_count - 1].arguments) : NULL;
    ck_assert_pstr_eq(last, WORKERS[_i].last_arguments);
    job_free(&job);
}
END_TEST

START_TEST(response_files_are_split_as_gcc_splits_them)
{
    static const char *const EXPECTED[] = {"a b", "c d", "e f", "", "-DS=\"it's\"", "open "};
    AUTO_WORDS struct words words = {0};
    arguments_split(" 'a b'\t\"c d\"\r\ne\\ f '' -DS=\\\"it\\'s\\\" 'open ", &words);
    ck_assert_uint_eq(words.count, COUNT_OF(EXPECTED));
    for (size_t i = 0; i < words.count; i++)
        ck_assert_str_eq(words.items[i], EXPECTED[i]);
}
END_TEST

START_TEST(response_files_are_read_up_to_their_limit_together)
{
    AUTO_FREE char *text = must(malloc(RESPONSE_MAX_BYTES));
    memset(text, ' ', RESPONSE_MAX_BYTES);
    scratch_write("half", text, RESPONSE_MAX_BYTES / 2);
    assert_handling("gcc -c a.c @half @half", HANDLING_RESTART);
    assert_handling("gcc -c a.c @half @half @threads", HANDLING_ADMIT);
}
END_TEST

START_TEST(no_command_line_makes_an_input_an_output_to_remove)
{
    static const char *const WORDS[] = {
        "-o", "-o=", "-",  "--",  "-c",      "-S",        "a.c", "a.o",   "@",      "-Wl,",
        "''", "-t",  "-x", "-MF", "@nested", "--output=", "a.h", "-optf", "-ccbin", "-Xlinker"};
    static const char *const PROGRAMS[] = {"gcc", "nvcc", "ld", "ccache gcc"};
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < 500; round++) {
        char line[256], *end = stpcpy(line, PROGRAMS[rng_below(&rng, COUNT_OF(PROGRAMS))]);
        for (uint64_t left = rng_below(&rng, 7); left > 0; left--)
            end = stpcpy(stpcpy(end, " "), WORDS[rng_below(&rng, COUNT_OF(WORDS))]);
        struct job job = classify(line);
        if (job.handling == HANDLING_RESTART && job.output)
            ck_assert_msg(strcmp(job.output, "a.c") != 0 || strstr(line, "-o a.c"), "%s", line);
        job_free(&job);
    }
}
END_TEST

/* How many of the keys two jobs share, from the most general. */
enum likeness {
    UNRELATED,
    SAME_COMPILER,
    SAME_FAMILY,
    SAME_NAME,
    SAME_JOB
};

static const struct {
    const char *first, *second;
    enum likeness likeness;
} PAIRS[] = {
    {"gcc -c a.c -o a.o", "moved/gcc -c moved/a.c -o moved/other.o", SAME_JOB},
    {"gcc -c a.c -I/tmp/pip-build-env-x1/include -isystem /tmp/x1 -DROOT=/tmp/x1 -MF x1.d -MT x1",
     "gcc -c a.c -I/tmp/pip-build-env-y2/include -isystem /tmp/y2 -DROOT=/tmp/y2 -MF y2.d -MT y2",
     SAME_JOB},
    {"gcc -c a.c -ffile-prefix-map=/x1=. -I x1 -Ix1",
     "gcc -c a.c -ffile-prefix-map=/y2=. -I y2 -Iy2", SAME_JOB},
    {"gcc -O2 -c a.c -o x.o", "gcc @nested", SAME_JOB},
    {"nvcc -c a.cu -ccbin /x1/g++", "nvcc -c a.cu -ccbin /y2/g++", SAME_JOB},
    {"gcc -c a.c -DGIT_SHA=abc -D BuildId=1 -DAPP_BUILD_NUMBER=9 -Wp,-DCOMMIT=x/y",
     "gcc -c a.c -DGIT_SHA=123 -D BuildId=2 -DAPP_BUILD_NUMBER=10 -Wp,-DCOMMIT=z", SAME_JOB},
    {"gcc -c a.c -DA=1a2b3c4 -DB='\"r17 dirty\"' -DC=1767225601 -DD=v1.2.3-4-g5a -DE=2026-01-31",
     "gcc -c a.c -DA=ffe0912 -DB='\"r18\"' -DC=1767225999 -DD=1.2.4 -DE=12:00:01", SAME_JOB},
    {"gcc -c a.c -DUSE_SHA=0", "gcc -c a.c -DUSE_SHA=1", SAME_COMPILER},
    {"gcc -c a.c -DSHAPE=1 -DSIZE=16777216", "gcc -c a.c -DSHAPE=1 -DSIZE=33554432", SAME_COMPILER},
    {"gcc -c a.c -DSHAPE=1", "gcc -c a.c -DSHAPE=2", SAME_COMPILER},
    {"gcc -c a.c -DBODY='\"k64.h\"'", "gcc -c a.c -DBODY='\"k256.h\"'", SAME_COMPILER},
    {"gcc -c a.c", "gcc -c sub/a.c", SAME_NAME},
    {"gcc -c a.c", "gcc -c b.c", SAME_FAMILY},
    {"gcc -x c -c - -o a.o", "gcc -x c -c - -o b.o", SAME_FAMILY},
    {"gcc -c a.c -O0", "gcc -c a.c -O2", SAME_COMPILER},
    {"gcc -c a.c -D HEAD=64", "gcc -c a.c -D HEAD=256", SAME_COMPILER},
    {"nvcc -c a.cu -gencode arch=compute_80,code=sm_80",
     "nvcc -c a.cu -gencode arch=compute_90,code=sm_90", SAME_COMPILER},
    {"nvcc -c a.cu -arch=sm_80", "NVCC_APPEND_FLAGS=-arch=sm_90 nvcc -c a.cu -arch=sm_80",
     SAME_COMPILER},
    {"nvcc -c a.cu -ccbin /x1/g++", "nvcc -c a.cu -ccbin /x1/clang++", SAME_COMPILER},
    {"gcc -c a.c", "sub/gcc -c a.c", UNRELATED},
    {"gcc -c a.c", "clang -c a.c", UNRELATED},
};

START_TEST(keys_ignore_places_and_nothing_else)
{
    struct job first = classify(PAIRS[_i].first), second = classify(PAIRS[_i].second);
    enum likeness likeness = PAIRS[_i].likeness;
    ck_assert_int_eq(first.keys.compiler == second.keys.compiler, likeness >= SAME_COMPILER);
    ck_assert_int_eq(first.keys.family == second.keys.family, likeness >= SAME_FAMILY);
    ck_assert_int_eq(first.keys.named == second.keys.named, likeness >= SAME_NAME);
    ck_assert_int_eq(first.keys.exact == second.keys.exact, likeness >= SAME_JOB);
    job_free(&first);
    job_free(&second);
}
END_TEST

static const struct {
    const char *line;
    struct job_hints hints;
} hinted[] = {
    {"gcc -c a.c", {WEIGHT_LIGHT, 3, 1, STAGE_NONE, 0}},
    {"g++ -c a.c", {WEIGHT_USUAL, 3, 1, STAGE_NONE, 0}},
    {"gcc -x c++ -c sub/c.c", {WEIGHT_USUAL, 7, 1, STAGE_NONE, 0}},
    {"gcc a.o b.o -o x", {WEIGHT_USUAL, 0, 1, STAGE_NONE, 0}},
    {"clang++ -c a.cu", {WEIGHT_HEAVY, 4, 1, STAGE_NONE, 0}},
    {"clang++ -xhip -c a.c", {WEIGHT_HEAVY, 3, 1, STAGE_NONE, 0}},
    {"nvcc -c a.c", {WEIGHT_USUAL, 3, 1, STAGE_NONE, 0}},
    {"nvcc -c a.cu -arch=compute_80 -code=sm_80,sm_86,sm_89", {WEIGHT_HEAVY, 4, 1, STAGE_NONE, 0}},
    {"nvcc -c a.cu -arch=compute_80 -code=sm_80,sm_86,sm_89 -t2",
     {WEIGHT_HEAVY, 4, 2, STAGE_NONE, 0}},
    {"nvcc -c a.cu -arch=compute_80 -code=sm_80,sm_86,sm_89 --threads 0",
     {WEIGHT_HEAVY, 4, 3, STAGE_NONE, 0}},
};

START_TEST(a_command_hints_at_its_memory)
{
    struct job job = classify(hinted[_i].line);
    ck_assert_int_eq(job.hints.weight, hinted[_i].hints.weight);
    ck_assert_uint_eq(job.hints.source_bytes, hinted[_i].hints.source_bytes);
    ck_assert_uint_eq(job.hints.parallel_count, hinted[_i].hints.parallel_count);
    job_free(&job);
}
END_TEST

static const struct {
    const char *line;
    bool leaves_temporaries;
} STAGED[] = {
    {"clang -c a.c", false},
    {"gcc a.c", false},
    {"clang a.c", true},
    {"clang -rewrite-objc -c a.c", true},
    {"clang -Xopenmp-target=nvptx64 -O2 -c a.c", true},
    {"gcc -flto a.o", true},
};

START_TEST(a_driver_that_would_leave_temporary_files_is_known)
{
    struct job job = classify(STAGED[_i].line);
    ck_assert_msg(job.leaves_temporaries == STAGED[_i].leaves_temporaries, "%s", STAGED[_i].line);
    job_free(&job);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("job");
    TCase *tests = unit_add_case(suite, "job");
    tcase_add_unchecked_fixture(tests, enter_tree, scratch_leave);
    tcase_add_loop_test(tests, what_compiles_nothing_passes_through, 0, COUNT_OF(PASSED));
    tcase_add_loop_test(tests, what_a_second_run_could_change_is_only_admitted, 0,
                        COUNT_OF(ADMITTED));
    tcase_add_loop_test(tests, the_rest_is_restarted_and_only_a_named_output_may_be_removed, 0,
                        COUNT_OF(RESTARTED));
    tcase_add_loop_test(tests, similar_names_are_not_tools, 0, COUNT_OF(NOT_TOOLS));
    tcase_add_loop_test(tests, the_program_behind_a_loader_is_found, 0, COUNT_OF(LOADED));
    tcase_add_loop_test(tests, a_file_that_an_unknown_option_may_name_is_watched, 0,
                        COUNT_OF(WATCHED));
    tcase_add_loop_test(tests, a_job_with_workers_has_leaner_retries, 0, COUNT_OF(WORKERS));
    tcase_add_test(tests, response_files_are_split_as_gcc_splits_them);
    tcase_add_test(tests, response_files_are_read_up_to_their_limit_together);
    tcase_add_loop_test(tests, no_command_line_makes_an_input_an_output_to_remove, 0, 4);
    tcase_add_loop_test(tests, keys_ignore_places_and_nothing_else, 0, COUNT_OF(PAIRS));
    tcase_add_loop_test(tests, a_command_hints_at_its_memory, 0, COUNT_OF(hinted));
    tcase_add_loop_test(tests, a_driver_that_would_leave_temporary_files_is_known, 0,
                        COUNT_OF(STAGED));
    return suite;
}
