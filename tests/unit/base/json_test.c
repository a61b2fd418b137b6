#include <criterion/criterion.h>

#include "core/base/json.h"

static tw_arena arena;

static void release(void)
{
    tw_arena_fini(&arena);
}

TestSuite(json, .fini = release);

static const char *reprinted(const char *text)
{
    tw_error err = {0};
    const cJSON *tree = tw_json_parse(&arena, tw_str_of(text), &err);
    return tree ? tw_json_print(&arena, tree).ptr : tw_str_copy(&arena, tw_str_of(err.message)).ptr;
}

Test(json, keeps_what_cjson_alone_would_damage)
{
    const char *cases[][2] = {
        {"[1800000000000000123, 1800000000000000, 0.1234567890123456789]",
         "[1800000000000000123,1800000000000000,0.1234567890123456789]"},
        {"{\"a\\u0000b\":\"x\\u0000\\\"\\\\y\\n\"}", "{\"a\\u0000b\":\"x\\u0000\\\"\\\\y\\n\"}"},
        {"\"cut \\ud83d\"", "\"cut \xEF\xBF\xBD\""},
        {"\"\\ude00\\ud83d\\ude00\"", "\"\xEF\xBF\xBD\xF0\x9F\x98\x80\""},
        {"\"bad \xFF byte\"", "\"bad \xEF\xBF\xBD byte\""},
        {"\xEF\xBB\xBF {\"a\" : [ ] }\r\n", "{\"a\":[]}"},
        {"\"\\u009b31m \\u001b \\u00a3\"", "\"\\u009b31m \\u001b \xC2\xA3\""},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++)
        cr_expect_str_eq(reprinted(cases[i][0]), cases[i][1]);
}

Test(json, names_the_place_of_a_syntax_error)
{
    const char *cases[][2] = {
        {"{\"a\":1,}", "line 1, column 8: expected a key"},
        {"[1,\n 2 3]", "line 2, column 4: expected ',' or ']'"},
        {"{} x", "unexpected data after the value"},
        {"\"a\\x\"", "bad escape"},
        {"\"a\nb\"", "unescaped control character"},
        {"[01]", "expected ',' or ']'"},
        {"[1.]", "malformed number"},
        {"[[],]", "expected a value"},
        {"{\"a\":", "ends too early"},
        {"", "ends too early"},
        {"\xFF\xFE{", "UTF-16"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++)
        cr_expect(strstr(reprinted(cases[i][0]), cases[i][1]), "%s", reprinted(cases[i][0]));
}

Test(json, refuses_deep_nesting)
{
    char deep[100000] = {0};
    memset(deep, '[', sizeof deep - 1);
    cr_assert(strstr(reprinted(deep), "nested deeper than 128"));
}

Test(json, unescapes_at_every_alignment)
{
    for (int pad = 0; pad < 40; pad++) {
        tw_str text =
            tw_str_format(&arena, "\"%*s\\n\\u00e9é\\\\%*s\\u0000\"", pad, "", 40 - pad, "");
        tw_str wanted = tw_str_format(&arena, "%*s\néé\\%*s%c", pad, "", 40 - pad, "", 0);
        tw_json_reader reader = tw_json_reader_of(text);
        cr_assert(tw_str_eq(tw_json_string(&arena, tw_json_read(&reader)), wanted));
        cr_assert(tw_str_eq(tw_json_text(&arena, tw_json_parse(&arena, text, NULL)), wanted));
    }
}

Test(json, compact_keeps_order_digits_and_escapes)
{
    tw_str compact =
        tw_json_compact(&arena, TW_STR("{ \"b\" : 1.50,\n\"a\": \"x \\u00e9\\\" \" }"));
    cr_assert(tw_str_is(compact, "{\"b\":1.50,\"a\":\"x \\u00e9\\\" \"}"));
}

Test(json, reads_whole_numbers_exactly)
{
    int64_t value;
    cr_assert(tw_json_int(tw_json_parse(&arena, TW_STR("-9223372036854775808"), NULL), &value));
    cr_assert_eq(value, INT64_MIN);
    cr_assert_not(tw_json_int(tw_json_parse(&arena, TW_STR("9223372036854775808"), NULL), &value));
    cr_assert_not(tw_json_int(tw_json_parse(&arena, TW_STR("1.5"), NULL), &value));
}
