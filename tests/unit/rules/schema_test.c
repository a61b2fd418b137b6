#include <criterion/criterion.h>
#include <glob.h>

#include "core/base/file.h"
#include "core/base/utf8.h"
#include "score/rules/schema/schema.h"

static tw_arena arena;
static tw_problems problems;

static void release(void)
{
    tw_arena_fini(&arena);
}

TestSuite(schema, .fini = release);

static const tw_schema *compile_tree(const cJSON *tree)
{
    problems = (tw_problems){.arena = &arena};
    return tw_schema_compile(tree, "schema", &problems);
}

static const tw_schema *compile(const char *text)
{
    const cJSON *tree = tw_json_parse(&arena, tw_str_of(text), NULL);
    cr_assert(tree, "%s", text);
    return compile_tree(tree);
}

static tw_schema_result validate(const char *schema_text, const char *json, tw_str *why)
{
    const tw_schema *schema = compile(schema_text);
    cr_assert(schema, "%s", problems.items[0].text);
    return tw_schema_validate(schema, &arena, tw_str_of(json), why);
}

static tw_str contents(const char *path)
{
    tw_buf text = {0};
    tw_error err;
    cr_assert(tw_file_read(path, &text, &err), "%s", err.message);
    return tw_buf_finish(&text, &arena);
}

/* A group is {description, schema, tests: [{data, valid}]}. Returns how many tests ran. */
static size_t run_group(const cJSON *group, bool may_be_remote)
{
    const char *name = tw_json_text(&arena, tw_json_get(group, "description")).ptr;
    const tw_schema *schema = compile_tree(tw_json_get(group, "schema"));
    if (!schema) {
        const char *problem = problems.items[0].text;
        bool is_remote = strstr(problem, "is outside this schema") || strstr(problem, "dialects");
        cr_expect(may_be_remote && is_remote, "%s: %s", name, problem);
        return 0;
    }
    size_t count = 0;
    for (const cJSON *test = tw_json_get(group, "tests")->child; test; test = test->next, count++) {
        tw_str data = tw_json_print(&arena, tw_json_get(test, "data")), why;
        tw_schema_result result = tw_schema_validate(schema, &arena, data, &why);
        bool valid = cJSON_IsTrue(tw_json_get(test, "valid"));
        cr_expect_eq(result, valid ? TW_SCHEMA_VALID : TW_SCHEMA_INVALID, "%s: %s (%s)", name,
                     data.ptr, why.ptr);
        cr_expect_eq(why.len == 0, valid, "%s: %s (%s)", name, data.ptr, why.ptr);
    }
    return count;
}

Test(schema, passes_the_official_suite_except_where_it_needs_another_document)
{
    glob_t files;
    if (glob(TW_SOURCE_DIR "/../shared/corpus/json-schema/*.json", 0, NULL, &files) != 0)
        cr_skip_test("the JSON Schema test suite is not beside the checkout");
    size_t ran = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const cJSON *groups = tw_json_parse(&arena, contents(files.gl_pathv[i]), NULL);
        for (const cJSON *group = groups->child; group; group = group->next) {
            const char *text = tw_json_print(&arena, tw_json_get(group, "schema")).ptr;
            ran += run_group(group, strstr(text, "//localhost:1234/")
                                        || strstr(text, "\"$ref\":\"https://json-schema.org/"));
        }
    }
    globfree(&files);
    cr_expect_geq(ran, 1246, "%zu tests ran", ran);
}

Test(schema, agrees_with_pydantic_and_zod_on_the_schemas_they_emit)
{
    const char *files[] = {TW_SOURCE_DIR "/tests/unit/rules/emitted/pydantic.jsonl",
                           TW_SOURCE_DIR "/tests/unit/rules/emitted/zod.jsonl"};
    for (size_t i = 0; i < TW_COUNT(files); i++) {
        size_t ran = 0;
        for (tw_str rest = contents(files[i]); rest.len;)
            ran += run_group(tw_json_parse(&arena, tw_str_split(&rest, TW_STR("\n")), NULL), false);
        cr_expect_gt(ran, 30);
    }
}

#define JSON(...) #__VA_ARGS__

Test(schema, faults_say_where_and_what)
{
    // clang-format off
    const char *cases[][3] = {
        {JSON({"required": ["id", "status"]}), JSON({"id": 1}), "at '': missing property 'status'"},
        {JSON({"properties": {"a": {"items": {"type": ["string", "null"]}}}}),
         JSON({"a": ["x", 1]}), "at '/a/1': got number, want null or string"},
        {JSON({"additionalProperties": false, "required": ["a"]}), JSON({"b\n": 1}),
         "at '': missing property 'a'; at '/b\\u000a': is not allowed"},
        {JSON({"anyOf": [{"type": "string", "maxLength": 1}, {"type": "null"}]}), JSON("é\u0000"),
         "at '': has 2 characters, more than 1"},
        {JSON({"anyOf": [{"const": 1}, {"const": 2}]}), "3",
         "at '': matches no alternative of anyOf"},
        {JSON({"enum": ["a", 1.0]}), "2", "at '': must be one of [\"a\",1]"},
        {JSON({"maximum": 9007199254740992}), "9007199254740993",
         "at '': must be at most 9007199254740992"},
        {JSON({"multipleOf": 0.01, "minimum": 0}), "19.99", ""},
        {JSON({"uniqueItems": true}), JSON([{"a": 1, "b": 2}, 0, {"b": 2.0, "a": 1}]),
         "at '': items 0 and 2 are equal"},
        {JSON({"type": "string", "nullable": true, "x-own": 1}), "null", ""},
        {JSON({"pattern": "^[^]\\ud83d\\ude00\\u{e9}\\p{gc=Letter}[.-\\d]$"}), JSON("\n😀éж-"), ""},
        {JSON({"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#a", "type": "null",
               "definitions": {"a": {"$id": "#a", "dependencies": {"x": ["y"]}}}}),
         JSON({"x": 1}), "at '': missing property 'y'"},
    };
    // clang-format on
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_str why;
        validate(cases[i][0], cases[i][1], &why);
        cr_expect_str_eq(why.ptr, cases[i][2]);
    }
}

