#include "core/trace/otlp_scan.h"

#include <stdlib.h>

#include "core/base/id_map.h"
#include "core/trace/otlp_json.h"
#include "core/trace/otlp_schema.h"
#include "core/trace/read/reader.h"

/* Each kept trace is stored and exported with a copy of its resource and scope. Those of ordinary
 * size are not counted. */
#define ORDINARY_ENVELOPE_BYTES (16 * TW_KIB)
#define MAX_COPIED_BYTES (256 * TW_MIB)

/* Unknown keys are skipped, so JSON that was meant for another route would be acknowledged and
 * lost. This is asked only of JSON in which nothing was found. */
static bool check_route(tw_signal signal, tw_str json, tw_error *err)
{
    static const struct {
        const char *key, *advice;
    } strays[] = {
        {"question", "a run in the JSON API's shape; send it to /v1/traces on the API's port"},
        {"resourceSpans", "spans; send it to /v1/traces"},
        {"resourceLogs", "log records; send it to /v1/logs"},
        {"resourceMetrics", "metrics; send it to /v1/metrics"},
    };
    tw_json_reader reader = tw_json_reader_of(json);
    tw_json_value value = tw_json_read(&reader);
    const char *advice = NULL, *own = signal == TW_SIGNAL_LOGS ? "resourceLogs" : "resourceSpans";
    for (tw_str key; !advice && tw_json_read_member(&reader, &key, &value);) {
        bool is_empty =
            value.kind == TW_JSON_NULL
            || (value.kind == TW_JSON_ARRAY && tw_json_read_more(&reader) && *reader.at == ']');
        for (size_t i = 0; !is_empty && !tw_str_is(key, own) && i < TW_COUNT(strays); i++)
            if (tw_str_is(key, strays[i].key)) advice = strays[i].advice;
        tw_json_skip(&reader, value);
    }
    tw_buf_fini(&reader.key);
    return !advice || tw_fail(err, TW_INVALID, "the body holds %s", advice);
}

static bool decode_json(tw_buf *out, tw_signal signal, tw_str json, tw_error *err)
{
    if (tw_str_trim(json).len == 0) return true;
    tw_buf_reserve(out, json.len);
    tw_json_reader reader = tw_json_reader_of(json);
    if (tw_otlp_from_json(out, signal, &reader, err))
        return tw_json_read_end(&reader, err) && (out->len || check_route(signal, json, err));
    tw_json_read_close(&reader, err);
    return false;
}

bool tw_otlp_decode(tw_arena *arena, const tw_otlp_body *body, tw_str *protobuf, tw_error *err)
{
    tw_buf plain = {0}, packed = {0};
    bool ok = true;
    *protobuf = body->bytes;
    if (body->encoding != TW_ENCODING_NONE) {
        ok = tw_decompress(&plain, body->encoding, body->bytes, TW_OTLP_MAX_BODY_BYTES, err)
             || tw_wrap(err, "request body");
        *protobuf = tw_buf_str(&plain);
    }
    if (ok && body->is_json) {
        ok = decode_json(&packed, body->signal, *protobuf, err);
        *protobuf = tw_buf_str(&packed);
        tw_buf_fini(&plain);
    }
    if (plain.ptr || packed.ptr) tw_arena_own(arena, plain.ptr ? plain.ptr : packed.ptr, free);
    return ok;
}

typedef struct {
    tw_arena *arena;
    tw_otlp_request *request;
    tw_id_map fragment_by_hash;
    tw_str resource_message, scope_message;
    tw_otlp_scope resource; /* valid once `has_resource` */
    bool has_resource;
    tw_otlp_scope *scope; /* NULL until an item needs it */
    size_t copied_bytes;
} splitter;

/* Every field of `message` but its children. */
static tw_str envelope_of(tw_arena *arena, tw_str message)
{
    tw_buf envelope = {0};
    for (tw_field field; tw_wire_next(&message, &field);)
        if (field.number != TW_FIELD_CHILDREN) tw_buf_add(&envelope, field.whole);
    return tw_buf_finish(&envelope, arena);
}

static const tw_otlp_scope *current_scope(splitter *self)
{
    tw_otlp_request *request = self->request;
    if (self->scope) return self->scope;
    if (!self->has_resource) {
        self->resource.resource_index = request->resource_count++;
        self->resource.resource = envelope_of(self->arena, self->resource_message);
        self->has_resource = true;
    }
    self->scope = TW_NEW(self->arena, tw_otlp_scope, 1);
    *self->scope = self->resource;
    self->scope->index = request->scope_count;
    self->scope->scope = envelope_of(self->arena, self->scope_message);
    *TW_PUSH(self->arena, request->scopes, request->scope_count) = self->scope;
    return self->scope;
}

static tw_otlp_fragment *fragment_of(splitter *self, tw_str id)
{
    tw_otlp_request *request = self->request;
    for (uint64_t hash = tw_keyed_hash(id.ptr, id.len);; hash++) {
        size_t index =
            tw_id_map_add(&self->fragment_by_hash, self->arena, hash, request->fragment_count);
        if (index == request->fragment_count)
            memcpy(&TW_PUSH(self->arena, request->fragments, request->fragment_count)->id, id.ptr,
                   sizeof(tw_trace_id));
        if (memcmp(&request->fragments[index].id, id.ptr, sizeof(tw_trace_id)) == 0)
            return &request->fragments[index];
    }
}

static bool is_id(tw_str id, size_t len)
{
    static const char zeros[sizeof(tw_trace_id)];
    return id.len == len && memcmp(id.ptr, zeros, len) != 0;
}

enum { SPAN_TRACE_ID = 1, SPAN_ID, SPAN_PARENT_ID = 4, SPAN_FLAGS = 16 };
enum { LOG_TRACE_ID = 9, LOG_EVENT_NAME = 12 };

