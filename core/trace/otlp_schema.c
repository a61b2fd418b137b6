#include "core/trace/otlp_schema.h"

#include <ctype.h>
#include <otlp.pb-c.h>

#include "core/base/utf8.h"

static tw_schema schemas[24];
static const tw_schema *requests[2], *key_value;

static const tw_schema *build(const ProtobufCMessageDescriptor *descriptor);

static void build_field(tw_schema_field *field, const ProtobufCFieldDescriptor *descriptor)
{
    *field = (tw_schema_field){TW_SCHEMA_NUMBER, TW_WIRE_VARINT, .descriptor = descriptor};
    tw_str name = tw_str_of(descriptor->name);
    ProtobufCType type = descriptor->type;
    if (type == PROTOBUF_C_TYPE_FIXED32) field->wire_type = TW_WIRE_FIXED32;
    if (type == PROTOBUF_C_TYPE_FIXED64 || type == PROTOBUF_C_TYPE_DOUBLE)
        field->wire_type = TW_WIRE_FIXED64;
    if (type == PROTOBUF_C_TYPE_BYTES) {
        field->wire_type = TW_WIRE_BYTES;
        field->kind = tw_str_ends(name, TW_STR("_id")) ? TW_SCHEMA_ID
                      : tw_str_is(name, "bytes_value") ? TW_SCHEMA_BINARY
                                                       : TW_SCHEMA_TEXT;
    }
    if (type == PROTOBUF_C_TYPE_MESSAGE) {
        field->wire_type = TW_WIRE_BYTES;
        field->kind = TW_SCHEMA_MESSAGE;
        field->message = build(descriptor->descriptor);
    }
    for (const char *at = name.ptr; *at; at++) {
        TW_ASSERT(field->json_name_len < sizeof field->json_name - 1);
        field->json_name[field->json_name_len++] = (char)(*at == '_' ? toupper(*++at) : *at);
    }
}

static const tw_schema *build(const ProtobufCMessageDescriptor *descriptor)
{
    tw_schema *schema = schemas;
    while (schema->descriptor && schema->descriptor != descriptor) schema++;
    if (schema->descriptor) return schema;
    TW_ASSERT(schema < schemas + TW_COUNT(schemas) - 1);
    schema->descriptor = descriptor;
    for (unsigned i = 0; i < descriptor->n_fields; i++) {
        TW_ASSERT(descriptor->fields[i].id < TW_SCHEMA_FIELDS);
        build_field(&schema->fields[descriptor->fields[i].id], &descriptor->fields[i]);
    }
    return schema;
}

__attribute__((constructor)) static void build_all(void)
{
    requests[TW_SIGNAL_SPANS] = build(&otlp__traces_data__descriptor);
    requests[TW_SIGNAL_LOGS] = build(&otlp__logs_data__descriptor);
    key_value = build(&otlp__key_value__descriptor);
}

const tw_schema *tw_schema_of(tw_signal signal)
{
    return requests[signal];
}

static const tw_schema_field *field_of(const tw_schema *schema, uint32_t number)
{
    return &schema->fields[number < TW_SCHEMA_FIELDS ? number : 0];
}

/* Most of any request is attributes with a key and then a string or a number. */
static inline bool is_plain_attribute(tw_str pair)
{
    tw_str key, value, text;
    tw_field number;
    if (!tw_wire_take(&pair, 1, &key) || !tw_wire_take(&pair, 2, &value) || pair.len) return false;
    if (tw_wire_take(&value, TW_VALUE_STRING, &text)) return value.len == 0;
    return tw_wire_next(&value, &number) && value.len == 0
           && (number.type == TW_WIRE_VARINT
                   ? number.number == TW_VALUE_INT
                         || (number.number == TW_VALUE_BOOL && !number.value)
                   : number.type == TW_WIRE_FIXED64 && number.number == TW_VALUE_DOUBLE);
}

static inline void skip_plain_attributes(tw_str *rest, uint32_t number)
{
    for (tw_str ahead = *rest, pair;
         tw_wire_take(&ahead, number, &pair) && is_plain_attribute(pair);)
        *rest = ahead;
}

bool tw_schema_check_at(const tw_schema *schema, tw_str rest, unsigned depth, tw_schema_seen *seen,
                        tw_error *err)
{
    const char *name = schema->descriptor->short_name;
    if (depth > TW_OTLP_MAX_DEPTH)
        return tw_fail(err, TW_INVALID, "a value is nested past the limit of %d messages",
                       TW_OTLP_MAX_DEPTH);
    for (tw_field field; tw_wire_next(&rest, &field);) {
        const tw_schema_field *known = field_of(schema, field.number);
        if (known->kind == TW_SCHEMA_UNKNOWN) continue;
        if (field.type != known->wire_type)
            return tw_fail(err, TW_INVALID, "invalid protobuf: %s.%s has the wrong wire type", name,
                           known->descriptor->name);
        if (seen) {
            seen->bytes[field.number] = field.bytes;
            seen->values[field.number] = field.value;
        }
        if (!known->message) continue;
        bool is_plain = known->message == key_value && is_plain_attribute(field.bytes);
        if (seen && known->message == key_value && !is_plain) seen->has_other_attributes = true;
        if (is_plain)
            skip_plain_attributes(&rest, field.number);
        else if (!tw_schema_check_at(known->message, field.bytes, depth + 1, NULL, err))
            return false;
    }
    return rest.len == 0
           || tw_fail(err, TW_INVALID, "invalid protobuf: a field of %s is malformed or cut short",
                      name);
}

/* Only a link can have one, since the scan refuses such spans. */
static bool is_malformed_id(const tw_schema_field *known, tw_str id)
{
    return known->kind == TW_SCHEMA_ID && id.len
           && id.len != (known->json_name[0] == 't' ? sizeof(tw_trace_id) : sizeof(uint64_t));
}

void tw_schema_edit_text(tw_buf *out, const tw_schema *schema, tw_str message, tw_text_edit *edit,
                         void *context)
{
    for (tw_field field; tw_wire_next(&message, &field);) {
        const tw_schema_field *known = field_of(schema, field.number);
        if (known->kind == TW_SCHEMA_TEXT) {
            tw_wire_put_bytes(out, field.number, edit(context, field.bytes));
        } else if (known->message) {
            size_t opened = tw_wire_open(out, field.number);
            tw_schema_edit_text(out, known->message, field.bytes, edit, context);
            tw_wire_close(out, opened);
        } else if (!is_malformed_id(known, field.bytes)) {
            tw_buf_add(out, field.whole);
        }
    }
}

static bool text_is_valid(const tw_schema *schema, tw_str message)
{
    for (tw_field field; tw_wire_next(&message, &field);) {
        const tw_schema_field *known = field_of(schema, field.number);
        if (known->kind == TW_SCHEMA_TEXT && !tw_utf8_valid(field.bytes)) return false;
        if (is_malformed_id(known, field.bytes)) return false;
        if (known->message && !text_is_valid(known->message, field.bytes)) return false;
    }
    return true;
}

static tw_str repair(void *arena, tw_str text)
{
    return tw_utf8_repair(arena, text);
}

tw_str tw_schema_repair_text(tw_arena *arena, const tw_schema *schema, tw_str message)
{
    if (text_is_valid(schema, message)) return message;
    tw_buf repaired = {0};
    tw_schema_edit_text(&repaired, schema, message, repair, arena);
    return tw_buf_finish(&repaired, arena);
}
