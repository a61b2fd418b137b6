/* Protobuf fields, read and written in place. Spans stay as the bytes that arrived, so the hot
 * paths use these instead of unpacking. */
#pragma once

#include "core/base/buf.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fixed-width fields are copied as is");

typedef enum {
    TW_WIRE_VARINT = 0,
    TW_WIRE_FIXED64 = 1,
    TW_WIRE_BYTES = 2,
    TW_WIRE_FIXED32 = 5,
} tw_wire_type;

typedef struct {
    uint32_t number;
    tw_wire_type type;
    uint64_t value; /* of a varint or fixed field */
    tw_str bytes;   /* of a length-delimited field; else empty */
    tw_str whole;   /* tag included */
} tw_field;

/* Past the varint at `at`, or NULL if it is cut short or too long. */
__attribute__((always_inline)) static inline const char *
tw_wire_varint(const char *at, const char *end, uint64_t *value)
{
    if (__builtin_expect(at < end && !(*at & 0x80), 1)) {
        *value = (uint8_t)*at;
        return at + 1;
    }
    if (end - at >= 2 && !(at[1] & 0x80)) {
        *value = (uint64_t)(at[0] & 0x7F) | (uint64_t)at[1] << 7;
        return at + 2;
    }
    *value = 0;
    for (unsigned shift = 0; at < end && shift < 64; shift += 7) {
        *value |= (uint64_t)(*at & 0x7F) << shift;
        if (!(*at++ & 0x80)) return at;
    }
    return NULL;
}

/* Reads the first field of `rest` and moves past it. False at the end, and at malformed bytes,
 * which stay in `rest`. */
__attribute__((always_inline)) static inline bool tw_wire_next(tw_str *rest, tw_field *field)
{
    if (rest->len == 0) return false;
    const char *end = rest->ptr + rest->len;
    uint64_t tag, value = 0, width = 0;
    const char *at = tw_wire_varint(rest->ptr, end, &tag);
    if (!at || tag < 8 || tag > UINT32_MAX) return false;
    tw_wire_type type = tag & 7;
    field->bytes = (tw_str){0};
    if (type == TW_WIRE_BYTES) {
        if (!(at = tw_wire_varint(at, end, &width)) || width > (size_t)(end - at)) return false;
        field->bytes = (tw_str){at, width};
    } else if (type == TW_WIRE_VARINT) {
        if (!(at = tw_wire_varint(at, end, &value))) return false;
    } else if (type == TW_WIRE_FIXED64 && end - at >= 8) {
        memcpy(&value, at, width = 8);
    } else if (type == TW_WIRE_FIXED32 && end - at >= 4) {
        memcpy(&value, at, width = 4);
    } else {
        return false;
    }
    field->number = (uint32_t)(tag >> 3);
    field->type = type;
    field->value = value;
    field->whole = (tw_str){rest->ptr, (size_t)(at - rest->ptr) + width};
    *rest = (tw_str){at + width, rest->len - field->whole.len};
    return true;
}

/* The same for a length-delimited field of a known number below 16, for the hottest loops. False,
 * with `rest` unchanged, when something else comes next. */
__attribute__((always_inline)) static inline bool tw_wire_take(tw_str *rest, uint32_t number,
                                                               tw_str *bytes)
{
    if (rest->len == 0 || *rest->ptr != (char)(number << 3 | TW_WIRE_BYTES)) return false;
    const char *end = rest->ptr + rest->len;
    uint64_t len;
    const char *at = tw_wire_varint(rest->ptr + 1, end, &len);
    if (!at || len > (size_t)(end - at)) return false;
    *bytes = (tw_str){at, len};
    *rest = (tw_str){at + len, (size_t)(end - at) - len};
    return true;
}

/* The last field of that number, as protobuf has it; zeroed when there is none. */
tw_field tw_wire_find(tw_str message, uint32_t number);

enum { TW_WIRE_MAX_VARINT_BYTES = 10 };

static inline char *tw_wire_encode_varint(char *to, uint64_t value)
{
    for (; value > 0x7F; value >>= 7) *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    return to;
}

static inline size_t tw_wire_varint_size(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static inline void tw_wire_put_varint(tw_buf *out, uint64_t value)
{
    char *end = tw_wire_encode_varint(tw_buf_reserve(out, TW_WIRE_MAX_VARINT_BYTES), value);
    out->len = (size_t)(end - out->ptr);
}

/* A varint or fixed-width field. */
void tw_wire_put_number(tw_buf *out, uint32_t number, tw_wire_type type, uint64_t value);

/* The tag and length of a field whose `len` bytes the caller appends. */
static inline void tw_wire_put_header(tw_buf *out, uint32_t number, size_t len)
{
    char *to = tw_buf_reserve(out, 2 * TW_WIRE_MAX_VARINT_BYTES);
    to = tw_wire_encode_varint(tw_wire_encode_varint(to, number << 3 | TW_WIRE_BYTES), len);
    out->len = (size_t)(to - out->ptr);
}

void tw_wire_put_bytes(tw_buf *out, uint32_t number, tw_str bytes);

/* The size of a length-delimited field, for numbers below 16. */
static inline size_t tw_wire_field_size(size_t len)
{
    return 1 + tw_wire_varint_size(len) + len;
}

/* Brackets a length-delimited field whose size is not known ahead. */
size_t tw_wire_open(tw_buf *out, uint32_t number);
void tw_wire_close(tw_buf *out, size_t opened);
/* Closes one opened with tw_wire_put_header and a guess at its size, at `out->len` just after. A
 * guess of the right magnitude saves moving the contents. */
void tw_wire_close_guessed(tw_buf *out, size_t opened, size_t guess);
