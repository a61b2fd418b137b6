/* Writes the key tables of docs/configuration.md, and docs/tailwise.schema.json, from the key
 * table, and fails when the files differ. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "cfg/values.h"
#include "cfg/yaml.h"
#include "core/base/file.h"
#include "score/rules/schema/schema.h"
#include "tests/unit/cfg/loading.h"

#define ARENA (tw_loading_problems.arena)
#define FORMAT(...) (tw_str_format(ARENA, __VA_ARGS__).ptr)
#define DURATION_SCHEMA \
    "{type: [string, integer], pattern: '^(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$', maximum: 0}"
#define PAIRS_SCHEMA "{type: object, additionalProperties: {type: [string, number, boolean]}}"

TestSuite(config_reference, .fini = tw_loading_end);

static const struct {
    const char *word, *schema;
} types[] = {
    [TW_KEY_TEXT] = {"text", "type: string"},
    [TW_KEY_NAME] = {"name", "{type: string, pattern: '^[A-Za-z0-9_-]+$'}"},
    [TW_KEY_VARIABLE] = {"variable", "{type: string, pattern: '^[A-Za-z0-9_]*$'}"},
    [TW_KEY_ADDRESS] = {"address", "{type: string, pattern: '^$|:[0-9]+$'}"},
    [TW_KEY_URL] = {"URL", "{type: string, pattern: '^$|^https?://'}"},
    [TW_KEY_PATH] = {"path", "type: string"},
    [TW_KEY_FILE] = {"path", "type: string"},
    [TW_KEY_BOOL] = {"boolean", "type: boolean"},
    [TW_KEY_CHOICE] = {"", "type: string"},
    /* YAML 1.2 reads 100_000 as text. */
    [TW_KEY_INT] = {"integer", "{type: [integer, string], pattern: '^[0-9_]+$'}"},
    [TW_KEY_SIZE] = {"size", "{type: [integer, string], pattern: '^[0-9._]+ ?([KMGT]i?)?B?$'}"},
    [TW_KEY_DURATION] = {"duration", DURATION_SCHEMA},
    [TW_KEY_REAL] = {"number", "type: number"},
    [TW_KEY_BACKOFF] = {"waits", "{type: array, items: " DURATION_SCHEMA "}"},
    [TW_KEY_NAMES] = {"list of text", "{type: array, items: {type: string}}"},
    [TW_KEY_PAIRS] = {"mapping", PAIRS_SCHEMA},
    [TW_KEY_HEADERS] = {"mapping", PAIRS_SCHEMA},
    [TW_KEY_BLOCK] = {"block", "type: [object, array]"},
    [TW_KEY_SECTION] = {"", "{type: [object, 'null'], additionalProperties: false}"},
    [TW_KEY_LIST] = {"list", "type: array"},
    [TW_KEY_MAP] = {"mapping", "type: object"},
};

static cJSON *from_yaml(const char *text)
{
    cJSON *tree = tw_yaml_parse(tw_str_of(text), &tw_loading_problems);
    cr_assert(tree, "%s", text);
    return tree;
}

static void add_text(cJSON *parent, const char *key, const char *text)
{
    tw_json_add_text(ARENA, parent, key, tw_str_of(text));
}

static cJSON *schema_of(const tw_key *key);

static cJSON *schema_of_members(const tw_key *section)
{
    cJSON *schema = from_yaml(types[TW_KEY_SECTION].schema), *required = NULL;
    cJSON *properties = tw_json_add_object(ARENA, schema, "properties");
    for (const tw_key *key = section->members; key->name; key++) {
        tw_json_add_node(ARENA, properties, key->name, schema_of(key));
        if (key->instead)
            tw_json_add_node(
                ARENA, schema, "anyOf",
                from_yaml(FORMAT("[{required: [%s]}, {required: [%s]}]", key->name, key->instead)));
        if (!key->required || key->instead) continue;
        if (!required) required = tw_json_add_array(ARENA, schema, "required");
        add_text(required, NULL, key->name);
    }
    return schema;
}

static cJSON *schema_of(const tw_key *key)
{
    if (key->type == TW_KEY_SECTION) return schema_of_members(key);
    cJSON *schema = from_yaml(types[key->type].schema);
    add_text(schema, "description", key->doc);
    if (key->preset) tw_json_add_node(ARENA, schema, "default", from_yaml(key->preset));
    if (key->type == TW_KEY_INT || key->type == TW_KEY_REAL || key->type == TW_KEY_SIZE) {
        tw_json_add_real(ARENA, schema, "minimum", key->min);
        if (key->max > 0) tw_json_add_real(ARENA, schema, "maximum", key->max);
    }
    cJSON *choices = key->choices ? tw_json_add_array(ARENA, schema, "enum") : NULL;
    for (size_t i = 0; choices && key->choices[i]; i++) add_text(choices, NULL, key->choices[i]);
    if (key->members)
        tw_json_add_node(ARENA, schema, key->type == TW_KEY_LIST ? "items" : "additionalProperties",
                         schema_of_members(key));
    return schema;
}

static const cJSON *whole_schema(void)
{
    cJSON *schema = from_yaml("{$schema: 'https://json-schema.org/draft/2020-12/schema', "
                              "title: tailwise configuration}");
    for (const cJSON *member = schema_of(&tw_config_root)->child; member; member = member->next)
        tw_json_add_node(ARENA, schema, member->string, member);
    return schema;
}

