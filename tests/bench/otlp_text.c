#include "tests/bench/otlp_text.h"

#include <inttypes.h>

#include "core/base/json.h"
#include "core/trace/otlp_schema.h"

static void put_number(tw_buf *out, ProtobufCType type, uint64_t value)
{
    double real;
    memcpy(&real, &value, sizeof real);
    if (type == PROTOBUF_C_TYPE_DOUBLE)
        tw_buf_format(out, "%.15g", real);
    else if (type == PROTOBUF_C_TYPE_BOOL)
        tw_buf_add(out, value ? TW_STR("true") : TW_STR("false"));
    else if (type == PROTOBUF_C_TYPE_INT64 || type == PROTOBUF_C_TYPE_FIXED64)
        tw_buf_format(out, "\"%" PRId64 "\"", (int64_t)value);
    else
        tw_buf_format(out, "%" PRIu64, value);
}

static void put_message(tw_buf *out, tw_arena *arena, const tw_schema *schema, tw_str message);

static void put_value(tw_buf *out, tw_arena *arena, const tw_schema_field *known, tw_field field)
{
    if (known->kind == TW_SCHEMA_MESSAGE)
        put_message(out, arena, known->message, field.bytes);
    else if (known->kind == TW_SCHEMA_TEXT)
        tw_buf_add(out, tw_json_print(arena, tw_json_add_text(arena, NULL, NULL, field.bytes)));
    else if (known->kind == TW_SCHEMA_ID)
        tw_buf_format(out, "\"%s\"", tw_str_hex(arena, field.bytes.ptr, field.bytes.len).ptr);
    else
        put_number(out, known->descriptor->type, field.value);
}

static void put_message(tw_buf *out, tw_arena *arena, const tw_schema *schema, tw_str message)
{
    uint32_t last = 0;
    bool in_list = false;
    tw_buf_byte(out, '{');
    for (tw_field field; tw_wire_next(&message, &field);) {
        const tw_schema_field *known = &schema->fields[field.number];
        if (field.number != last && in_list) tw_buf_byte(out, ']');
        if (last) tw_buf_byte(out, ',');
        if (field.number != last) {
            in_list = known->descriptor->label == PROTOBUF_C_LABEL_REPEATED;
            tw_buf_byte(out, '"');
            tw_buf_put(out, known->json_name, known->json_name_len);
            tw_buf_add(out, in_list ? TW_STR("\":[") : TW_STR("\":"));
        }
        put_value(out, arena, known, field);
        last = field.number;
    }
    tw_buf_add(out, in_list ? TW_STR("]}") : TW_STR("}"));
}

void otlp_text_put(tw_buf *out, tw_str protobuf)
{
    tw_arena arena = {0};
    put_message(out, &arena, tw_schema_of(TW_SIGNAL_SPANS), protobuf);
    tw_arena_fini(&arena);
}
