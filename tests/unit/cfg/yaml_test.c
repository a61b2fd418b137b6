#include "cfg/yaml.h"
#include "tests/unit/cfg/loading.h"

TW_LOADING_SUITE(yaml);

static const cJSON *parse(const char *text)
{
    tw_loading_reset();
    tw_loading_problems.file = "f";
    tw_loading_problems.has_lines = true;
    return tw_yaml_parse(tw_str_of(text), &tw_loading_problems);
}

Test(yaml, becomes_the_equivalent_json)
{
    const char *cases[][2] = {
        {"", "null"},
        {"# only a comment\n", "null"},
        {"---\na: 1\n---\n", "{\"a\":1}"},
        {"\xEF\xBB\xBF"
         "a: 1\r\nb: |\r\n  x\r\n",
         "{\"a\":1,\"b\":\"x\\n\"}"},
        {"[~, Null, TRUE, no, '1', !!str 2, !!int '3', .5, 1_000, 1e3, inf, 12:30]",
         "[null,null,true,\"no\",\"1\",\"2\",3,0.5,\"1_000\",1000,\"inf\",\"12:30\"]"},
        {"[9007199254740993, \"a\\0b\"]", "[9007199254740993,\"a\\u0000b\"]"},
        {"[&a [1], *a, &a 2, *a]", "[[1],[1],2,2]"},
        {"[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {<<: [*a, *b], x: 3}, {'<<': 1}]",
         "[{\"x\":1,\"y\":1},{\"y\":2,\"z\":2},{\"x\":3,\"y\":1,\"z\":2},{\"<<\":1}]"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        const cJSON *tree = parse(cases[i][0]);
        cr_assert(tree, "%s", tw_loading_report());
        cr_expect_str_eq(tw_json_print(tw_loading_problems.arena, tree).ptr, cases[i][1]);
    }
}

Test(yaml, keeps_lines_and_source_text)
{
    const cJSON *tree = parse("\na:\n  - x\n  - &v 1.10\nb: *v\n");
    cr_expect_eq(tw_json_get(tree, "a")->valueint, 2);
    cr_expect_eq(tw_json_get(tree, "a")->child->next->valueint, 4);
    cr_expect_eq(tw_json_get(tree, "b")->valueint, 5);
    cr_expect_str_eq(tw_json_get(tree, "b")->valuestring, "1.10");
}

static const char *doubling_aliases(const char *seed)
{
    tw_buf text = {0};
    tw_buf_format(&text, "- &a0 %s\n", seed);
    for (int i = 1; i < 60; i++) tw_buf_format(&text, "- &a%d [*a%d, *a%d]\n", i, i - 1, i - 1);
    return tw_buf_finish(&text, tw_loading_problems.arena).ptr;
}

static const char *repeated(char byte, size_t times)
{
    return memset(TW_NEW(tw_loading_problems.arena, char, times + 1), byte, times);
}

Test(yaml, each_mistake_is_one_problem_with_its_line)
{
    const char *cases[][2] = {
        {"a:\n\tb: 1\n", "f:2: invalid YAML: indent with spaces, not tabs"},
        {"a: 1\nb: [1,\nc: 2\n", "that starts on line 2"},
        {"a: 1\nb: \xFF\n", "f:2: invalid YAML"},
        {"a:\n  b:\u00a0c\n", "f:2: invalid YAML: replace the no-break space"},
        {"a:\n\u00a0\u00a0b: c\n", "f:2: invalid YAML: replace the no-break space"},
        {"a:\u00a0b\nc: d\n", "f:1: invalid YAML: replace the no-break space"},
        {"a: 1\n---\nb: 2\n", "f:3: a second document"},
        {"a: &x [*x]\n", "f:1: the alias *x follows no complete anchor"},
        {"a: {<<: 1}\n", "<< must be given a mapping"},
        {"a: {{ value }}\n", "a key must be text"},
        {"a: !secret x\n", "unknown tag"},
        {repeated('[', 100000), "nested more than 100 deep"},
        {doubling_aliases("x"), "too large"},
        {doubling_aliases(repeated('x', TW_MIB)), "f:7: too large"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        cr_expect_null(parse(cases[i][0]), "%s", cases[i][1]);
        cr_expect_eq(tw_loading_problems.errors, 1);
        cr_expect(strstr(tw_loading_report(), cases[i][1]), "%s", tw_loading_report());
    }
}