static const char *type_cell(const tw_key *key)
{
    const char *cell = types[key->type].word;
    for (size_t i = 0; key->choices && key->choices[i]; i++)
        cell = FORMAT("%s%s`%s`", cell, i ? ", " : "", key->choices[i]);
    if (key->type == TW_KEY_DURATION) return key->min > 0 ? cell : "duration, or 0";
    if (key->type == TW_KEY_SIZE)
        return FORMAT("size, %s to %s", tw_size_format(ARENA, key->min).ptr,
                      tw_size_format(ARENA, key->max).ptr);
    if (key->max > 0 && key->max < INT32_MAX)
        return FORMAT("%s, %g to %g", cell, key->zero_is_default ? 1 : key->min, key->max);
    return key->min > 0 ? FORMAT("%s, from %g", cell, key->min) : cell;
}

typedef struct {
    tw_buf keys, variables;
} tables;

static void add_rows(tables *out, const tw_key *section, const char *prefix)
{
    for (const tw_key *key = section->members; key->name; key++) {
        const char *path = FORMAT("%s%s", prefix, key->name);
        const char *preset = key->preset ? FORMAT("`%s`", key->preset) : "";
        if (key->variable) tw_buf_format(&out->variables, "| `%s` | `%s` |\n", key->variable, path);
        if (key->type != TW_KEY_SECTION)
            tw_buf_format(&out->keys, "| `%s` | %s | %s | %s%s |\n", path, type_cell(key),
                          key->instead    ? FORMAT("required, or `%s`", key->instead)
                          : key->required ? "required"
                                          : preset,
                          key->doc,
                          key->zero_is_default ? " Zero or empty means the default." : "");
        if (key->members && key->type != TW_KEY_MAP)
            add_rows(out, key, FORMAT("%s%s.", path, key->type == TW_KEY_LIST ? "[]" : ""));
    }
}

/* Replaces what stands between <!-- name --> and <!-- end -->. */
static tw_str with_table(tw_str page, const char *name, const char *heading, tw_buf *rows)
{
    const char *marker = FORMAT("<!-- %s -->\n", name);
    tw_str before = tw_str_split(&page, tw_str_of(marker));
    tw_str_split(&page, TW_STR("<!-- end -->"));
    cr_assert(page.len, "the page lacks %s", marker);
    return tw_str_format(ARENA, "%.*s%s\n%s\n%s\n<!-- end -->%.*s", TW_FMT(before), marker, heading,
                         tw_buf_finish(rows, ARENA).ptr, TW_FMT(page));
}

static tw_str contents(const char *path)
{
    tw_buf text = {0};
    tw_error err;
    cr_assert(tw_file_read(path, &text, &err), "%s", err.message);
    return tw_buf_finish(&text, ARENA);
}

static void expect_current(const char *path, tw_str expected)
{
    if (getenv("TAILWISE_UPDATE_DOCS")) {
        FILE *file = fopen(path, "we");
        cr_assert(file && fwrite(expected.ptr, expected.len, 1, file) == 1 && fclose(file) == 0);
    }
    cr_expect(tw_str_eq(contents(path), expected),
              "%s differs from cfg/keys.c; regenerate it with\n"
              "TAILWISE_UPDATE_DOCS=1 " TW_BINARY_DIR "/unit_tests --filter 'config_reference/*'",
              path);
}

Test(config_reference, the_page_is_current)
{
    const char *path = TW_SOURCE_DIR "/docs/configuration.md";
    tables all = {0};
    add_rows(&all, &tw_config_root, "");
    tw_str page = with_table(contents(path), "keys",
                             "| Key | Type | Default | Meaning |\n|---|---|---|---|", &all.keys);
    page = with_table(page, "variables", "| Variable | Overrides |\n|---|---|", &all.variables);
    expect_current(path, page);
}

Test(config_reference, the_schema_is_current)
{
    char *text = cJSON_Print(whole_schema());
    tw_arena_own(ARENA, text, free);
    expect_current(TW_SOURCE_DIR "/docs/tailwise.schema.json", tw_str_format(ARENA, "%s\n", text));
}

static tw_schema_result validate(const cJSON *tree, tw_str *why)
{
    const tw_schema *schema = tw_schema_compile(whole_schema(), "schema", &tw_loading_problems);
    cr_assert(schema && tree, "%s", tw_loading_report());
    return tw_schema_validate(schema, ARENA, tw_json_print(ARENA, tree), why);
}

Test(config_reference, the_schema_takes_the_examples_and_refuses_mistakes)
{
    tw_str why;
    glob_t files;
    cr_assert_eq(glob(TW_SOURCE_DIR "/docs/examples/*.yaml", 0, NULL, &files), 0);
    for (char **path = files.gl_pathv; *path; path++)
        if (!strstr(*path, ".cases."))
            cr_expect_eq(validate(tw_yaml_read(*path, &tw_loading_problems), &why), TW_SCHEMA_VALID,
                         "%s: %s", *path, why.ptr);
    globfree(&files);
    const char *mistakes[] = {"servr: {}", "server: {workers: 0}", "otlp: {max_wait: 5}",
                              "exporters: [{name: a}]", "queue: {replicas: 9}"};
    for (size_t i = 0; i < TW_COUNT(mistakes); i++)
        cr_expect_eq(validate(from_yaml(mistakes[i]), &why), TW_SCHEMA_INVALID, "%s", mistakes[i]);
}
