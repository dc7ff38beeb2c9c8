/* nvcc's --threads, and the names and keys of its stages. */
#include "tools/nvcc.h"
#include "base/cleanup.h"
#include "base/environment.h"
#include "base/number.h"
#include "scratch.h"
#include "tools/arguments.h"
#include "tools/identify.h"
#include "unit.h"

#include <string.h>
#include <sys/stat.h>

#define TWO "-gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=[sm_90,compute_90] "
#define SIX "-arch compute_80 --gpu-code=sm_80,sm_86,sm_87,sm_88,sm_89,sm_90 "
#define TEMP(pid, name) "t" pid "/tmpxft_0000" pid "_00000000-7_" name

static void enter_tree(void)
{
    static const char *const FILES[][2] = {
        {"nvcc", "a driver that knows --threads"},
        {"old/nvcc", "a driver of CUDA 11.1"},
        {"a.cu", "one source"},
        {"b.cu", "another source"},
        {"main.cpp", "a source for the host"},
        {"kernel.ptx", ".entry typed()"},
        {"threads", "--threads 2"},
        {TEMP("1111", "a.compute_80.cpp1.ii"), "# 0 \"a.cu\"\n"},
        {TEMP("1111", "a.compute_80.ptx"), "ptx"},
        {TEMP("1111", "a.cudafe1.cpp"), "# 1 \"a.cu\"\n"},
        {TEMP("1111", "b.compute_80.cpp1.ii"), "# 0 \"src/b.cu\"\n"},
        {TEMP("1111", "b.compute_80.ptx"), "other ptx"},
        {TEMP("1111", "a.o"), "object"},
        {TEMP("2222", "a.compute_80.cpp1.ii"), "# 0 \"a.cu\"\n"},
        {TEMP("2222", "a.compute_80.ptx"), "ptx"},
        {TEMP("2222", "a.cudafe1.cpp"), "# 1 \"a.cu\"\n"},
        {TEMP("2222", "a.o"), "object"},
        {"sccache_nvccAB/x_0.cpp4.ii", "# 0 \"/tree/a.cu\"\n"},
        {"sccache_nvccAB/a.ptx", "ptx"},
        {"tmpab12.ptx", ".visible .entry add(\n)\n\t.file\t1 \"/model/ops.py\"\n"},
        {"tmpcd34.ptx", ".visible .entry add(\n)\n\t.file\t1 \"/model/ops.py\"\n"},
        {"tmpef56.ptx", ".visible .entry mul(\n)\n\t.file\t1 \"/model/ops.py\"\n"},
        {"tempfile-host-1", ".visible .entry fusion_7(\n)\n"},
    };
    scratch_enter();
    ck_assert_int_eq(mkdir("old", 0700) | mkdir("t1111", 0700) | mkdir("t2222", 0700) |
                         mkdir("sccache_nvccAB", 0700),
                     0);
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        scratch_write(FILES[i][0], FILES[i][1], strlen(FILES[i][1]));
}

static struct job classify(const char *line, char *const *environment)
{
    AUTO_WORDS struct words argv = {0};
    arguments_split(line, &argv);
    struct job job;
    job_classify(&job, &(struct compiler_call){argv.items[0], argv.items, environment,
                                               tool_named(argv.items[0], NULL)});
    return job;
}

/* The job of a stage that this nvcc has started, or that another program has if driver is NULL. */
static struct job classify_stage(const char *driver, const char *line)
{
    if (driver) {
        struct job above = classify(driver, NULL);
        setenv(VARIABLE_NVCC, above.for_stages, true);
        job_free(&above);
    }
    struct job job = classify(line, NULL);
    unsetenv(VARIABLE_NVCC);
    return job;
}