Test(schema, what_cannot_be_enforced_is_refused_by_name)
{
    // clang-format off
    const char *cases[][2] = {
        {JSON({"requird": []}), "\"requird\" is not supported; did you mean \"required\"?"},
        {JSON({"items": {"$recursiveRef": "#"}}), "schema.items: the keyword \"$recursiveRef\""},
        {JSON({"$ref": "other.json"}), "$ref \"other.json\" is outside this schema"},
        {JSON({"$ref": "#/$defs/gone"}), "points to nothing"},
        {JSON({"anyOf": [{"$ref": "#"}]}), "$ref loops"},
        {JSON({"$schema": "http://json-schema.org/draft-04/schema#"}), "other dialects"},
        {JSON({"type": "strng"}), "did you mean \"string\"?"},
        {JSON({"exclusiveMinimum": true}), "schema.exclusiveMinimum must be a number"},
        {JSON({"multipleOf": 0}), "must be above 0"},
        {JSON({"pattern": "("}), "schema.pattern: bad regular expression"},
        {JSON({"properties": {"a": "string"}}), "schema.properties.a must be a schema"},
        {JSON({"required": null}), "schema.required must be given a value"},
        {JSON({"minItems": 1, "minItems": 2}), "set twice"},
        {JSON({"allOf": [{"$anchor": "a"}, {"$anchor": "a"}]}), "the same $id or anchor"},
    };
    // clang-format on
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        cr_expect_null(compile(cases[i][0]));
        cr_assert_eq(problems.errors, 1, "%s", cases[i][0]);
        cr_expect(strstr(problems.items[0].text, cases[i][1]), "%s", problems.items[0].text);
    }
}

static const char *repeated(const char *open, size_t times, const char *middle, const char *close)
{
    tw_buf text = {0};
    for (size_t i = 0; i < times; i++) tw_buf_add(&text, tw_str_of(open));
    tw_buf_add(&text, tw_str_of(middle));
    for (size_t i = 0; i < times; i++) tw_buf_add(&text, tw_str_of(close));
    return tw_buf_finish(&text, &arena).ptr;
}

Test(schema, deep_recursive_alternatives_and_long_arrays_are_decided)
{
    // clang-format off
    const char *tree = JSON({"oneOf": [{"properties": {"of": {"$ref": "#"}, "op": {"const": "a"}}},
                                       {"properties": {"of": {"$ref": "#"}, "op": {"const": "b"}}}]});
    // clang-format on
    tw_str why;
    cr_expect_eq(
        validate(tree, repeated("{\"of\":", 100, "{\"op\":\"a\"}", ",\"op\":\"b\"}"), &why),
        TW_SCHEMA_VALID, "%s", why.ptr);
    tw_buf numbers = {0};
    for (int i = 0; i < 200000; i++) tw_buf_format(&numbers, "%c%d", i ? ',' : '[', i);
    tw_buf_byte(&numbers, ']');
    const char *list = tw_buf_finish(&numbers, &arena).ptr;
    cr_expect_eq(validate("{\"uniqueItems\":true}", list, &why), TW_SCHEMA_VALID);
    cr_expect_eq(
        validate("{\"items\":{\"enum\":[\"a long value that fills the text\"]}}", list, &why),
        TW_SCHEMA_INVALID);
    cr_expect_eq(tw_utf8_length(why), 201);
}

/* Definition i applies definition i + 1, `copies` times. */
static const char *chain(int length, int copies, const char *last)
{
    tw_buf text = {0};
    tw_buf_format(&text, "{\"$ref\":\"#/$defs/0\",\"$defs\":{");
    for (int i = 0; i < length; i++) {
        tw_buf_format(&text, "\"%d\":{\"allOf\":[true", i);
        for (int j = 0; j < copies; j++) tw_buf_format(&text, ",{\"$ref\":\"#/$defs/%d\"}", i + 1);
        tw_buf_format(&text, "]},");
    }
    tw_buf_format(&text, "\"%d\":%s}}", length, last);
    return tw_buf_finish(&text, &arena).ptr;
}

Test(schema, work_and_depth_are_bounded)
{
    tw_str why;
    cr_expect_eq(validate(chain(60, 2, "true"), "1", &why), TW_SCHEMA_GAVE_UP);
    cr_expect_str_eq(why.ptr, "the schema takes too many steps");
    cr_expect_eq(
        validate(chain(20, 1, "{\"items\":{\"$ref\":\"#\"}}"), repeated("[", 100, "", "]"), &why),
        TW_SCHEMA_GAVE_UP);
    cr_expect_str_eq(why.ptr, "the schema nests too deep");
    cr_expect_null(compile(chain(2000, 1, "true")));
    cr_expect_eq(validate("{\"not\":{\"pattern\":\"^(a|aa)+$\"}}",
                          "\"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!\"", &why),
                 TW_SCHEMA_GAVE_UP);
    cr_expect_eq(validate("true", "{", &why), TW_SCHEMA_NOT_JSON);
}
