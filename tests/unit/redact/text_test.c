#include "core/base/utf8.h"
#include "core/trace/redact/rules.h"
#include "tests/unit/cfg/loading.h"
#include "tests/unit/redact/fixture.h"
#include "tests/unit/trace/generator.h"

TestSuite(redact_text, .fini = redact_fixture_release);

#define EXPECT_CASES(rules, ...)                      \
    do {                                              \
        static const tw_pair cases[] = {__VA_ARGS__}; \
        expect_cases(rules, cases, TW_COUNT(cases));  \
    } while (0)

Test(redact_text, emails)
{
    EXPECT_CASES(BUILTINS, {"a@b.co", "[email]"},
                 {"Write to <Mia.Li+bills@mail.example.co.uk>.", "Write to <[email]>."},
                 {"'sean.o'brien@example.ie', x_1@a-1.org...", "'[email]', [email]..."},
                 {"иван@почта.рф и josé@example.es", "[email] и [email]"},
                 {"请发到mia@example.com谢谢", "请发到[email]谢谢"},
                 {"/?to=mia%2Bx%40example.com&q=a%20bo@example.com", "/?to=[email]&q=a%20[email]"},
                 {"mia@example.xn--p1ai", "[email]"},
                 {"mia.4111111111111111@example.com", "[email]"},
                 {"@app.route root@localhost lodash@4.17.21 a @ b.co x@.com a@b.c", NULL});
}

Test(redact_text, cards_and_ibans)
{
    EXPECT_CASES(BUILTINS, {"4111 1111 1111 1111", "[card]"},
                 {"card_4111111111111111 visa-4242-4242-4242-4242", "card_[card] visa-[card]"},
                 {"5555\u00A05555\u00A05555\u00A04444", "[card]"},
                 {"DE89370400440532013000", "[iban]"},
                 {"to GB82 WEST 1234 5698 7654 32 now", "to [iban] now"},
                 {"kz86125kzt5004100100, NO9386011117947.", "[iban], [iban]."},
                 {"DE89370400440532013001 DE893704004405320130000 XDE89370400440532013000", NULL},
                 {"4111111111111112 0.4111111111111111 2024-05-15 2024 2025 2026 2027", NULL},
                 {"0a1b2c3d-aaaa-bbbb-4111-111111111111", NULL});
}

Test(redact_text, secrets)
{
    EXPECT_CASES(BUILTINS, {"my-sk-" KEY_BODY, "my-[secret]"},
                 {"{\"password\":\"it's \\\"mine\\\"\"}", "{\"password\":\"[secret]\"}"},
                 {"postgres://app:hunter2@db.example.com/x", "postgres://app:[email]/x"},
                 {"postgres://app:hunter2@db/x", "postgres://app:[secret]@db/x"},
                 {"{\"password\":\"[secret]\",\"token\":\"[secret#0123456789abcdef]\"}", NULL});
}

Test(redact_text, every_key_shape_is_found_at_every_offset)
{
    const tw_redactor *redactor = redactor_of(BUILTINS);
    for (const char *const *start = TW_NAMES(
             "sk-", "sk_live_", "rk_test_", "whsec_", "ghp_", "ghr_", "github_pat_", "glpat-",
             "xoxb-", "xapp-", "AKIA", "AIza", "ya29.", "GOCSPX-", "hf_", "npm_", "pypi-Ag", "gsk_",
             "xai-", "pplx-", "r8_", "tvly-", "nvapi-", "lsv2_", "SG.", "dop_v1_", "shpat_", "hvs.",
             "eyJ", "Bearer ",
             "PASSWD=", "passPhrase: ", "SECRET =", "token=", "API_KEY=", "Authorization: ");
         *start; start++) {
        for (int offset = 0; offset < 9; offset++) {
            tw_str text = tw_str_format(&redact_arena, "%*s%s" KEY_BODY "x1y2", offset, "", *start);
            cr_expect(tw_str_ends(redacted(redactor, text), TW_STR("[secret]")), "%s", text.ptr);
        }
    }
}

Test(redact_text, escapes_hide_nothing)
{
    EXPECT_CASES(
        BUILTINS, {"{\"to\":\"hi\\nmia\\u0040example.com\\n\"}", "{\"to\":\"hi\\n[email]\\n\"}"},
        {"[\"\\u0438\\u0432\\u0430\\u043d@example.ru \\u0438\"]", "[\"[email] \\u0438\"]"},
        {"\"{\\\"to\\\":\\\"mia\\\\u0040example.com\\\"}\"", "\"{\\\"to\\\":\\\"[email]\\\"}\""},
        {"{\"api_key\":\"abc123\\/def456\\u002Bghi789\"}", "{\"api_key\":\"[secret]\"}"},
        {"cut short: {\"a\":\"4111\\u00a01111\\u00a01111\\u00a01111",
         "cut short: {\"a\":\"[card]"});
    EXPECT_CASES("[{pattern: 'Иван😀'}, {pattern: '\\bEMP-\\d+'}, {pattern: 'CORP\\\\nan'}]",
                 {"[\"\\u0418\\u0432\\u0430\\u043d\\ud83d\\ude00!\"]", "[\"[redacted]!\"]"},
                 {"[\"a\\nEMP-12\\t\"]", "[\"a\\n[redacted]\\t\"]"},
                 {"CORP\\nan [\"CORP\\\\nan\"]", "[redacted] [\"[redacted]\"]"});
}

