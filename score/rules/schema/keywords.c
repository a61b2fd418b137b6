/* Reading a subschema's keywords. */
#include "score/rules/fingerprint.h"
#include "score/rules/schema/compiler.h"
#include "score/rules/schema/pattern.h"

/* One keyword's value, or a part of it. */
typedef struct {
    tw_schema_compiler *compiler;
    tw_schema *schema;
    const cJSON *node;
    const char *path;
} place;

#define SETTING(at) (at).compiler->problems, (at).node, (at).path

static void must_be(place at, const char *what)
{
    tw_problems_add(at.compiler->problems, at.node, "%s must be %s", at.path, what);
}

static place inside(place at, const cJSON *node, size_t index)
{
    tw_problems *problems = at.compiler->problems;
    at.path = cJSON_IsObject(at.node) ? tw_setting_path(problems, at.path, node->string)
                                      : tw_setting_index(problems, at.path, index);
    at.node = node;
    return at;
}

static void read_schema(place at, void *out)
{
    *(tw_schema **)out = tw_schema_read(at.compiler, at.node, at.path, at.schema->resource);
}

static void read_list(place at, void *out)
{
    if (!tw_setting_list(SETTING(at))) return;
    if (!at.node->child) must_be(at, "a list of at least one schema");
    size_t index = 0;
    for (const cJSON *item = at.node->child; item; item = item->next)
        read_schema(inside(at, item, index++),
                    &tw_schema_entries_add(out, at.compiler->arena, NULL)->schema);
}

static const cJSON *first_member(place at)
{
    return tw_setting_map(SETTING(at), NULL) ? at.node->child : NULL;
}

static void read_map(place at, void *out)
{
    for (const cJSON *member = first_member(at); member; member = member->next)
        read_schema(inside(at, member, 0),
                    &tw_schema_entries_add(out, at.compiler->arena, member->string)->schema);
}

static void read_definitions(place at, void *unused)
{
    (void)unused;
    read_map(at, &(tw_schema_entries){0});
}

static tw_schema_pattern compile_pattern(place at, const char *source, tw_str text)
{
    tw_arena *arena = at.compiler->arena;
    tw_error err;
    const tw_regex *regex = tw_regex_compile(arena, tw_pattern_from_ecma(arena, text), &err);
    if (!regex) tw_problems_add(at.compiler->problems, at.node, "%s: %s", at.path, err.message);
    return (tw_schema_pattern){source, regex};
}

static void read_pattern(place at, void *out)
{
    const char *source;
    if (tw_setting_text(SETTING(at), &source))
        *(tw_schema_pattern *)out = compile_pattern(at, source, tw_str_of(source));
}

static void read_pattern_map(place at, void *out)
{
    tw_schema_entries *entries = out;
    read_map(at, entries);
    const cJSON *member = at.node->child;
    for (size_t i = 0; i < entries->count; i++, member = member->next)
        entries->items[i].pattern = compile_pattern(inside(at, member, 0), entries->items[i].name,
                                                    tw_json_key(at.compiler->arena, member));
}

static void read_names(place at, void *out)
{
    tw_setting_names(SETTING(at), out);
}

/* `dependencies` is the older keyword for both kinds, told apart by each value's type. */
static void read_dependencies(place at, void *unused)
{
    (void)unused;
    tw_arena *arena = at.compiler->arena;
    for (const cJSON *member = first_member(at); member; member = member->next) {
        const char *name = member->string;
        if (cJSON_IsArray(member))
            read_names(inside(at, member, 0),
                       &tw_schema_entries_add(&at.schema->dependent_required, arena, name)->names);
        else
            read_schema(inside(at, member, 0),
                        &tw_schema_entries_add(&at.schema->dependent_schemas, arena, name)->schema);
    }
}

/* Before 2020-12, a list in `items` was prefixItems, and additionalItems covered the rest. */
static void read_items(place at, void *out)
{
    if (cJSON_IsArray(at.node))
        read_list(at, &at.schema->prefix_items);
    else
        read_schema(at, out);
}

static void read_additional_items(place at, void *out)
{
    if (cJSON_IsArray(tw_json_get(at.schema->source, "items"))) read_schema(at, out);
}

static void add_type(place at, unsigned *types)
{
    int index = 0; /* YAML reads an unquoted null as a value, not a name */
    if (cJSON_IsNull(at.node) || tw_setting_choice(SETTING(at), tw_schema_type_names, &index))
        *types |= 1U << index;
}

