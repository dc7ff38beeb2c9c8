#include "base/secrets.h"
#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"
#include "unit.h"

static char *const ENVIRONMENT[] = {"DEPLOY_TOKEN=swordfish", "PWD=/src/project", "USE_KEY=1",
                                    NULL};

static const struct {
    char *words[5];
    const char *line;
} HIDDEN[] = {
    {{"pip", "git+https://me:pw@host/a.git@v1"}, "pip 'git+https://***@host/a.git@v1'"},
    {{"--index-url=https://pw@host:8080/simple"}, "'--index-url=https://***@host:8080/simple'"},
    {{"https://me:p@w@host/"}, "'https://***@host/'"},
    {{"https://me:p/w@host/"}, "'https://***@host/'"},
    {{"https://host/a.tgz?sig=pw&x=1"}, "'https://host/a.tgz?***'"},
    {{"--password", "p w", "next"}, "--password '***' next"},
    {{"--api-key=p w"}, "'--api-key=***'"},
    {{"make", "HF_TOKEN=pw", "-DDB_PASSWORD=pw"}, "make 'HF_TOKEN=***' '-DDB_PASSWORD=***'"},
    {{"-c", "up --token pw && A_SECRET=\"p w\" b"}, "-c 'up --token *** && A_SECRET=\"***\" b'"},
    {{"-H", "Authorization: Basic pw"}, "-H 'Authorization: ***'"},
    {{"{\"token\": \"pw\"}"}, "'{\"token\": \"***\"}'"},
    {{"curl", "-u", "me:pw"}, "curl -u 'me:***'"},
    {{"login", "ghp_Madeupmadeupmadeup00"}, "login '***'"},
    {{"-pswordfish", "swordfish"}, "'-p***' '***'"},
};

static char *const KEPT[][5] = {
    {NULL},
    {"make", "-j1", "", "--token"},
    {"git+https://host:443/a.git@v1", "file:///a@b"},
    {"TOKENIZER_THREADS=4", "tokenizer.cpp", "password.c", "-fpass-plugin=x"},
    {"--no-auth", "--verbose", "/src/project", "auth::tests"},
    {"hf_transfer_with_a_long_name", "-u", "name"},
};

START_TEST(secrets_are_hidden)
{
    AUTO_FREE char *line = secrets_shell_line(HIDDEN[_i].words, ENVIRONMENT);
    ck_assert_str_eq(line, HIDDEN[_i].line);
}
END_TEST

START_TEST(other_words_are_kept)
{
    AUTO_FREE char *line = secrets_shell_line(KEPT[_i], ENVIRONMENT);
    AUTO_FREE char *whole = text_shell_line(KEPT[_i]);
    ck_assert_str_eq(line, whole);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("secrets");
    TCase *tests = unit_add_case(suite, "secrets");
    tcase_add_loop_test(tests, secrets_are_hidden, 0, COUNT_OF(HIDDEN));
    tcase_add_loop_test(tests, other_words_are_kept, 0, COUNT_OF(KEPT));
    return suite;
}
