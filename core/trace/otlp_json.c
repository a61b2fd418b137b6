#include "core/trace/otlp_json.h"

#include <math.h>

#include "core/trace/otlp_schema.h"

typedef struct {
    tw_buf *out;
    tw_json_reader *reader;
    tw_error *err;
} transcoder;

static bool put_message(transcoder *self, const tw_schema *schema);

static const tw_schema_field *find_field(const tw_schema *schema, tw_str key)
{
    const tw_schema_field *first = &schema->fields[1], *end = schema->fields + TW_SCHEMA_FIELDS;
    for (const tw_schema_field *field = first; field < end; field++)
        if (field->kind && tw_str_eq(key, (tw_str){field->json_name, field->json_name_len}))
            return field;
    for (const tw_schema_field *field = first; field < end; field++)
        if (field->kind && tw_str_is(key, field->descriptor->name)) return field;
    return NULL;
}

static bool expected(transcoder *self, const tw_schema_field *field, const char *what)
{
    return tw_fail(self->err, TW_INVALID, "invalid OTLP/JSON: %s must be %s", field->json_name,
                   what);
}

/* A whole number, also when written as 1e3 or 2.0. */
static bool read_integer(tw_str text, bool is_signed, uint64_t *bits)
{
    int64_t number;
    double real;
    if (!is_signed && tw_str_to_u64(text, bits)) return true;
    if (!tw_str_to_i64(text, &number)) {
        if (!tw_str_to_real(text, &real) || real != trunc(real) || fabs(real) >= 0x1p63)
            return false;
        number = (int64_t)real;
    }
    *bits = (uint64_t)number;
    return is_signed || number >= 0;
}

static uint64_t enum_by_name(const ProtobufCEnumDescriptor *names, tw_str name)
{
    for (unsigned i = 0; i < names->n_values; i++)
        if (tw_str_is(name, names->values[i].name)) return (uint64_t)names->values[i].value;
    return 0;
}

static bool put_number(transcoder *self, const tw_schema_field *field, tw_json_value value)
{
    ProtobufCType type = field->descriptor->type;
    bool textual = value.kind == TW_JSON_NUMBER || value.kind == TW_JSON_STRING;
    uint64_t bits = 0;
    double real;
    if (type == PROTOBUF_C_TYPE_BOOL) {
        if (value.kind != TW_JSON_BOOL) return expected(self, field, "true or false");
        bits = value.text.ptr[0] == 't';
    } else if (type == PROTOBUF_C_TYPE_DOUBLE) {
        if (!textual || !tw_str_to_real(value.text, &real))
            return expected(self, field, "a number");
        memcpy(&bits, &real, sizeof bits);
    } else if (!textual || !read_integer(value.text, type == PROTOBUF_C_TYPE_INT64, &bits)) {
        if (type != PROTOBUF_C_TYPE_ENUM || value.kind != TW_JSON_STRING)
            return expected(self, field, "a whole number that fits in 64 bits");
        bits = enum_by_name(field->descriptor->descriptor, value.text);
    }
    tw_wire_put_number(self->out, field->descriptor->id, field->wire_type, bits);
    return true;
}

/* An id that is not hex becomes one of the wrong length, which costs only its own span. */
static void put_id(transcoder *self, const tw_schema_field *field, tw_str hex)
{
    char id[sizeof(tw_trace_id)] = {0};
    size_t len = hex.len / 2;
    if (len > sizeof id || !tw_str_unhex(hex, id, len)) len = 1;
    if (len) tw_wire_put_bytes(self->out, field->descriptor->id, (tw_str){id, len});
}

static bool put_binary(transcoder *self, const tw_schema_field *field, tw_json_value value)
{
    tw_arena arena = {0};
    tw_str bytes;
    bool ok = tw_str_unbase64(&arena, tw_json_string(&arena, value), &bytes)
              || expected(self, field, "base64");
    if (ok) tw_wire_put_bytes(self->out, field->descriptor->id, bytes);
    tw_arena_fini(&arena);
    return ok;
}

static bool put_value(transcoder *self, const tw_schema_field *field, tw_json_value value)
{
    uint32_t number = field->descriptor->id;
    if (value.kind == TW_JSON_NULL) return true;
    if (field->kind == TW_SCHEMA_NUMBER) return put_number(self, field, value);
    if (field->message && value.kind != TW_JSON_OBJECT) return expected(self, field, "an object");
    if (!field->message && value.kind != TW_JSON_STRING) return expected(self, field, "a string");
    if (field->kind == TW_SCHEMA_BINARY) return put_binary(self, field, value);
    if (field->kind == TW_SCHEMA_ID) {
        put_id(self, field, value.text);
    } else if (!field->message && !value.escaped && !value.non_ascii) {
        tw_wire_put_bytes(self->out, number, value.text);
    } else {
        size_t opened = tw_wire_open(self->out, number);
        if (field->message && !put_message(self, field->message)) return false;
        if (!field->message) tw_json_unescape(self->out, value);
        tw_wire_close(self->out, opened);
    }
    return true;
}

static bool put_message(transcoder *self, const tw_schema *schema)
{
    tw_json_value value;
    for (tw_str key; tw_json_read_member(self->reader, &key, &value);) {
        const tw_schema_field *field = find_field(schema, key);
        if (!field) {
            tw_json_skip(self->reader, value);
        } else if (field->descriptor->label != PROTOBUF_C_LABEL_REPEATED) {
            if (!put_value(self, field, value)) return false;
        } else if (value.kind == TW_JSON_ARRAY) {
            while (tw_json_read_element(self->reader, &value))
                if (!put_value(self, field, value)) return false;
        } else if (value.kind != TW_JSON_NULL) {
            return expected(self, field, "an array");
        }
    }
    return true;
}

bool tw_otlp_from_json(tw_buf *out, tw_signal signal, tw_json_reader *reader, tw_error *err)
{
    tw_json_kind kind = tw_json_read(reader).kind;
    if (kind == TW_JSON_INVALID) return true;
    if (kind != TW_JSON_OBJECT)
        return tw_fail(err, TW_INVALID, "invalid OTLP/JSON: the request must be an object");
    return put_message(&(transcoder){out, reader, err}, tw_schema_of(signal));
}