static void read_types(place at, void *out)
{
    size_t index = 0;
    if (!cJSON_IsArray(at.node))
        add_type(at, out);
    else if (!at.node->child)
        must_be(at, "a type, or a list of at least one");
    else
        for (const cJSON *item = at.node->child; item; item = item->next)
            add_type(inside(at, item, index++), out);
    /* OpenAPI 3.0's way to allow null. */
    if (cJSON_IsTrue(tw_json_get(at.schema->source, "nullable"))) *(unsigned *)out |= TW_TYPE_NULL;
}

static void add_value(tw_arena *arena, tw_schema_values *values, const cJSON *value)
{
    size_t cost = 0;
    values->types |= tw_schema_types_of(value);
    tw_id_map_mark(&values->fingerprints, arena, tw_json_fingerprint(arena, value, &cost));
}

static void read_const(place at, void *out)
{
    tw_schema_values *values = out;
    values->text = tw_json_print(at.compiler->arena, at.node).ptr;
    add_value(at.compiler->arena, values, at.node);
}

static void read_enum(place at, void *out)
{
    tw_schema_values *values = out;
    if (!tw_setting_list(SETTING(at))) return;
    values->text = tw_json_print(at.compiler->arena, at.node).ptr;
    for (const cJSON *item = at.node->child; item; item = item->next)
        add_value(at.compiler->arena, values, item);
}

static void read_number(place at, void *out)
{
    tw_arena *arena = at.compiler->arena;
    if (tw_json_is_number(at.node))
        *(tw_schema_number *)out = (tw_schema_number){
            tw_json_print(arena, at.node).ptr, at.node->valuedouble, tw_decimal_of(arena, at.node)};
    else
        must_be(at, "a number");
}

/* Draft 4's form, which some generators still emit, is a flag on `minimum` or `maximum`. */
static void read_exclusive(place at, void *out)
{
    if (cJSON_IsBool(at.node)) {
        const char *bound = out == &at.schema->above ? "minimum" : "maximum";
        if (cJSON_IsFalse(at.node)) return;
        const cJSON *number = tw_json_get(at.schema->source, bound);
        if (tw_json_is_number(number)) at.node = number;
    }
    read_number(at, out);
}

static void read_divisor(place at, void *out)
{
    const tw_schema_number *divisor = out;
    read_number(at, out);
    size_t digits = divisor->exact.digits.len;
    if (divisor->text
        && (divisor->exact.negative || !digits || digits > TW_DECIMAL_MAX_DIVISOR_DIGITS))
        must_be(at, "above 0, with at most 18 significant digits");
}

static void read_count(place at, void *out)
{
    tw_setting_int(SETTING(at), 0, INT64_MAX, out);
}

static void read_bool(place at, void *out)
{
    tw_setting_bool(SETTING(at), out);
}

static void read_text(place at, void *out)
{
    tw_setting_text(SETTING(at), out);
}

static void read_dialect(place at, void *unused)
{
    (void)unused;
    static const char *const drafts[] = {"draft/2020-12", "draft/2019-09", "draft-07", "draft-06"};
    tw_str uri = tw_json_text(at.compiler->arena, at.node);
    for (size_t i = 0; i < TW_COUNT(drafts); i++) {
        tw_str known = tw_str_format(at.compiler->arena, "://json-schema.org/%s/schema", drafts[i]);
        if (tw_str_find(uri, known)) return;
    }
    must_be(at, "draft 2020-12, 2019-09, 7 or 6; other dialects are not supported");
}

#define AT(field) offsetof(tw_schema, field)

