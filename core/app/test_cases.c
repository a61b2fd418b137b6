#include "core/app/test_cases.h"

#include "cfg/fill.h"
#include "cfg/yaml.h"
#include "core/trace/redact/redact.h"

/* Chosen so that neither the random floor nor a probabilistic policy with the default salt picks
 * it at any share up to 99%: a case then says the same whatever those shares are. */
#define UNLUCKY_TRACE_ID "bfbecec85b76726ed000000000000000"

#define SPAN(field) offsetof(tw_case_span, field)
#define EXPECT(field) offsetof(tw_expectation, field)
#define CASE(field) offsetof(tw_test_case, field)
#define FILE_KEY(field) offsetof(tw_test_cases, field)

static const tw_key span_keys[] = {
    {"name", TW_KEY_TEXT, SPAN(name), .required = true},
    {"parent", TW_KEY_TEXT, .offset = SPAN(parent)},
    {"start", TW_KEY_DURATION, SPAN(start_ms), .preset = "0"},
    {"duration", TW_KEY_DURATION, SPAN(duration_ms), .preset = "1ms"},
    {"status", TW_KEY_CHOICE, SPAN(status), .choices = TW_NAMES("unset", "ok", "error")},
    {"attributes", TW_KEY_BLOCK, .offset = SPAN(attributes)},
    {0},
};

static const tw_key expect_keys[] = {
    {"verdict", TW_KEY_CHOICE, EXPECT(verdict), .choices = TW_NAMES("any", "keep", "drop")},
    {"rule", TW_KEY_TEXT, .offset = EXPECT(rule)},
    {"policies", TW_KEY_NAMES, .offset = EXPECT(policies)},
    {"rules", TW_KEY_NAMES, .offset = EXPECT(rules)},
    {0},
};

static const tw_key case_keys[] = {
    {"name", TW_KEY_TEXT, CASE(name), .required = true},
    {"expect", TW_KEY_SECTION, CASE(expect), .members = expect_keys},
    {"spans", TW_KEY_LIST, CASE(spans), .members = span_keys, .entry_size = sizeof(tw_case_span),
     .count_offset = CASE(span_count)},
    {"resource", TW_KEY_BLOCK, .offset = CASE(resource)},
    {"trace_id", TW_KEY_TEXT, CASE(trace_id), .preset = "'" UNLUCKY_TRACE_ID "'"},
    {"run", TW_KEY_BLOCK, .offset = CASE(run)},
    {"file", TW_KEY_PATH, .offset = CASE(file)},
    {"repeat", TW_KEY_INT, CASE(repeat), .preset = "1", .min = 1, .max = 100000},
    {0},
};

static const tw_key file_keys[] = {
    {"config", TW_KEY_PATH, .offset = FILE_KEY(config_path)},
    {"cases", TW_KEY_LIST, FILE_KEY(cases), .members = case_keys,
     .entry_size = sizeof(tw_test_case), .count_offset = FILE_KEY(count)},
    {0},
};

tw_test_cases tw_test_cases_read(const char *path, tw_problems *problems)
{
    static const tw_key root = {"", TW_KEY_SECTION, .members = file_keys};
    tw_test_cases file = {0};
    cJSON *tree = tw_yaml_read(path, problems);
    tw_fill(&root, tree, path, problems, &file);
    file.tree = tree;
    if (!file.count && !problems->errors)
        tw_problems_add(problems, NULL, "cases must list at least one case");
    return file;
}

/* Field numbers of OTLP's Span, Status, ArrayValue and AnyValue. */
enum { TRACE_ID = 1, SPAN_ID = 2, PARENT_ID = 4, NAME = 5, START = 7, END = 8, STATUS = 15 };
enum { STATUS_CODE = 3, ARRAY_VALUES = 1, KEY_VALUE_VALUE = 2 };