static const struct {
    const char *line;
    const char *end; /* of the raised command; NULL if it stays as it is */
    bool is_one_ours;
    char *variable;
} RAISED[] = {
    {"nvcc -c a.cu " TWO, " --threads=2", false, NULL},
    {"nvcc -dc a.cu " SIX, " --threads=4", false, NULL},
    {"nvcc -fatbin a.cu -arch=all-major", " --threads=4", false, NULL},
    {"nvcc -c a.cu " SIX "--threads 1", " --threads 4", true, NULL},
    {"nvcc -c a.cu " SIX "--threads=1", " --threads=4", true, NULL},
    {"nvcc -c a.cu " SIX "-t2", " -t4", false, NULL},
    {"nvcc -c a.cu " SIX "-Xptxas -v", " -v --threads=4", false, NULL},
    {"nvcc -c a.cu " SIX "-Xcompiler -t1 -t 2", " -t1 -t 4", false, NULL},
    {"nvcc -c a.cu " SIX "--threads 1", NULL, false, NULL},
    {"nvcc -c a.cu " SIX "--threads 32", NULL, false, NULL},
    {"nvcc -c a.cu " SIX "--threads 0", NULL, false, NULL},
    {"nvcc -c a.cu " SIX "--threads many", NULL, false, NULL},
    {"nvcc -c a.cu " SIX "-t2 -t3", NULL, false, NULL},
    {"nvcc -c a.cu " SIX "--options-file threads", NULL, false, NULL},
    {"nvcc -c a.cu " SIX, NULL, true, "NVCC_APPEND_FLAGS=--threads 1"},
    {"nvcc -c a.cu " SIX "-t2", NULL, true, "NVCC_PREPEND_FLAGS=-t2"},
    {"nvcc -c a.cu " SIX "-v", NULL, false, NULL},
    {"nvcc -c a.cu -arch=sm_80", NULL, false, NULL},
    {"nvcc -c a.cu -gencode arch=compute_80,code=sm_80 -gencode arch=compute_80,code=compute_80",
     NULL, false, NULL},
    {"nvcc a.cu " SIX, NULL, false, NULL},
    {"nvcc -dlink -fatbin a.cu " SIX, NULL, false, NULL},
    {"old/nvcc -c a.cu " SIX, NULL, false, NULL},
};

START_TEST(threads_are_raised_only_where_that_changes_nothing_else)
{
    struct job job = classify(RAISED[_i].line, (char *[]){RAISED[_i].variable, NULL});
    AUTO_WORDS struct words argv = {0};
    arguments_split(RAISED[_i].line, &argv);
    AUTO_FREE char *before = text_shell_line(argv.items);
    bool is_raised =
        nvcc_threads_raise(&argv, argv.items[0], &job.threads, 4, RAISED[_i].is_one_ours);
    AUTO_FREE char *after = text_shell_line(argv.items);
    ck_assert_msg(is_raised == (RAISED[_i].end != NULL), "%s", after);
    ck_assert_msg(text_ends_with(after, is_raised ? RAISED[_i].end : before), "%s", after);
    job_free(&job);
}
END_TEST

START_TEST(one_thread_is_found_in_any_command)
{
    ck_assert(nvcc_threads_is_one_in((char *[]){"ccache", "nvcc", "--threads=1", NULL}));
    ck_assert(nvcc_threads_is_one_in((char *[]){"make", "FLAGS=-O2 -t 1", NULL}));
    ck_assert(nvcc_threads_is_one_in((char *[]){"sh", "-c", "nvcc --threads 1; true", NULL}));
    ck_assert(!nvcc_threads_is_one_in((char *[]){"sh", "-c", "nvcc -t $NVCC_THREADS", NULL}));
    ck_assert(!nvcc_threads_is_one_in((char *[]){"make", "FLAGS=--threads 16", "-t", NULL}));
}
END_TEST

#define CICC(pid, arch)                                                         \
    "cicc --orig_src_file_name a.cu --orig_src_path_name a.cu -arch " arch      \
    " --include_file_name tmpxft_" pid "-3_a.fatbin.c --gen_c_file_name " TEMP( \
        pid, "a.c") " " TEMP(pid, "a.compute_80.cpp1.ii") " -o " TEMP(pid, "a.compute_80.ptx")
#define PTXAS(pid, name) "ptxas -arch=sm_80 " TEMP(pid, name ".compute_80.ptx") " -o x.cubin"
#define HOST(pid) "gcc -c -x c++ " TEMP(pid, "a.cudafe1.cpp") " -o a.o"
#define NVLINK(pid) "nvlink --arch=sm_80 " TEMP(pid, "a.o") " -o " TEMP(pid, "x.cubin")

