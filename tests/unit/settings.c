#include "plan/settings.h"
#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "noise.h"
#include "unit.h"

static char *load(struct settings *settings, const char *variable, const char *value)
{
    AUTO_FREE char *assignment = text_format("%s=%s", variable, value);
    return settings_load(settings, &(struct setting_flags){0}, (char *[]){assignment, NULL});
}

static const char *const saved_forms[] = {"2G", " 2G ", "2G\r", "\"2G\"", "'2 GiB'\r\n"};

START_TEST(values_from_environment_files_read_as_clean_ones)
{
    struct settings settings;
    ck_assert_pstr_eq(load(&settings, "BUILDGUARD_MEMORY", saved_forms[_i]), NULL);
    ck_assert_uint_eq(settings.memory_bytes, 2 * GIB);
}
END_TEST

static const struct {
    const char *text;
    uint64_t bytes;
} reserves[] = {
    {"", 50 * MIB}, {"10%", 100 * MIB}, {"2.5 %", 25 * MIB}, {"0%", 0}, {"0", 0}, {"64M", 64 * MIB},
};

START_TEST(the_reserve_is_a_size_or_a_share_of_the_limit)
{
    struct settings settings;
    ck_assert_pstr_eq(load(&settings, "BUILDGUARD_RESERVE", reserves[_i].text), NULL);
    ck_assert_uint_eq(reserve_bytes(&settings.reserve, 1000 * MIB), reserves[_i].bytes);
}
END_TEST

START_TEST(every_example_is_valid)
{
    struct settings settings;
    ck_assert_pstr_eq(load(&settings, SETTINGS[_i].variable, SETTINGS[_i].example), NULL);
    settings_free(&settings);
}
END_TEST

/* The shim carries on after a complaint, so what is left must be usable too. */
START_TEST(any_value_leaves_usable_settings_and_a_complaint_names_it)
{
    const struct setting *setting = &SETTINGS[_i];
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < 500; round++) {
        struct settings settings;
        AUTO_FREE char *value = noise_damage(&rng, setting->example);
        AUTO_FREE char *complaint = load(&settings, setting->variable, value);
        ck_assert(!complaint || text_starts_with(complaint, setting->variable));
        ck_assert_msg(settings.job_memory_bytes >= MIB && settings.memory_bytes >= MIB &&
                          settings.max_jobs >= 1 && settings.cpus >= 1 &&
                          settings.nvcc_threads >= 1 && settings.reserve.share >= 0 &&
                          settings.reserve.share < 1,
                      "took %s='%s'", setting->variable, value);
        settings_free(&settings);
    }
}
END_TEST

static const struct {
    char *environment[4];
    const char *dir;
} homes[] = {
    {{"HOME=/h"}, "/h/.cache/buildguard"},
    {{"HOME=/h", "XDG_CACHE_HOME=/c"}, "/c/buildguard"},
    {{"HOME=/h", "XDG_CACHE_HOME=relative"}, "/h/.cache/buildguard"},
    {{"HOME=/h", "XDG_CACHE_HOME=/c", "BUILDGUARD_STATE_DIR=~/s"}, "/h/s"},
    {{"HOME="}, NULL},
};

START_TEST(the_state_directory_follows_xdg)
{
    struct settings settings;
    char *const *environment = homes[_i].environment;
    ck_assert_pstr_eq(settings_load(&settings, &(struct setting_flags){0}, environment), NULL);
    AUTO_FREE char *dir = settings_state_dir(&settings, environment);
    ck_assert_pstr_eq(dir, homes[_i].dir);
    settings_free(&settings);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("settings");
    TCase *tests = unit_add_case(suite, "settings");
    tcase_add_loop_test(tests, values_from_environment_files_read_as_clean_ones, 0,
                        COUNT_OF(saved_forms));
    tcase_add_loop_test(tests, the_reserve_is_a_size_or_a_share_of_the_limit, 0,
                        COUNT_OF(reserves));
    tcase_add_loop_test(tests, every_example_is_valid, 0, SETTING_TOTAL);
    tcase_add_loop_test(tests, any_value_leaves_usable_settings_and_a_complaint_names_it, 0,
                        SETTING_TOTAL);
    tcase_add_loop_test(tests, the_state_directory_follows_xdg, 0, COUNT_OF(homes));
    return suite;
}
