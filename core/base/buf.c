#include "core/base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { SMALLEST_CAPACITY = 256 };

char *tw_buf_grow(tw_buf *buf, size_t extra)
{
    size_t doubled = TW_MAX(2 * buf->capacity, SMALLEST_CAPACITY);
    buf->capacity = TW_MAX(buf->len + extra, doubled);
    buf->ptr = tw_realloc(buf->ptr, buf->capacity, 1);
    return buf->ptr + buf->len;
}

void tw_buf_format(tw_buf *buf, const char *format, ...)
{
    for (size_t room = 64;;) {
        va_list args;
        va_start(args, format);
        int len = vsnprintf(tw_buf_reserve(buf, room), room, format, args);
        va_end(args);
        TW_ASSERT(len >= 0);
        if ((size_t)len < room) {
            buf->len += (size_t)len;
            return;
        }
        room = (size_t)len + 1;
    }
}

tw_str tw_buf_finish(tw_buf *buf, tw_arena *arena)
{
    tw_str copy = tw_str_copy(arena, tw_buf_str(buf));
    tw_buf_fini(buf);
    return copy;
}

void tw_buf_fini(tw_buf *buf)
{
    free(buf->ptr);
    *buf = (tw_buf){0};
}