Test(redact_text, json_stays_json)
{
    EXPECT_CASES(BUILTINS,
                 {"{\"a\": 4111111111111111, \"b\": [-4111111111111111.0]}",
                  "{\"a\": \"[card]\", \"b\": [\"[card]\"]}"},
                 {"{\"args\":\"{\\\"n\\\":4111111111111111}\"}",
                  "{\"args\":\"{\\\"n\\\":\\\"[card]\\\"}\"}"},
                 {"{\"password\":12345678,\"mia@example.com\":1}",
                  "{\"password\":\"[secret]\",\"[email]\":1}"},
                 {"4111111111111111", "[card]"},
                 {"[4111111111111111 is no JSON]", "[[card] is no JSON]"});
    EXPECT_CASES("[{pattern: '\"ssn\": *\"\\K[^\"]+'}, {pattern: 'from.*to'}]",
                 {"{\"ssn\": \"078-05\"}", "{\"ssn\": \"[redacted]\"}"},
                 {"[\"{\\\"ssn\\\":\\\"078\\\"}\"]", "[\"{\\\"ssn\\\":\\\"[redacted]\\\"}\"]"},
                 {"[\"a from b\",7,\"c to d\"]", "[\"a [redacted]\",\"\",\" d\"]"});
}

Test(redact_text, actions)
{
    EXPECT_CASES(
        "[{builtin: email, action: length}, {builtin: card, action: delete}, {pattern: 'x*'}]",
        {"é@b.co, 4111111111111111.", "[email, 6 chars], ."},
        {"{\"n\":4111111111111111}", "{\"n\":\"\"}"}, {"éxxé", "é[redacted]é"});
}

Test(redact_text, a_hash_is_keyed_and_ignores_spelling)
{
    tw_redactor *redactor = redactor_of("[{builtin: email, action: hash}, {builtin: card, action: "
                                        "hash}, {pattern: 'what.*', action: hash}]");
    tw_str before = redacted(redactor, TW_STR("mia@example.com"));
    expect_text(redacted(redactor, TW_STR("Mia%40Example.com")), before.ptr);
    expect_text(redacted(redactor, TW_STR("m\\u0069a@example.com")), before.ptr);
    expect_text(redacted(redactor, TW_STR("4111-1111-1111-1111")),
                redacted(redactor, TW_STR("4111111111111111")).ptr);
    cr_expect(!tw_str_eq(redacted(redactor, TW_STR("mio@example.com")), before));

    /* RFC 4231, test case 2. */
    tw_redactor_set_key(redactor, TW_STR("Jefe"));
    expect_text(redacted(redactor, TW_STR("what do ya want for nothing?")),
                "[redacted#5bdcc146bf60754e]");
    cr_expect(!tw_str_eq(redacted(redactor, TW_STR("mia@example.com")), before));
}

static tw_str repeated(const char *part, size_t count, const char *end)
{
    tw_buf text = {0};
    while (count--) tw_buf_add(&text, tw_str_of(part));
    tw_buf_add(&text, tw_str_of(end));
    return tw_buf_finish(&text, &redact_arena);
}

Test(redact_text, a_search_that_gives_up_hides_everything)
{
    const tw_redactor *redactor =
        redactor_of("[{pattern: '^(a|aa)+$', action: delete}, {builtin: email}]");
    expect_text(redacted(redactor, repeated("a", 100, " and more")), "[redacted]");
    expect_text(redacted(redactor, repeated("a@b.co ", 200001, "")), "[redacted]");
}

Test(redact_text, a_pattern_that_is_quadratic_gives_up_only_on_hostile_text, .timeout = 300)
{
    const tw_redactor *redactor = redactor_of("[{pattern: '(from) .*?\\1\\d'}]");
    expect_text(redacted(redactor, repeated("from to ", 1 << 15, "")), "[redacted]");
    for (size_t count = 500; count < 530; count++) {
        tw_str text = redacted(redactor, repeated("é", count, "from here from1."));
        expect_text(tw_str_skip(text, 2 * count), "[redacted].");
    }
    cr_expect_eq(redacted(redactor, repeated("from here to\n", 1 << 17, "")).len, 13 << 17);
}

