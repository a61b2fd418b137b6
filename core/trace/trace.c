#include "core/trace/trace.h"

enum { FIELD_BUNDLED_LOGS = 15 };

uint64_t tw_log_record_key(const tw_log_record *record)
{
    return tw_str_hash(record->bytes, 0);
}

void tw_trace_add_group(tw_trace *trace, tw_arena *arena, const tw_group *group)
{
    tw_str rest = group->items;
    if (group->signal == TW_SIGNAL_SPANS) {
        for (tw_span span; tw_span_next(group, &rest, &span);)
            if (trace->is_mixed || tw_id_map_mark(&trace->seen, arena, span.id))
                *TW_PUSH(arena, trace->spans, trace->span_count) = span;
        return;
    }
    /* A record has no id, and one call may log the same message twice in one instant. So twins
     * within a group both count, and only a twin of an earlier group is a resend. */
    size_t group_number = ++trace->log_groups;
    for (tw_field field; tw_wire_next(&rest, &field);) {
        tw_log_record record = {group, field.bytes};
        if (tw_id_map_add(&trace->seen, arena, tw_log_record_key(&record), group_number)
            == group_number)
            *TW_PUSH(arena, trace->logs, trace->log_count) = record;
    }
}

static tw_trace *trace_of(tw_trace_set *set, tw_arena *arena, tw_trace_id id)
{
    for (uint64_t hash = tw_keyed_hash(&id, sizeof id);; hash++) {
        size_t index = tw_id_map_add(&set->by_hash, arena, hash, set->count);
        if (index == set->count) TW_PUSH(arena, set->traces, set->count)->id = id;
        if (memcmp(&set->traces[index].id, &id, sizeof id) == 0) return &set->traces[index];
    }
}

static void add_copy(tw_trace *trace, tw_arena *arena, tw_group group)
{
    tw_trace_add_group(trace, arena, memcpy(TW_NEW(arena, tw_group, 1), &group, sizeof group));
}

void tw_trace_set_file(tw_trace_set *set, tw_arena *arena, const tw_otlp_request *request)
{
    for (size_t i = 0; i < request->fragment_count; i++) {
        tw_trace *trace = trace_of(set, arena, request->fragments[i].id);
        for (const tw_otlp_stretch *one = request->fragments[i].first; one; one = one->next)
            add_copy(
                trace, arena,
                (tw_group){request->signal, one->scope->resource, one->scope->scope, one->items});
    }
}

bool tw_trace_set_add(tw_trace_set *set, tw_arena *arena, const tw_otlp_body *body, tw_error *err)
{
    tw_str protobuf;
    tw_otlp_request request;
    if (!tw_otlp_decode(arena, body, &protobuf, err)
        || !tw_otlp_scan(arena, body->signal, protobuf, &request, err))
        return false;
    tw_trace_set_file(set, arena, &request);
    return true;
}

void tw_attributes_merge(tw_buf *out, tw_str message, uint32_t field, tw_str attributes)
{
    for (tw_field old; tw_wire_next(&message, &old);) {
        bool replaced = old.number == field
                        && tw_attributes_get((tw_attributes){attributes, field},
                                             tw_wire_find(old.bytes, 1).bytes)
                               .kind;
        if (!replaced) tw_buf_add(out, old.whole);
    }
    tw_buf_add(out, attributes);
}

/* Writes items under their resource and scope, which consecutive items share where they can. */
typedef struct {
    tw_buf *out;
    const tw_group *group;
    size_t resource_opened, scope_opened;
} bundler;

static bool same_bytes(tw_str a, tw_str b)
{
    return (a.ptr == b.ptr && a.len == b.len) || tw_str_eq(a, b);
}

/* NULL closes the last group. */
static void enter_group(bundler *self, const tw_group *group)
{
    const tw_group *previous = self->group;
    bool same_resource = previous && group && previous->signal == group->signal
                         && same_bytes(previous->resource, group->resource);
    self->group = group;
    if (same_resource && same_bytes(previous->scope, group->scope)) return;
    if (previous) tw_wire_close(self->out, self->scope_opened);
    if (previous && !same_resource) tw_wire_close(self->out, self->resource_opened);
    if (!group) return;
    if (!same_resource) {
        self->resource_opened = tw_wire_open(
            self->out, group->signal == TW_SIGNAL_SPANS ? TW_FIELD_RESOURCES : FIELD_BUNDLED_LOGS);
        tw_buf_add(self->out, group->resource);
    }
    self->scope_opened = tw_wire_open(self->out, TW_FIELD_CHILDREN);
    tw_buf_add(self->out, group->scope);
}

void tw_bundle_encode(tw_buf *out, const tw_trace *trace, const tw_span *marked, tw_str attributes)
{
    bundler self = {.out = out};
    for (size_t i = 0; i < trace->span_count; i++) {
        const tw_span *span = &trace->spans[i];
        enter_group(&self, span->group);
        if (span != marked) {
            tw_wire_put_bytes(out, TW_FIELD_CHILDREN, span->bytes);
            continue;
        }
        size_t opened = tw_wire_open(out, TW_FIELD_CHILDREN);
        tw_attributes_merge(out, span->bytes, TW_FIELD_SPAN_ATTRIBUTES, attributes);
        tw_wire_close(out, opened);
    }
    for (size_t i = 0; i < trace->log_count; i++) {
        enter_group(&self, trace->logs[i].group);
        tw_wire_put_bytes(out, TW_FIELD_CHILDREN, trace->logs[i].bytes);
    }
    enter_group(&self, NULL);
}

/* A bundle puts each envelope before its children. */
static tw_str take_envelope(tw_str *message)
{
    tw_str whole = *message, ahead = whole;
    for (tw_field field; tw_wire_next(&ahead, &field) && field.number != TW_FIELD_CHILDREN;)
        *message = ahead;
    return tw_str_head(whole, whole.len - message->len);
}

void tw_bundle_decode(tw_trace *trace, tw_arena *arena, tw_str bundle)
{
    for (tw_field resource, scope; tw_wire_next(&bundle, &resource);) {
        tw_group group = {resource.number == FIELD_BUNDLED_LOGS ? TW_SIGNAL_LOGS : TW_SIGNAL_SPANS,
                          .resource = take_envelope(&resource.bytes)};
        while (tw_wire_next(&resource.bytes, &scope)) {
            group.scope = take_envelope(&scope.bytes);
            group.items = scope.bytes;
            add_copy(trace, arena, group);
        }
    }
}