static const struct {
    const char *driver, *line, *label;
} NAMED[] = {
    {"nvcc -c a.cu", "gcc -E a.cu -o t1111/x.compute_80.cpp1.ii", "a.cu (gcc -E compute_80)"},
    {"nvcc -c a.cu", CICC("1111", "compute_80"), "a.cu (cicc compute_80)"},
    {"nvcc -c a.cu b.cu", PTXAS("1111", "b"), "src/b.cu (ptxas sm_80)"},
    {"nvcc -c a.cu", HOST("1111"), "a.cu (gcc)"},
    {"nvcc -c a.cu main.cpp", "gcc -c main.cpp -o main.o", "main.cpp (gcc)"},
    {"nvcc -dlink " TEMP("1111", "a.o") " -o link.o", NVLINK("1111"), "link.o (nvlink sm_80)"},
    {"nvcc -x cu -c - -o in.o", "gcc -E " TEMP("1111", "a.o") " -o x.cpp4.ii", "in.o (gcc -E)"},
    {NULL, CICC("1111", "compute_90"), "a.cu (cicc compute_90)"},
    {NULL, "ptxas -arch=sm_80 sccache_nvccAB/a.ptx -o ./sccache_nvccAB/a.cubin",
     "/tree/a.cu (ptxas sm_80)"},
    {NULL, "ptxas-blackwell --gpu-name=sm_90a tmpab12.ptx -o x.o",
     "/model/ops.py (ptxas-blackwell sm_90a)"},
    {NULL, "ptxas tempfile-host-1 -o x.o -arch=sm_90", "fusion_7 (ptxas sm_90)"},
    {NULL, "ptxas -arch=sm_80 kernel.ptx", "kernel.ptx"},
    {NULL, "gcc -c main.cpp", "main.cpp"},
};

START_TEST(a_stage_is_named_by_its_source_and_can_be_restarted)
{
    struct job job = classify_stage(NAMED[_i].driver, NAMED[_i].line);
    ck_assert_int_eq(job.handling, HANDLING_RESTART);
    ck_assert_str_eq(job.file, NAMED[_i].label);
    for (size_t i = 0; i < job.watched_files.count; i++)
        ck_assert_msg(!text_ends_with(job.watched_files.items[i], "_a.c"), "it writes that anew");
    job_free(&job);
}
END_TEST

static const struct {
    const char *drivers[2], *lines[2];
    bool is_same_job, is_same_family;
} PAIRS[] = {
    {{"nvcc -c a.cu " TWO "-t 1", "nvcc -c a.cu " SIX "--threads=4"},
     {CICC("1111", "compute_80"), CICC("2222", "compute_80")},
     true,
     true},
    {{"nvcc -c a.cu", "nvcc -c a.cu"},
     {CICC("1111", "compute_80"), CICC("1111", "compute_90")},
     false,
     true},
    {{"nvcc -c a.cu -DN=64", "nvcc -c a.cu -DN=128"},
     {CICC("1111", "compute_80"), CICC("1111", "compute_80")},
     false,
     false},
    {{"nvcc -c a.cu", "nvcc -c a.cu"}, {PTXAS("1111", "a"), PTXAS("2222", "a")}, true, true},
    {{"nvcc -c a.cu", "nvcc -c b.cu"}, {PTXAS("1111", "a"), PTXAS("1111", "b")}, false, true},
    {{"nvcc -c a.cu", "nvcc -c a.cu"}, {HOST("1111"), HOST("2222")}, true, true},
    {{"nvcc -c a.cu", "nvcc -c a.cu"}, {HOST("1111"), "gcc -E a.cu -o x.cpp4.ii"}, false, false},
    {{"nvcc a.cu", "nvcc a.cu"}, {NVLINK("1111"), NVLINK("2222")}, true, true},
    {{NULL, NULL}, {CICC("1111", "compute_80"), CICC("2222", "compute_80")}, true, true},
    {{NULL, NULL}, {"ptxas tmpab12.ptx", "ptxas tmpcd34.ptx"}, true, true},
    {{NULL, NULL}, {"ptxas tmpab12.ptx", "ptxas tmpef56.ptx"}, false, true},
};

START_TEST(a_stage_has_the_same_keys_in_the_next_build)
{
    struct job first = classify_stage(PAIRS[_i].drivers[0], PAIRS[_i].lines[0]);
    struct job second = classify_stage(PAIRS[_i].drivers[1], PAIRS[_i].lines[1]);
    ck_assert_int_eq(first.keys.exact == second.keys.exact, PAIRS[_i].is_same_job);
    ck_assert_int_eq(first.keys.named == second.keys.named, PAIRS[_i].is_same_job);
    ck_assert_int_eq(first.keys.family == second.keys.family, PAIRS[_i].is_same_family);
    job_free(&first);
    job_free(&second);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("nvcc");
    TCase *tests = unit_add_case(suite, "nvcc");
    tcase_add_unchecked_fixture(tests, enter_tree, scratch_leave);
    tcase_add_loop_test(tests, threads_are_raised_only_where_that_changes_nothing_else, 0,
                        COUNT_OF(RAISED));
    tcase_add_test(tests, one_thread_is_found_in_any_command);
    tcase_add_loop_test(tests, a_stage_is_named_by_its_source_and_can_be_restarted, 0,
                        COUNT_OF(NAMED));
    tcase_add_loop_test(tests, a_stage_has_the_same_keys_in_the_next_build, 0, COUNT_OF(PAIRS));
    return suite;
}