/* At this size, a search that is quadratic would never end. */
Test(redact_text, hostile_text_still_gives_up_its_secret, .timeout = 300)
{
    const tw_redactor *redactor = redactor_of(BUILTINS);
    for (const char *const *part = TW_NAMES(
             "@", "a@", "a.", "%40", "4111", "4111 ", "DE89", "DE89 ", "sk-", "sk-a-", "eyJ.",
             "key=", "_key\"", "token=.", "password=\\", "password='", "Bearer ", "://", "://a",
             "\\", "\\u005c", "\\/", "-----BEGIN ", "-----BEGIN PRIVATE KEY-----", "[", "-");
         *part; part++) {
        tw_str text =
            redacted(redactor, repeated(*part, TW_MIB / strlen(*part), " ; mia@example.com"));
        cr_expect(tw_str_ends(text, TW_STR("; [email]")) || tw_str_is(text, "[redacted]"), "%s",
                  *part);
        tw_arena_fini(&redact_arena);
    }
}

static tw_str random_json(tw_generator *random, unsigned depth)
{
    static const char *const parts[] = {" mia@example.com ",
                                        " 4111111111111111 ",
                                        " EMP-77 ",
                                        "password",
                                        "token",
                                        ":",
                                        "=",
                                        "\"",
                                        "\\",
                                        "\n",
                                        "\b",
                                        "\x01",
                                        "é",
                                        "/",
                                        "from",
                                        "to",
                                        "n",
                                        "u0040",
                                        "x9y8z7w6",
                                        "@b.co",
                                        "://",
                                        ","};
    tw_arena *arena = &redact_arena;
    uint64_t shape = tw_generator_below(random, depth ? 5 : 2);
    tw_buf text = {0};
    if (shape == 0) return TW_STR("4111111111111111");
    for (uint64_t left = shape == 1 ? 6 : 0; left; left--)
        tw_buf_add(&text, tw_str_of(parts[tw_generator_below(random, TW_COUNT(parts))]));
    if (shape == 2) tw_buf_add(&text, random_json(random, depth - 1));
    if (shape <= 2)
        return tw_json_print(arena,
                             tw_json_add_text(arena, NULL, NULL, tw_buf_finish(&text, arena)));
    return tw_str_format(arena, shape == 3 ? "[%s, %s]" : "{\"password\":%s,\"to\":%s}",
                         random_json(random, depth - 1).ptr, random_json(random, depth - 1).ptr);
}

Test(redact_text, any_nested_json_stays_valid_and_loses_its_values)
{
    const tw_redactor *redactors[] = {
        redactor_of("[{builtin: email}, {builtin: card}, {builtin: secret}, {pattern: EMP-77}]"),
        redactor_of(
            "[{builtin: email, action: delete}, {pattern: '\\d{2,}|from.*to|n', action: length}]"),
        redactor_of(BUILTINS)};
    tw_generator random = {.state = 7};
    for (size_t round = 0; round < 9000; round++) {
        tw_str json = tw_str_format(&redact_arena, "[%s]", random_json(&random, 4).ptr);
        tw_str safe = redacted(redactors[round % 3], json);
        cr_assert(tw_json_valid(safe) && tw_utf8_valid(safe), "%s became %s", json.ptr, safe.ptr);
        cr_assert(!strstr(safe.ptr, "mia") && !strstr(safe.ptr, "1111")
                      && (round % 3 == 2 || !strstr(safe.ptr, "-77")),
                  "%s became %s", json.ptr, safe.ptr);
        tw_arena_fini(&redact_arena);
    }
}

Test(redact_text, mistakes_in_the_rules_are_named)
{
    static const tw_pair cases[] = {
        {"redact: {builtin: email}", "redact must be a list"},
        {"redact: [email]", "redact[0] must be a mapping"},
        {"redact: [null]", "redact[0] needs exactly one of"},
        {"redact: [{action: mask}]", "redact[0] needs exactly one of"},
        {"redact: [{builtin: card, pattern: x}]", "redact[0] needs exactly one of"},
        {"redact: [{builtin: mail}]", "redact[0].builtin"},
        {"redact: [{builtin: card}, {builtin: CARD}]", "has a rule already"},
        {"redact: [{builtin: card, action: drop}]", "redact[0].action"},
        {"redact: [{attribute: ''}]", "redact[0].attribute must not be empty"},
        {"redact: [{pattern: '('}]", "redact[0].pattern: bad regular expression"},
        {"redact: [{builtin: card}]\nredact_key_env: UNSET", "UNSET must be set"},
    };
    tw_loading_begin();
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_load(cases[i].key);
        cr_expect(tw_loading_problems.errors == 1 && strstr(tw_loading_report(), cases[i].value),
                  "%s gave %s", cases[i].key, tw_loading_report());
    }
}