/* A keyword with no reader asserts nothing by itself. */
static const struct {
    const char *name;
    void (*read)(place at, void *out);
    size_t offset;
} keywords[] = {
    {"$schema", read_dialect, 0},
    {"$ref", read_text, AT(ref.text)},
    {"$dynamicRef", read_text, AT(dynamic_ref.text)},
    {"$defs", read_definitions, 0},
    {"definitions", read_definitions, 0},
    {"allOf", read_list, AT(all_of)},
    {"anyOf", read_list, AT(any_of)},
    {"oneOf", read_list, AT(one_of)},
    {"not", read_schema, AT(negated)},
    {"if", read_schema, AT(condition)},
    {"then", read_schema, AT(then)},
    {"else", read_schema, AT(otherwise)},
    {"type", read_types, AT(types)},
    {"enum", read_enum, AT(allowed)},
    {"const", read_const, AT(constant)},
    {"minimum", read_number, AT(minimum)},
    {"maximum", read_number, AT(maximum)},
    {"exclusiveMinimum", read_exclusive, AT(above)},
    {"exclusiveMaximum", read_exclusive, AT(below)},
    {"multipleOf", read_divisor, AT(multiple_of)},
    {"minLength", read_count, AT(length.min)},
    {"maxLength", read_count, AT(length.max)},
    {"pattern", read_pattern, AT(pattern)},
    {"prefixItems", read_list, AT(prefix_items)},
    {"items", read_items, AT(items)},
    {"additionalItems", read_additional_items, AT(items)},
    {"unevaluatedItems", read_schema, AT(unevaluated_items)},
    {"contains", read_schema, AT(contains)},
    {"minContains", read_count, AT(contains_count.min)},
    {"maxContains", read_count, AT(contains_count.max)},
    {"minItems", read_count, AT(item_count.min)},
    {"maxItems", read_count, AT(item_count.max)},
    {"uniqueItems", read_bool, AT(unique_items)},
    {"properties", read_map, AT(properties)},
    {"patternProperties", read_pattern_map, AT(pattern_properties)},
    {"additionalProperties", read_schema, AT(additional_properties)},
    {"unevaluatedProperties", read_schema, AT(unevaluated_properties)},
    {"propertyNames", read_schema, AT(property_names)},
    {"minProperties", read_count, AT(property_count.min)},
    {"maxProperties", read_count, AT(property_count.max)},
    {"required", read_names, AT(required)},
    {"dependentRequired", read_dependencies, 0},
    {"dependentSchemas", read_dependencies, 0},
    {"dependencies", read_dependencies, 0},
};

/* Those that tw_schema_identify or `type` reads, the standard's annotations, and generators' own.
 */
static const char *const *const passive_keywords =
    TW_NAMES("$id", "$anchor", "$dynamicAnchor", "nullable", "$comment", "title", "description",
             "default", "examples", "deprecated", "readOnly", "writeOnly", "format",
             "contentEncoding", "contentMediaType", "contentSchema", "discriminator", "example",
             "id", "markdownDescription", "errorMessage", "gt", "ge", "lt", "le");

static void check_unread_keyword(place at)
{
    tw_arena *arena = at.compiler->arena;
    const char *name = at.node->string;
    if (tw_str_starts(tw_str_of(name), TW_STR("x-"))) return;
    for (const char *const *passive = passive_keywords; *passive; passive++)
        if (strcmp(*passive, name) == 0) return;
    const char *known[TW_COUNT(keywords) + 1] = {0};
    for (size_t i = 0; i < TW_COUNT(keywords); i++) known[i] = keywords[i].name;
    const char *hint = tw_setting_suggest(arena, name, known);
    if (!hint[0]) hint = tw_setting_suggest(arena, name, passive_keywords);
    tw_problems_add(at.compiler->problems, at.node, "%s: the keyword \"%s\" is not supported%s",
                    at.schema->path, name,
                    hint[0] ? hint : "; a keyword of your own must start with x-");
}

static void read_keyword(place at)
{
    size_t i = 0;
    while (i < TW_COUNT(keywords) && strcmp(keywords[i].name, at.node->string) != 0) i++;
    if (i == TW_COUNT(keywords))
        check_unread_keyword(at);
    else if (cJSON_IsNull(at.node) && keywords[i].read != read_const
             && keywords[i].read != read_types)
        must_be(at, "given a value");
    else
        keywords[i].read(at, (char *)at.schema + keywords[i].offset);
}

tw_schema *tw_schema_read(tw_schema_compiler *compiler, const cJSON *source, const char *path,
                          tw_schema_resource *resource)
{
    tw_arena *arena = compiler->arena;
    size_t slot = tw_id_map_add(&compiler->by_source, arena, (uintptr_t)source, compiler->count);
    if (slot < compiler->count) return compiler->all[slot];
    tw_schema *schema = TW_NEW(arena, tw_schema, 1);
    *TW_PUSH(arena, compiler->all, compiler->count) = schema;
    const tw_schema_range any = {0, INT64_MAX};
    *schema = (tw_schema){.source = source,
                          .path = path,
                          .rejects_all = cJSON_IsFalse(source),
                          .length = any,
                          .item_count = any,
                          .property_count = any,
                          .contains_count = {1, INT64_MAX}};
    tw_schema_identify(compiler, schema, resource);

    place at = {compiler, schema, source, path};
    if (cJSON_IsBool(source)) return schema;
    if (!cJSON_IsObject(source)) {
        must_be(at, "a schema: a mapping of keywords, true or false");
        return schema;
    }
    bool only_ref = compiler->ref_hides_siblings && tw_json_get(source, "$ref");
    for (const cJSON *member = first_member(at); member; member = member->next)
        if (member == tw_json_get(source, member->string)
            && (!only_ref || member->string[0] == '$' || !strcmp(member->string, "definitions")))
            read_keyword(inside(at, member, 0));
    return schema;
}
