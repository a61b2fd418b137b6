/* gzip, deflate and zstd, whole buffers at a time. Any thread. */
#pragma once

#include "core/base/buf.h"
#include "core/base/error.h"

typedef enum {
    TW_ENCODING_NONE,
    TW_ENCODING_GZIP,
    TW_ENCODING_ZSTD,
    TW_ENCODING_DEFLATE
} tw_encoding;

/* From a Content-Encoding or grpc-encoding value. Fails with TW_UNSUPPORTED. */
TW_MUST_USE bool tw_encoding_parse(tw_str name, tw_encoding *encoding, tw_error *err);

/* Appends the compressed form, at a fast level. */
void tw_compress(tw_buf *out, tw_encoding encoding, tw_str bytes);

/* Appends the original of one or more concatenated frames. Fails with TW_TOO_LARGE once that would
 * pass `max_bytes`, and with TW_INVALID for damaged data. */
TW_MUST_USE bool tw_decompress(tw_buf *out, tw_encoding encoding, tw_str bytes, size_t max_bytes,
                               tw_error *err);
