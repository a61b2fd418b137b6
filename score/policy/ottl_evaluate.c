/* Conditions tested against wire bytes. */
#include "score/policy/ottl.h"

static const tw_ottl_path paths[] = {
    {"trace_id.string", TW_OTTL_SPAN, TW_OTTL_HEX, 1, 0},
    {"span_id.string", TW_OTTL_SPAN, TW_OTTL_HEX, 2, 0},
    {"trace_state", TW_OTTL_SPAN, TW_OTTL_TEXT, 3, 0},
    {"parent_span_id.string", TW_OTTL_SPAN, TW_OTTL_HEX, 4, 0},
    {"name", TW_OTTL_SPAN, TW_OTTL_TEXT, 5, 0},
    {"kind", TW_OTTL_SPAN, TW_OTTL_NUMBER, 6, 0},
    {"kind.string", TW_OTTL_SPAN, TW_OTTL_KIND_NAME, 6, 0},
    {"start_time_unix_nano", TW_OTTL_SPAN, TW_OTTL_NUMBER, 7, 0},
    {"end_time_unix_nano", TW_OTTL_SPAN, TW_OTTL_NUMBER, 8, 0},
    {"attributes", TW_OTTL_SPAN, TW_OTTL_MAP, TW_FIELD_SPAN_ATTRIBUTES, 0},
    {"dropped_attributes_count", TW_OTTL_SPAN, TW_OTTL_NUMBER, 10, 0},
    {"events", TW_OTTL_SPAN, TW_OTTL_LIST, TW_FIELD_SPAN_EVENTS, 0},
    {"dropped_events_count", TW_OTTL_SPAN, TW_OTTL_NUMBER, 12, 0},
    {"links", TW_OTTL_SPAN, TW_OTTL_LIST, 13, 0},
    {"dropped_links_count", TW_OTTL_SPAN, TW_OTTL_NUMBER, 14, 0},
    {"status.message", TW_OTTL_SPAN, TW_OTTL_TEXT, 15, 2},
    {"status.code", TW_OTTL_SPAN, TW_OTTL_NUMBER, 15, 3},
    {"flags", TW_OTTL_SPAN, TW_OTTL_NUMBER, 16, 0},
    {"time_unix_nano", TW_OTTL_EVENT, TW_OTTL_NUMBER, 1, 0},
    {"name", TW_OTTL_EVENT, TW_OTTL_TEXT, 2, 0},
    {"attributes", TW_OTTL_EVENT, TW_OTTL_MAP, TW_FIELD_EVENT_ATTRIBUTES, 0},
    {"attributes", TW_OTTL_RESOURCE, TW_OTTL_MAP, TW_FIELD_RESOURCE_ATTRIBUTES, 0},
    {"name", TW_OTTL_SCOPE, TW_OTTL_TEXT, 1, 0},
    {"version", TW_OTTL_SCOPE, TW_OTTL_TEXT, 2, 0},
    {"attributes", TW_OTTL_SCOPE, TW_OTTL_MAP, 3, 0},
};

const tw_ottl_path *tw_ottl_find_path(tw_ottl_context context, tw_str name)
{
    for (size_t i = 0; i < TW_COUNT(paths); i++)
        if (paths[i].context == context && tw_str_is(name, paths[i].name)) return &paths[i];
    return NULL;
}

typedef struct {
    const tw_span *span;
    tw_str event;
    tw_arena scratch;
    bool failed; /* whatever is computed after this is ignored */
} evaluation;

/* A map or list is the fields numbered `item_field` of `value.text`. */
typedef struct {
    tw_value value;
    uint32_t item_field;
} result;

static result plain(tw_value value)
{
    return (result){value, 1};
}

static tw_value fail(evaluation *self)
{
    self->failed = true;
    return (tw_value){0};
}

static tw_str message_of(const evaluation *self, tw_ottl_context context)
{
    if (context == TW_OTTL_SPAN) return self->span->bytes;
    if (context == TW_OTTL_EVENT) return self->event;
    const tw_group *group = self->span->group;
    return tw_wire_find(context == TW_OTTL_SCOPE ? group->scope : group->resource,
                        TW_FIELD_ENVELOPE)
        .bytes;
}

static result read_path(evaluation *self, const tw_ottl_path *path)
{
    static const char *const kinds[] = {"Unspecified", "Internal", "Server",
                                        "Client",      "Producer", "Consumer"};
    tw_str message = message_of(self, path->context);
    if (path->form == TW_OTTL_MAP || path->form == TW_OTTL_LIST)
        return (result){
            {path->form == TW_OTTL_MAP ? TW_VALUE_KVLIST : TW_VALUE_ARRAY, .text = message},
            path->field};
    tw_field field = tw_wire_find(message, path->field);
    if (path->inner_field) field = tw_wire_find(field.bytes, path->inner_field);
    if (path->form == TW_OTTL_NUMBER) return plain(TW_INT_VALUE((int64_t)field.value));
    tw_str text = field.bytes;
    if (path->form == TW_OTTL_KIND_NAME)
        text = tw_str_of(field.value < TW_COUNT(kinds) ? kinds[field.value] : "");
    if (path->form == TW_OTTL_HEX)
        text =
            text.len ? tw_str_hex(&self->scratch, text.ptr, text.len) : TW_STR("0000000000000000");
    return plain(TW_STRING_VALUE(text));
}

