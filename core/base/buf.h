/* A growing run of bytes on the heap. A zeroed tw_buf is empty and ready. */
#pragma once

#include "core/base/str.h"

typedef struct {
    char *ptr;
    size_t len, capacity;
} tw_buf;

/* Makes room for `extra` more bytes and returns where they would start; `len` is unchanged. */
char *tw_buf_grow(tw_buf *buf, size_t extra) __attribute__((returns_nonnull));

static inline char *tw_buf_reserve(tw_buf *buf, size_t extra)
{
    if (buf->ptr && extra <= buf->capacity - buf->len) return buf->ptr + buf->len;
    return tw_buf_grow(buf, extra);
}

static inline void tw_buf_put(tw_buf *buf, const void *bytes, size_t len)
{
    if (len == 0) return;
    memcpy(tw_buf_reserve(buf, len), bytes, len);
    buf->len += len;
}

static inline void tw_buf_add(tw_buf *buf, tw_str text)
{
    tw_buf_put(buf, text.ptr, text.len);
}

static inline void tw_buf_byte(tw_buf *buf, char byte)
{
    tw_buf_put(buf, &byte, 1);
}

/* Valid until the buffer next changes. */
static inline tw_str tw_buf_str(const tw_buf *buf)
{
    return (tw_str){buf->ptr, buf->len};
}

void tw_buf_format(tw_buf *buf, const char *format, ...) TW_PRINTF(2, 3);
/* Copies the contents into `arena`, followed by a NUL, and releases the buffer. */
tw_str tw_buf_finish(tw_buf *buf, tw_arena *arena);
void tw_buf_fini(tw_buf *buf);