/* Empty when the span cannot be placed in a trace. */
static tw_str trace_of_span(const tw_schema_seen *seen)
{
    const tw_str *fields = seen->bytes;
    bool ok =
        is_id(fields[SPAN_TRACE_ID], sizeof(tw_trace_id))
        && is_id(fields[SPAN_ID], sizeof(uint64_t))
        && (fields[SPAN_PARENT_ID].len == 0 || fields[SPAN_PARENT_ID].len == sizeof(uint64_t));
    return ok ? fields[SPAN_TRACE_ID] : (tw_str){0};
}

/* Empty unless the record is a GenAI event of some trace. */
static tw_str trace_of_log(tw_str record, const tw_schema_seen *seen)
{
    tw_str id = seen->bytes[LOG_TRACE_ID], event = seen->bytes[LOG_EVENT_NAME];
    tw_attributes attributes = {record, TW_FIELD_LOG_ATTRIBUTES};
    if (!event.len) event = tw_attributes_get(attributes, TW_STR("event.name")).text;
    return is_id(id, sizeof(tw_trace_id)) && tw_str_starts(event, TW_STR("gen_ai.")) ? id
                                                                                     : (tw_str){0};
}

static bool completes_run(tw_str bytes, const tw_schema_seen *seen)
{
    tw_span span = {.attributes = seen->has_other_attributes ? bytes : (tw_str){0},
                    .flags = (uint32_t)seen->values[SPAN_FLAGS]};
    tw_str parent = seen->bytes[SPAN_PARENT_ID];
    if (parent.len) memcpy(&span.parent_id, parent.ptr, sizeof span.parent_id);
    return tw_span_completes_run(&span);
}

static void add_item(splitter *self, const tw_field *item, const tw_schema_seen *seen)
{
    tw_otlp_request *request = self->request;
    bool is_span = request->signal == TW_SIGNAL_SPANS;
    tw_str id = is_span ? trace_of_span(seen) : trace_of_log(item->bytes, seen);
    if (!id.len) {
        request->skipped++;
        return;
    }
    request->accepted++;
    request->accepted_bytes += item->whole.len;
    tw_otlp_fragment *fragment = fragment_of(self, id);
    tw_otlp_stretch *last = fragment->last;
    const tw_otlp_scope *scope = current_scope(self);
    if (is_span && !fragment->completes) fragment->completes = completes_run(item->bytes, seen);
    if (last && last->scope == scope && last->items.ptr + last->items.len == item->whole.ptr) {
        last->items.len += item->whole.len;
        return;
    }
    size_t envelope_bytes = scope->resource.len + scope->scope.len;
    if (envelope_bytes > ORDINARY_ENVELOPE_BYTES && (!last || last->scope != scope))
        self->copied_bytes += envelope_bytes;
    fragment->last = tw_arena_bytes(self->arena, sizeof *last);
    *fragment->last = (tw_otlp_stretch){.scope = scope, .items = item->whole};
    *(last ? &last->next : &fragment->first) = fragment->last;
}

enum { REQUEST, RESOURCE, SCOPE, ITEM };

static bool scan_item(splitter *self, const tw_schema *schema, const tw_field *item, tw_error *err)
{
    if (self->request->accepted == TW_OTLP_MAX_ITEMS)
        return tw_fail(err, TW_TOO_LARGE, "more than %d spans or records in one request",
                       TW_OTLP_MAX_ITEMS);
    /* Only the entries that are read, since clearing all of them would show in a profile. */
    tw_schema_seen seen;
    seen.bytes[SPAN_TRACE_ID] = seen.bytes[SPAN_ID] = seen.bytes[SPAN_PARENT_ID] = (tw_str){0};
    seen.bytes[LOG_TRACE_ID] = seen.bytes[LOG_EVENT_NAME] = (tw_str){0};
    seen.values[SPAN_FLAGS] = 0;
    seen.has_other_attributes = false;
    if (!tw_schema_check_at(schema, item->bytes, ITEM, &seen, err)) return false;
    add_item(self, item, &seen);
    return self->copied_bytes <= MAX_COPIED_BYTES
           || tw_fail(err, TW_TOO_LARGE,
                      "a copy of its resource and scope for each trace would take more than %zu "
                      "MiB; send smaller resources, or fewer traces at once",
                      MAX_COPIED_BYTES / TW_MIB);
}

/* Checks as it goes, so that each span is walked once. */
static bool scan(splitter *self, const tw_schema *schema, tw_str message, unsigned level,
                 tw_error *err)
{
    if (level == RESOURCE) self->resource_message = message;
    if (level == RESOURCE) self->has_resource = false;
    self->scope_message = message;
    self->scope = NULL;
    uint32_t children = level == REQUEST ? TW_FIELD_RESOURCES : TW_FIELD_CHILDREN;
    const tw_schema *child = schema->fields[children].message;
    for (tw_field field; tw_wire_next(&message, &field);) {
        bool ok = field.number != children || field.type != TW_WIRE_BYTES
                      ? tw_schema_check_at(schema, field.whole, level, NULL, err)
                  : level == SCOPE ? scan_item(self, child, &field, err)
                                   : scan(self, child, field.bytes, level + 1, err);
        if (!ok) return false;
    }
    return tw_schema_check_at(schema, message, level, NULL, err);
}

bool tw_otlp_scan(tw_arena *arena, tw_signal signal, tw_str protobuf, tw_otlp_request *request,
                  tw_error *err)
{
    *request = (tw_otlp_request){.signal = signal};
    return scan(&(splitter){.arena = arena, .request = request}, tw_schema_of(signal), protobuf,
                REQUEST, err);
}
