#include "tests/unit/trace/generator.h"

#include <inttypes.h>

enum { MAX_DEPTH = 9, TRACES = 4, SPAN_IDS = 30 };

static uint64_t next_bits(tw_generator *self)
{
    self->state++;
    return tw_str_hash((tw_str){(const char *)&self->state, sizeof self->state}, 0);
}

uint64_t tw_generator_below(tw_generator *generator, uint64_t bound)
{
    return next_bits(generator) % bound;
}

static void put_text(tw_generator *self, uint32_t number)
{
    static const tw_str pieces[][2] = {
        {TW_STR_INIT("gen_ai.choice"), TW_STR_INIT("gen_ai.choice")},
        {TW_STR_INIT("\0"), TW_STR_INIT("\\u0000")},
        {TW_STR_INIT("\"\\\n/"), TW_STR_INIT("\\\"\\\\\\n\\/")},
        {TW_STR_INIT("\xC3\xA9"), TW_STR_INIT("\xC3\xA9")},
        {TW_STR_INIT("\xF0\x9F\x98\x80"), TW_STR_INIT("\\uD83D\\ude00")},
        {TW_STR_INIT("\xEF\xBF\xBD."), TW_STR_INIT("\\ud83d.")},
    };
    size_t opened = tw_wire_open(&self->protobuf, number);
    tw_buf_byte(&self->json, '"');
    for (uint64_t left = tw_generator_below(self, tw_generator_below(self, 9) ? 3 : 60); left--;) {
        const tw_str *piece = pieces[tw_generator_below(self, TW_COUNT(pieces))];
        tw_buf_add(&self->protobuf, piece[0]);
        tw_buf_add(&self->json, piece[1]);
    }
    tw_buf_byte(&self->json, '"');
    tw_wire_close(&self->protobuf, opened);
}

static void put_id(tw_generator *self, const ProtobufCFieldDescriptor *field)
{
    bool of_trace = strcmp(field->name, "trace_id") == 0;
    char id[16] = {0};
    size_t len = !tw_generator_below(self, 20) ? 4 : of_trace ? 16 : 8;
    id[len - 1] = (char)(0xA0 * tw_generator_below(self, of_trace ? TRACES : SPAN_IDS) % 251);
    tw_wire_put_bytes(&self->protobuf, field->id, (tw_str){id, len});
    tw_buf_byte(&self->json, '"');
    for (size_t i = 0; i < len; i++)
        tw_buf_format(&self->json, next_bits(self) & 1 ? "%02x" : "%02X", (uint8_t)id[i]);
    tw_buf_byte(&self->json, '"');
}

static void put_number(tw_generator *self, const tw_schema_field *field)
{
    ProtobufCType type = field->descriptor->type;
    const char *quote = next_bits(self) & 1 ? "\"" : "";
    uint64_t bits = next_bits(self);
    if (type == PROTOBUF_C_TYPE_BOOL) {
        tw_buf_format(&self->json, (bits &= 1) ? "true" : "false");
    } else if (type == PROTOBUF_C_TYPE_DOUBLE) {
        double real = (double)(int64_t)bits / 3e9;
        memcpy(&bits, &real, sizeof bits);
        tw_buf_format(&self->json, "%s%.17g%s", quote, real, quote);
    } else if (type == PROTOBUF_C_TYPE_INT64) {
        tw_buf_format(&self->json, "%s%" PRId64 "%s", quote, (int64_t)bits, quote);
    } else {
        if (type != PROTOBUF_C_TYPE_FIXED64) bits %= type == PROTOBUF_C_TYPE_ENUM ? 3 : UINT32_MAX;
        tw_buf_format(&self->json, "%s%" PRIu64 "%s", quote, bits, quote);
    }
    tw_wire_put_number(&self->protobuf, field->descriptor->id, field->wire_type, bits);
}

static void put_message(tw_generator *self, const tw_schema *schema, unsigned depth);

static void put_value(tw_generator *self, const tw_schema_field *field, unsigned depth)
{
    uint32_t number = field->descriptor->id;
    size_t opened;
    switch (field->kind) {
    case TW_SCHEMA_UNKNOWN: break;
    case TW_SCHEMA_TEXT: put_text(self, number); break;
    case TW_SCHEMA_ID: put_id(self, field->descriptor); break;
    case TW_SCHEMA_NUMBER: put_number(self, field); break;
    case TW_SCHEMA_BINARY:
        tw_wire_put_bytes(&self->protobuf, number, TW_STR("\0\xFB\xFF\x01"));
        tw_buf_add(&self->json,
                   next_bits(self) & 1 ? TW_STR("\"APv\\/AQ==\"") : TW_STR("\"APv_AQ\""));
        break;
    case TW_SCHEMA_MESSAGE:
        opened = tw_wire_open(&self->protobuf, number);
        put_message(self, field->message, depth + 1);
        tw_wire_close(&self->protobuf, opened);
        break;
    }
}

static void put_member(tw_generator *self, const tw_schema_field *field, unsigned depth)
{
    tw_buf_format(&self->json, ",\"%s\": ",
                  tw_generator_below(self, 4) ? field->json_name : field->descriptor->name);
    if (!tw_generator_below(self, 15)) {
        tw_buf_add(&self->json, TW_STR("null"));
    } else if (field->descriptor->label != PROTOBUF_C_LABEL_REPEATED) {
        put_value(self, field, depth);
    } else {
        tw_buf_byte(&self->json, '[');
        for (uint64_t left = tw_generator_below(self, depth == 2 ? 8 : 3) + !depth; left--;) {
            put_value(self, field, depth);
            if (left) tw_buf_byte(&self->json, ',');
        }
        tw_buf_byte(&self->json, ']');
    }
}

static void put_message(tw_generator *self, const tw_schema *schema, unsigned depth)
{
    tw_buf_add(&self->json, TW_STR("{\"unknown\":[{\"spans\":1}]"));
    /* The count of fields is prime, so any stride visits each once. */
    uint64_t at = next_bits(self) >> 8, stride = 1 + tw_generator_below(self, TW_SCHEMA_FIELDS - 1);
    for (int i = 0; i < TW_SCHEMA_FIELDS && depth < MAX_DEPTH; i++, at += stride) {
        const tw_schema_field *field = &schema->fields[at % TW_SCHEMA_FIELDS];
        if (!field->kind) continue;
        put_member(self, field, depth);
        if (field->descriptor->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) break;
    }
    tw_buf_byte(&self->json, '}');
}

void tw_generator_request(tw_generator *generator, tw_signal signal)
{
    generator->protobuf.len = generator->json.len = 0;
    put_message(generator, tw_schema_of(signal), 0);
}

void tw_generator_fini(tw_generator *generator)
{
    tw_buf_fini(&generator->protobuf);
    tw_buf_fini(&generator->json);
}
