#include "core/trace/wire.h"

tw_field tw_wire_find(tw_str message, uint32_t number)
{
    tw_field field, found = {0};
    while (tw_wire_next(&message, &field))
        if (field.number == number) found = field;
    return found;
}

void tw_wire_put_number(tw_buf *out, uint32_t number, tw_wire_type type, uint64_t value)
{
    tw_wire_put_varint(out, number << 3 | type);
    if (type == TW_WIRE_VARINT)
        tw_wire_put_varint(out, value);
    else
        tw_buf_put(out, &value, type == TW_WIRE_FIXED64 ? 8 : 4);
}

void tw_wire_put_bytes(tw_buf *out, uint32_t number, tw_str bytes)
{
    tw_wire_put_header(out, number, bytes.len);
    tw_buf_add(out, bytes);
}

size_t tw_wire_open(tw_buf *out, uint32_t number)
{
    tw_wire_put_header(out, number, 0);
    return out->len;
}

void tw_wire_close_guessed(tw_buf *out, size_t opened, size_t guess)
{
    size_t len = out->len - opened, start = opened - tw_wire_varint_size(guess);
    size_t contents = start + tw_wire_varint_size(len);
    if (contents != opened) {
        tw_buf_reserve(out, TW_WIRE_MAX_VARINT_BYTES);
        memmove(out->ptr + contents, out->ptr + opened, len);
        out->len = contents + len;
    }
    tw_wire_encode_varint(out->ptr + start, len);
}

void tw_wire_close(tw_buf *out, size_t opened)
{
    tw_wire_close_guessed(out, opened, 0);
}