/* YAML's types carry over, as they would from an SDK: 5 is an integer, 5.0 a double, "5" text. */
static tw_value value_of(tw_arena *arena, const cJSON *node)
{
    int64_t integer;
    if (cJSON_IsBool(node)) return TW_BOOL_VALUE(cJSON_IsTrue(node));
    if (tw_json_is_number(node))
        return tw_str_to_i64(tw_str_of(node->valuestring), &integer)
                   ? TW_INT_VALUE(integer)
                   : TW_DOUBLE_VALUE(node->valuedouble);
    if (cJSON_IsString(node)) return TW_STRING_VALUE(tw_json_text(arena, node));
    if (!cJSON_IsArray(node)) return TW_STRING_VALUE(tw_json_print(arena, node));
    tw_buf items = {0};
    for (const cJSON *item = node->child; item; item = item->next) {
        tw_buf pair = {0};
        tw_attribute_put(&pair, 1, TW_STR(""), value_of(arena, item));
        tw_str key_value = tw_wire_find(tw_buf_str(&pair), 1).bytes;
        tw_wire_put_bytes(&items, ARRAY_VALUES, tw_wire_find(key_value, KEY_VALUE_VALUE).bytes);
        tw_buf_fini(&pair);
    }
    return (tw_value){.kind = TW_VALUE_ARRAY, .text = tw_buf_finish(&items, arena)};
}

static bool put_attributes(tw_buf *out, tw_arena *arena, uint32_t field, const cJSON *map,
                           tw_error *err)
{
    if (!map) return true;
    if (!cJSON_IsObject(map))
        return tw_fail(err, TW_INVALID, "attributes must be a mapping of keys to values");
    for (const cJSON *member = map->child; member; member = member->next)
        tw_attribute_put(out, field, tw_json_key(arena, member), value_of(arena, member));
    return true;
}

/* A span's id is its place in the list, from 1. */
static bool find_parent(const tw_test_case *item, size_t index, uint64_t *parent, tw_error *err)
{
    const char *name = item->spans[index].parent;
    *parent = name[0] ? index : index > 0;
    if (!name[0]) return true;
    while (*parent && strcmp(item->spans[*parent - 1].name, name) != 0) --*parent;
    return *parent || tw_fail(err, TW_INVALID, "no earlier span is named \"%s\"", name);
}

static bool put_span(tw_buf *out, tw_arena *arena, const tw_test_case *item, size_t index,
                     tw_error *err)
{
    const uint64_t epoch_ms = 1700000000000, ns_per_ms = 1000000;
    const tw_case_span *span = &item->spans[index];
    tw_trace_id trace;
    uint64_t id = index + 1, parent, start_ms = epoch_ms + (uint64_t)span->start_ms;
    if (!tw_str_unhex(tw_str_of(item->trace_id), &trace, sizeof trace))
        return tw_fail(err, TW_INVALID, "trace_id must be 32 hexadecimal digits");
    if (!find_parent(item, index, &parent, err)) return false;
    size_t opened = tw_wire_open(out, TW_FIELD_CHILDREN);
    tw_wire_put_bytes(out, TRACE_ID, (tw_str){(const char *)&trace, sizeof trace});
    tw_wire_put_bytes(out, SPAN_ID, (tw_str){(const char *)&id, sizeof id});
    if (parent) tw_wire_put_bytes(out, PARENT_ID, (tw_str){(const char *)&parent, sizeof parent});
    tw_wire_put_bytes(out, NAME, tw_str_of(span->name));
    tw_wire_put_number(out, START, TW_WIRE_FIXED64, start_ms * ns_per_ms);
    tw_wire_put_number(out, END, TW_WIRE_FIXED64,
                       (start_ms + (uint64_t)span->duration_ms) * ns_per_ms);
    size_t status = tw_wire_open(out, STATUS);
    tw_wire_put_number(out, STATUS_CODE, TW_WIRE_VARINT, (uint64_t)span->status);
    tw_wire_close(out, status);
    bool ok = put_attributes(out, arena, TW_FIELD_SPAN_ATTRIBUTES, span->attributes, err);
    tw_wire_close(out, opened);
    return ok;
}

