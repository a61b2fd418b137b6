#include "score/operations/labelled.h"

#include "score/operations/descriptor.h"

/* The first three arguments of a tw_setting_* reader. */
#define MEMBER(name) problems, tw_json_get(row, name), name

static tw_str text_of(tw_problems *problems, const cJSON *node, const char *path)
{
    const char *text = NULL;
    tw_setting_text(problems, node, path, &text);
    return tw_str_of(text);
}

/* Anything but a scalar becomes an empty value, which no descriptor takes. */
static tw_value value_of(tw_arena *arena, const cJSON *node)
{
    int64_t integer;
    if (cJSON_IsString(node)) return TW_STRING_VALUE(tw_json_text(arena, node));
    if (cJSON_IsBool(node)) return TW_BOOL_VALUE(cJSON_IsTrue(node));
    if (tw_json_int(node, &integer)) return TW_INT_VALUE(integer);
    return tw_json_is_number(node) ? TW_DOUBLE_VALUE(tw_json_real(node, 0)) : (tw_value){0};
}

static void put_attributes(tw_problems *problems, const cJSON *node, const char *path, tw_buf *out,
                           uint32_t field)
{
    if (!tw_setting_map(problems, node, path, NULL)) return;
    for (const cJSON *member = node->child; member; member = member->next)
        tw_attribute_put(out, field, tw_json_key(problems->arena, member),
                         value_of(problems->arena, member));
}

static tw_descriptor_context read_context(tw_problems *problems,
                                          const tw_operations_options *options, const cJSON *row)
{
    tw_buf resource = {0}, scope = {0};
    size_t opened = tw_wire_open(&resource, TW_FIELD_ENVELOPE);
    tw_str service = text_of(MEMBER("service"));
    if (service.len)
        tw_attribute_put(&resource, TW_FIELD_RESOURCE_ATTRIBUTES, TW_STR("service.name"),
                         TW_STRING_VALUE(service));
    put_attributes(MEMBER("resource"), &resource, TW_FIELD_RESOURCE_ATTRIBUTES);
    tw_wire_close(&resource, opened);
    opened = tw_wire_open(&scope, TW_FIELD_ENVELOPE);
    tw_wire_put_bytes(&scope, TW_FIELD_SCOPE_NAME, text_of(MEMBER("scope_name")));
    tw_wire_put_bytes(&scope, TW_FIELD_SCOPE_VERSION, text_of(MEMBER("scope_version")));
    tw_wire_close(&scope, opened);
    tw_descriptor_context of_resource = tw_descriptor_of_resource(
        problems->arena, options, tw_buf_finish(&resource, problems->arena));
    return tw_descriptor_of_scope(&of_resource, tw_buf_finish(&scope, problems->arena));
}

static tw_str read_state(tw_problems *problems, const tw_operations_options *options,
                         const cJSON *row, tw_str name)
{
    int kind = 0, status = 0;
    tw_buf attributes = {0};
    tw_setting_choice(MEMBER("kind"), tw_descriptor_kinds, &kind);
    tw_setting_choice(MEMBER("status"), tw_descriptor_statuses, &status);
    put_attributes(MEMBER("attributes"), &attributes, TW_FIELD_SPAN_ATTRIBUTES);
    tw_span span = {.attributes = tw_buf_finish(&attributes, problems->arena),
                    .name = name,
                    .kind = (uint32_t)kind,
                    .status = (tw_status)status};
    tw_descriptor_context context = read_context(problems, options, row);
    tw_descriptor descriptor;
    tw_descriptor_read(&descriptor, &context, &span);
    if (tw_descriptor_fits(&descriptor)) return tw_descriptor_state(problems->arena, &descriptor);
    tw_problems_add(problems, NULL,
                    "this operation would be skipped: a text is over %d bytes, a value is not a "
                    "scalar, or the whole is over jevtraces.max_state_bytes",
                    TW_OPERATION_MAX_TEXT_BYTES);
    return (tw_str){0};
}

static void read_expected(tw_problems *problems, const cJSON *node, tw_expectation *expected)
{
    const char *questions[TW_OPERATION_SCORES + 1] = {0};
    for (size_t i = 0; i < TW_OPERATION_SCORES; i++) questions[i] = tw_operation_scores[i].question;
    bool is_list = cJSON_IsArray(node) && cJSON_GetArraySize(node) == TW_OPERATION_SCORES;
    if (!is_list && !cJSON_IsObject(node)) {
        tw_problems_add(problems, NULL,
                        "\"expected\" must give true, false or null for %s, %s and %s, as a list "
                        "or by name",
                        questions[0], questions[1], questions[2]);
        return;
    }
    if (!is_list) tw_setting_map(problems, node, "expected", questions);
    for (size_t i = 0; i < TW_OPERATION_SCORES; i++) {
        const cJSON *label =
            is_list ? cJSON_GetArrayItem(node, (int)i) : tw_json_get(node, questions[i]);
        bool yes;
        if (tw_setting_bool(problems, label, tw_setting_path(problems, "expected", questions[i]),
                            &yes))
            expected[i] = yes ? TW_EXPECTS_YES : TW_EXPECTS_NO;
    }
}

static bool read_row(tw_arena *arena, const tw_operations_options *options, const cJSON *row,
                     tw_labelled_operation *out, tw_error *err)
{
    tw_problems *problems = &(tw_problems){.arena = arena};
    tw_str name = text_of(MEMBER("name")), id = text_of(MEMBER("id"));
    if (!name.len) tw_problems_add(problems, NULL, "an operation needs a \"name\"");
    out->id = id.len ? id : name;
    out->state = read_state(problems, options, row, name);
    read_expected(problems, tw_json_get(row, "expected"), out->expected);
    return !problems->errors || tw_fail(err, TW_INVALID, "%s", problems->items[0].text);
}

typedef struct {
    tw_json_reader reader;
    bool in_array;
} cursor;

static cursor cursor_of(tw_str text)
{
    cursor self = {.reader = tw_json_reader_of(text)};
    self.in_array = tw_json_read_more(&self.reader) && *self.reader.at == '[';
    if (self.in_array) tw_json_read(&self.reader);
    return self;
}

/* The next row's text. Empty at the end, and after a syntax error. */
static tw_str next_row(cursor *self)
{
    tw_json_reader *reader = &self->reader;
    if ((self->in_array && !tw_json_read_next(reader)) || !tw_json_read_more(reader))
        return (tw_str){0};
    tw_str text = tw_json_skip(reader, tw_json_read(reader));
    return reader->problem ? (tw_str){0} : text;
}

bool tw_labelled_operations_begin(tw_str text)
{
    tw_arena arena = {0};
    cursor rows = cursor_of(text);
    const cJSON *row = tw_json_parse(&arena, next_row(&rows), NULL);
    bool is_operation = tw_json_get(row, "expected") && !tw_json_get(row, "question");
    tw_json_read_close(&rows.reader, &(tw_error){0});
    tw_arena_fini(&arena);
    return is_operation;
}

bool tw_labelled_operations_read(tw_arena *arena, const tw_operations_options *options, tw_str text,
                                 tw_labelled_operations *rows, tw_error *err)
{
    cursor self = cursor_of(text);
    for (tw_str json; (json = next_row(&self)).len;) {
        const cJSON *row = tw_json_parse(arena, json, err);
        if (!row || !read_row(arena, options, row, TW_PUSH(arena, rows->items, rows->count), err))
            return tw_json_read_close(&self.reader, err)
                   && tw_wrap(err, "line %zu", tw_json_line_of(&self.reader, json.ptr));
    }
    return tw_json_read_end(&self.reader, err);
}
