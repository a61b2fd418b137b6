#include "core/trace/wire.h"

enum { MAX_VARINT_BYTES = 10 };

tw_field tw_wire_find(tw_str message, uint32_t number)
{
    tw_field field, found = {0};
    while (tw_wire_next(&message, &field))
        if (field.number == number) found = field;
    return found;
}

static size_t varint_size(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static char *encode_varint(char *to, uint64_t value)
{
    for (; value > 0x7F; value >>= 7) *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    return to;
}

void tw_wire_put_varint(tw_buf *out, uint64_t value)
{
    char *end = encode_varint(tw_buf_reserve(out, MAX_VARINT_BYTES), value);
    out->len = (size_t)(end - out->ptr);
}

void tw_wire_put_number(tw_buf *out, uint32_t number, tw_wire_type type, uint64_t value)
{
    tw_wire_put_varint(out, number << 3 | type);
    if (type == TW_WIRE_VARINT)
        tw_wire_put_varint(out, value);
    else
        tw_buf_put(out, &value, type == TW_WIRE_FIXED64 ? 8 : 4);
}

void tw_wire_put_header(tw_buf *out, uint32_t number, size_t len)
{
    tw_wire_put_varint(out, number << 3 | TW_WIRE_BYTES);
    tw_wire_put_varint(out, len);
}

void tw_wire_put_bytes(tw_buf *out, uint32_t number, tw_str bytes)
{
    tw_wire_put_header(out, number, bytes.len);
    tw_buf_add(out, bytes);
}

size_t tw_wire_field_size(size_t len)
{
    return 1 + varint_size(len) + len;
}

size_t tw_wire_open(tw_buf *out, uint32_t number)
{
    tw_wire_put_header(out, number, 0);
    return out->len;
}

void tw_wire_close(tw_buf *out, size_t opened)
{
    size_t len = out->len - opened, extra = varint_size(len) - 1;
    if (extra) {
        tw_buf_reserve(out, extra);
        memmove(out->ptr + opened + extra, out->ptr + opened, len);
        out->len += extra;
    }
    encode_varint(out->ptr + opened - 1, len);
}