static tw_value item_at(evaluation *self, result within, tw_value index)
{
    tw_value container = within.value;
    if (container.kind == TW_VALUE_NONE) return container;
    if (container.kind == TW_VALUE_KVLIST && index.kind == TW_VALUE_STRING)
        return tw_attributes_get((tw_attributes){container.text, within.item_field}, index.text);
    if (container.kind != TW_VALUE_ARRAY || index.kind != TW_VALUE_INT) return fail(self);
    for (tw_field field; tw_wire_next(&container.text, &field);)
        if (field.number == within.item_field && index.integer-- == 0)
            return tw_value_read(field.bytes);
    return fail(self);
}

static bool is_container(tw_value value)
{
    return value.kind == TW_VALUE_KVLIST || value.kind == TW_VALUE_ARRAY;
}

static tw_value length_of(evaluation *self, result of)
{
    tw_value value = of.value;
    if (value.kind == TW_VALUE_STRING || value.kind == TW_VALUE_BYTES)
        return TW_INT_VALUE((int64_t)value.text.len);
    if (!is_container(value)) return fail(self);
    int64_t count = 0;
    for (tw_field field; tw_wire_next(&value.text, &field);) count += field.number == of.item_field;
    return TW_INT_VALUE(count);
}

static tw_value matches(evaluation *self, const tw_regex *pattern, tw_value value)
{
    tw_arena *arena = &self->scratch;
    if (value.kind == TW_VALUE_BOOL)
        value.text = tw_str_of(value.integer ? "true" : "false");
    else if (value.kind == TW_VALUE_INT)
        value.text = tw_str_format(arena, "%lld", (long long)value.integer);
    else if (value.kind == TW_VALUE_DOUBLE)
        value.text = tw_json_print(arena, tw_json_add_real(arena, NULL, NULL, value.real));
    else if (value.kind != TW_VALUE_STRING)
        return TW_BOOL_VALUE(false);
    tw_match match = tw_match_regex(pattern, value.text);
    return match == TW_MATCH_ERROR ? fail(self) : TW_BOOL_VALUE(match == TW_MATCH_YES);
}

static unsigned order_of(long double a, long double b)
{
    return a < b ? TW_OTTL_LESS : a > b ? TW_OTTL_GREATER : a == b ? TW_OTTL_EQUAL : TW_OTTL_UNLIKE;
}

static unsigned compare(tw_value a, tw_value b)
{
    if (tw_value_is_number(a) && tw_value_is_number(b))
        return order_of(tw_value_number(a), tw_value_number(b));
    if (a.kind != b.kind) return TW_OTTL_UNLIKE;
    if (a.kind == TW_VALUE_BOOL) return order_of(a.integer, b.integer);
    if (is_container(a)) return tw_str_eq(a.text, b.text) ? TW_OTTL_EQUAL : TW_OTTL_UNLIKE;
    return order_of(tw_str_compare(a.text, b.text), 0);
}

static result evaluate(evaluation *self, const tw_ottl_node *node)
{
    if (node->operation == TW_OTTL_LITERAL) return plain(node->literal);
    if (node->operation == TW_OTTL_PATH) return read_path(self, node->path);
    const tw_ottl_node *operand = node->operands;
    result first = evaluate(self, operand);
    if (node->operation == TW_OTTL_INDEX) return plain(item_at(self, first, node->literal));
    if (node->operation == TW_OTTL_LEN) return plain(length_of(self, first));
    if (node->operation == TW_OTTL_IS_MATCH)
        return plain(matches(self, node->pattern, first.value));
    if (node->operation == TW_OTTL_NOT) return plain(TW_BOOL_VALUE(!first.value.integer));
    if (node->operation == TW_OTTL_COMPARE) {
        unsigned order = compare(first.value, evaluate(self, operand->next).value);
        return plain(TW_BOOL_VALUE((order & node->holds_when) != 0));
    }
    bool goes_on_while = node->operation == TW_OTTL_AND;
    while (first.value.integer == goes_on_while && (operand = operand->next))
        first = evaluate(self, operand);
    return first;
}

tw_match tw_ottl_test(const tw_ottl_node *condition, const tw_span *span, tw_str event)
{
    evaluation self = {.span = span, .event = event};
    bool holds = evaluate(&self, condition).value.integer;
    tw_arena_fini(&self.scratch);
    return self.failed ? TW_MATCH_ERROR : tw_match_of(holds);
}