static bool encode_request(tw_buf *out, tw_arena *arena, const tw_test_case *item, tw_error *err)
{
    size_t resource_spans = tw_wire_open(out, TW_FIELD_RESOURCES);
    size_t resource = tw_wire_open(out, TW_FIELD_ENVELOPE);
    bool ok = put_attributes(out, arena, TW_FIELD_RESOURCE_ATTRIBUTES, item->resource, err)
              || tw_wrap(err, "resource");
    tw_wire_close(out, resource);
    size_t scope_spans = tw_wire_open(out, TW_FIELD_CHILDREN);
    for (size_t i = 0; ok && i < item->span_count; i++)
        ok = put_span(out, arena, item, i, err) || tw_wrap(err, "spans[%zu]", i);
    tw_wire_close(out, scope_spans);
    tw_wire_close(out, resource_spans);
    return ok;
}

static bool row_from_spans(tw_arena *arena, const tw_test_case *item,
                           const tw_reader_options *options, tw_input_row *row, tw_error *err)
{
    tw_buf request = {0};
    bool ok = encode_request(&request, arena, item, err);
    tw_otlp_body body = {.signal = TW_SIGNAL_SPANS, .bytes = tw_buf_finish(&request, arena)};
    tw_trace_set set = {0};
    if (ok) body.bytes = tw_redact_otlp(options->redactor, arena, body.signal, body.bytes);
    if (!ok || !tw_trace_set_add(&set, arena, &body, err)) return false;
    if (!set.count) return tw_fail(err, TW_INVALID, "trace_id must not be all zeros");
    tw_run *run = TW_NEW(arena, tw_run, 1);
    row->trace = &set.traces[0];
    if (tw_run_read(arena, options, row->trace, run, &(tw_error){0})) row->run = run;
    return true;
}

static bool row_from_run(tw_arena *arena, const tw_test_case *item,
                         const tw_reader_options *options, tw_input_row *row, tw_error *err)
{
    tw_run *run = TW_NEW(arena, tw_run, 1);
    row->run = run;
    if (!tw_run_from_json(arena, tw_json_print(arena, item->run), run, err))
        return tw_wrap(err, "run");
    tw_redact_run(options->redactor, arena, run);
    if (!run->trace_id.len) run->trace_id = tw_str_of(item->trace_id);
    return true;
}

static bool row_from_file(tw_arena *arena, const char *path, const tw_reader_options *options,
                          tw_input_row *row, tw_error *err)
{
    tw_input input;
    if (!tw_input_read(arena, (tw_names){&path, 1}, options, &input, err)) return false;
    if (input.row_count != 1)
        return tw_fail(err, TW_INVALID, "%s holds %zu traces, not one", path, input.row_count);
    *row = input.rows[0];
    return true;
}

static bool build_row(tw_arena *arena, const tw_test_case *item, const tw_reader_options *options,
                      tw_input_row *row, tw_error *err)
{
    const tw_expectation *expect = &item->expect;
    if (!expect->verdict && !expect->rule[0] && !expect->policies.items && !expect->rules.items)
        return tw_fail(err, TW_INVALID, "expect needs a verdict, rule, policies or rules");
    if ((item->span_count > 0) + (item->run != NULL) + (item->file[0] != '\0') != 1)
        return tw_fail(err, TW_INVALID, "give exactly one of spans, run and file");
    if (item->span_count) return row_from_spans(arena, item, options, row, err);
    if (item->resource) return tw_fail(err, TW_INVALID, "resource applies only to spans");
    if (item->run) return row_from_run(arena, item, options, row, err);
    return row_from_file(arena, item->file, options, row, err);
}

tw_input_row *tw_test_cases_build(const tw_test_cases *file, const tw_reader_options *options,
                                  tw_problems *problems)
{
    tw_input_row *rows = TW_NEW(problems->arena, tw_input_row, file->count);
    const cJSON *node = tw_json_get(file->tree, "cases")->child;
    for (size_t i = 0; i < file->count; i++, node = node->next) {
        tw_error err;
        if (!build_row(problems->arena, &file->cases[i], options, &rows[i], &err))
            tw_problems_add(problems, node, "cases[%zu]: %s", i, err.message);
    }
    return rows;
}
