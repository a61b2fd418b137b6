#include "core/trace/otlp_json.h"

#include <math.h>
#include <otlp.pb-c.h>

#include "core/trace/otlp_schema.h"

typedef struct {
    tw_buf *out;
    tw_json_reader *reader;
    tw_error *err;
    size_t last_size[16]; /* of a message at each depth: the guess for the next one */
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

/* Writers mostly keep to the order of the fields and use no white space, so the key is looked for
 * as it would be written, starting after the previous one. NULL if the member has to be read. */
static inline const tw_schema_field *take_usual_key(tw_json_reader *reader, const tw_schema *schema,
                                                    const tw_schema_field *previous)
{
    const char *key = reader->at + !reader->at_first;
    if (reader->end - key < (ptrdiff_t)sizeof previous->json_name + 3 || *key++ != '"'
        || (!reader->at_first && *reader->at != ','))
        return NULL;
    for (const tw_schema_field *field = previous + 1; field < schema->fields + TW_SCHEMA_FIELDS;
         field++) {
        size_t len = field->json_name_len;
        if (field->json_name[0] != *key || !len || key[len] != '"' || key[len + 1] != ':'
            || memcmp(key, field->json_name, len) != 0)
            continue;
        reader->at = key + len + 2;
        reader->at_first = false;
        return field;
    }
    return NULL;
}

static bool expected(transcoder *self, const tw_schema_field *field, const char *what)
{
    return tw_fail(self->err, TW_INVALID, "invalid OTLP/JSON: %s must be %s", field->json_name,
                   what);
}

/* A whole number, also when written as 1e3 or 2.0 if a double holds it exactly. */
static bool read_integer(tw_str text, bool is_signed, uint64_t *bits)
{
    int64_t number;
    double real;
    if (!is_signed && tw_str_to_u64(text, bits)) return true;
    if (!tw_str_to_i64(text, &number)) {
        if (!tw_str_to_real(text, &real) || real != trunc(real) || fabs(real) > 0x1p53)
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

static void put_text(tw_buf *out, uint32_t number, tw_json_value string)
{
    tw_wire_put_header(out, number, string.text.len);
    size_t opened = out->len;
    if (!string.escaped && !string.non_ascii) {
        tw_buf_add(out, string.text);
        return;
    }
    tw_json_unescape(out, string);
    tw_wire_close_guessed(out, opened, string.text.len);
}

/* Most of any request is attributes written exactly so. False, with nothing read or written, for
 * one that is not. */
static bool put_usual_attribute(transcoder *self, uint32_t number)
{
    tw_json_reader *reader = self->reader;
    tw_buf *out = self->out;
    const char *start = reader->at;
    tw_json_value key = {0}, value = {0};
    int64_t integer = 0;
    bool is_text = false;
    if (tw_json_read_literal(reader, TW_STR("{\"key\":\""))) key = tw_json_read_string_rest(reader);
    if (key.kind && tw_json_read_literal(reader, TW_STR(",\"value\":{\""))) {
        is_text = tw_json_read_literal(reader, TW_STR("stringValue\":\""));
        if (is_text || tw_json_read_literal(reader, TW_STR("intValue\":\"")))
            value = tw_json_read_string_rest(reader);
    }
    if (!value.kind || (!is_text && !tw_str_to_i64(value.text, &integer))
        || !tw_json_read_literal(reader, TW_STR("}}"))) {
        if (!reader->problem) reader->at = start;
        return false;
    }
    size_t value_guess =
        is_text ? tw_wire_field_size(value.text.len) : 1 + tw_wire_varint_size((uint64_t)integer);
    size_t pair_guess = tw_wire_field_size(key.text.len) + tw_wire_field_size(value_guess);
    tw_wire_put_header(out, number, pair_guess);
    size_t pair_opened = out->len;
    put_text(out, 1, key);
    tw_wire_put_header(out, 2, value_guess);
    size_t value_opened = out->len;
    if (is_text)
        put_text(out, TW_VALUE_STRING, value);
    else
        tw_wire_put_number(out, TW_VALUE_INT, TW_WIRE_VARINT, (uint64_t)integer);
    if (out->len - value_opened != value_guess)
        tw_wire_close_guessed(out, value_opened, value_guess);
    if (out->len - pair_opened != pair_guess) tw_wire_close_guessed(out, pair_opened, pair_guess);
    return true;
}

static bool put_nested(transcoder *self, const tw_schema_field *field)
{
    size_t *last_size = &self->last_size[self->reader->depth % TW_COUNT(self->last_size)];
    size_t guess = *last_size;
    tw_wire_put_header(self->out, field->descriptor->id, guess);
    size_t opened = self->out->len;
    if (!put_message(self, field->message)) return false;
    *last_size = self->out->len - opened;
    tw_wire_close_guessed(self->out, opened, guess);
    return true;
}

static bool put_value(transcoder *self, const tw_schema_field *field, tw_json_value value)
{
    uint32_t number = field->descriptor->id;
    if (value.kind == TW_JSON_NULL) return true;
    if (field->kind == TW_SCHEMA_NUMBER) return put_number(self, field, value);
    if (field->message && value.kind != TW_JSON_OBJECT) return expected(self, field, "an object");
    if (!field->message && value.kind != TW_JSON_STRING) return expected(self, field, "a string");
    if (field->kind == TW_SCHEMA_BINARY) return put_binary(self, field, value);
    if (field->message) return put_nested(self, field);
    if (field->kind == TW_SCHEMA_ID)
        put_id(self, field, value.text);
    else
        put_text(self->out, number, value);
    return true;
}

static bool put_elements(transcoder *self, const tw_schema_field *field)
{
    bool are_attributes =
        field->message && field->message->descriptor == &otlp__key_value__descriptor;
    while (tw_json_read_next(self->reader)) {
        if (are_attributes && put_usual_attribute(self, field->descriptor->id)) continue;
        tw_json_value value = tw_json_read(self->reader);
        if (value.kind && !put_value(self, field, value)) return false;
    }
    return true;
}

static bool put_message(transcoder *self, const tw_schema *schema)
{
    tw_json_reader *reader = self->reader;
    for (const tw_schema_field *previous = schema->fields;;) {
        tw_json_value value;
        tw_str key;
        const tw_schema_field *field = take_usual_key(reader, schema, previous);
        if (field)
            value = tw_json_read(reader);
        else if (tw_json_read_member(reader, &key, &value))
            field = find_field(schema, key);
        else
            return true;
        if (!field || !value.kind) {
            tw_json_skip(reader, value);
            continue;
        }
        previous = field;
        if (field->descriptor->label != PROTOBUF_C_LABEL_REPEATED) {
            if (!put_value(self, field, value)) return false;
        } else if (value.kind == TW_JSON_ARRAY) {
            if (!put_elements(self, field)) return false;
        } else if (value.kind != TW_JSON_NULL) {
            return expected(self, field, "an array");
        }
    }
}

bool tw_otlp_from_json(tw_buf *out, tw_signal signal, tw_json_reader *reader, tw_error *err)
{
    tw_json_kind kind = tw_json_read(reader).kind;
    if (kind == TW_JSON_INVALID) return true;
    if (kind != TW_JSON_OBJECT)
        return tw_fail(err, TW_INVALID, "invalid OTLP/JSON: the request must be an object");
    return put_message(&(transcoder){out, reader, .err = err}, tw_schema_of(signal));
}
