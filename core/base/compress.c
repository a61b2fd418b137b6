#include "core/base/compress.h"

#include <libdeflate.h>
#include <pthread.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { GZIP_LEVEL = 1, ZSTD_LEVEL = 1, DEFLATE_MAX_RATIO = 1032 };
/* On short input, building entropy tables takes most of the time and saves few bytes. */
enum { ZSTD_SHORT_BYTES = 8192, ZSTD_SHORT_LEVEL = -1 };

static const char *const names[] = {"identity", "gzip", "zstd", "deflate"};

/* Contexts are costly to make, so each thread keeps those it has used. */
typedef struct {
    struct libdeflate_compressor *gzip;
    struct libdeflate_decompressor *gunzip;
    ZSTD_CCtx *zstd;
    ZSTD_DCtx *unzstd;
} codecs;

static pthread_key_t codecs_key;

static void free_codecs(void *pointer)
{
    codecs *own = pointer;
    libdeflate_free_compressor(own->gzip);
    libdeflate_free_decompressor(own->gunzip);
    ZSTD_freeCCtx(own->zstd);
    ZSTD_freeDCtx(own->unzstd);
    free(own);
}

__attribute__((constructor)) static void create_codecs_key(void)
{
    TW_ASSERT(pthread_key_create(&codecs_key, free_codecs) == 0);
}

static codecs *thread_codecs(void)
{
    codecs *own = pthread_getspecific(codecs_key);
    if (own) return own;
    own = tw_alloc(1, sizeof *own);
    pthread_setspecific(codecs_key, own);
    return own;
}

bool tw_encoding_parse(tw_str name, tw_encoding *encoding, tw_error *err)
{
    name = tw_str_trim(name);
    if (name.len == 0) name = TW_STR("identity");
    if (tw_str_eq_nocase(name, TW_STR("x-gzip"))) name = TW_STR("gzip");
    for (*encoding = 0; *encoding < TW_COUNT(names); ++*encoding)
        if (tw_str_eq_nocase(name, tw_str_of(names[*encoding]))) return true;
    *encoding = TW_ENCODING_NONE;
    return tw_fail(err, TW_UNSUPPORTED, "encoding \"%.*s\" is not supported; use gzip or zstd",
                   TW_FMT(tw_str_head(name, 40)));
}

void tw_compress(tw_buf *out, tw_encoding encoding, tw_str bytes)
{
    codecs *own = thread_codecs();
    size_t room, written;
    switch (encoding) {
    case TW_ENCODING_NONE: tw_buf_add(out, bytes); return;
    case TW_ENCODING_GZIP:
    case TW_ENCODING_DEFLATE:
        if (!own->gzip) own->gzip = libdeflate_alloc_compressor(GZIP_LEVEL);
        TW_ASSERT(own->gzip);
        room = libdeflate_gzip_compress_bound(own->gzip, bytes.len);
        out->len +=
            (encoding == TW_ENCODING_GZIP ? libdeflate_gzip_compress : libdeflate_zlib_compress)(
                own->gzip, bytes.ptr, bytes.len, tw_buf_reserve(out, room), room);
        return;
    case TW_ENCODING_ZSTD:
        if (!own->zstd) own->zstd = ZSTD_createCCtx();
        TW_ASSERT(own->zstd);
        room = ZSTD_compressBound(bytes.len);
        written =
            ZSTD_compressCCtx(own->zstd, tw_buf_reserve(out, room), room, bytes.ptr, bytes.len,
                              bytes.len < ZSTD_SHORT_BYTES ? ZSTD_SHORT_LEVEL : ZSTD_LEVEL);
        TW_ASSERT(!ZSTD_isError(written));
        out->len += written;
        return;
    }
}

/* One attempt at the frame that starts `in`; on success it moves `in` past that frame. */
static tw_error_kind expand_frame(tw_buf *out, tw_encoding encoding, tw_str *in, size_t room)
{
    codecs *own = thread_codecs();
    char *to = tw_buf_reserve(out, room);
    size_t read, written;
    if (encoding != TW_ENCODING_ZSTD) {
        if (!own->gunzip) own->gunzip = libdeflate_alloc_decompressor();
        TW_ASSERT(own->gunzip);
        enum libdeflate_result result =
            (encoding == TW_ENCODING_GZIP ? libdeflate_gzip_decompress_ex
                                          : libdeflate_zlib_decompress_ex)(
                own->gunzip, in->ptr, in->len, to, room, &read, &written);
        if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return TW_TOO_LARGE;
        if (result != LIBDEFLATE_SUCCESS) return TW_INVALID;
    } else {
        if (!own->unzstd) own->unzstd = ZSTD_createDCtx();
        TW_ASSERT(own->unzstd);
        read = ZSTD_findFrameCompressedSize(in->ptr, in->len);
        if (ZSTD_isError(read)) return TW_INVALID;
        written = ZSTD_decompressDCtx(own->unzstd, to, room, in->ptr, read);
        if (ZSTD_getErrorCode(written) == ZSTD_error_dstSize_tooSmall) return TW_TOO_LARGE;
        if (ZSTD_isError(written)) return TW_INVALID;
    }
    out->len += written;
    *in = tw_str_skip(*in, read);
    return TW_OK;
}

/* What the data says it expands to. Only a first guess: it may be absent or untrue. */
static size_t stated_size(tw_encoding encoding, tw_str bytes)
{
    if (encoding == TW_ENCODING_ZSTD) {
        unsigned long long size = ZSTD_getFrameContentSize(bytes.ptr, bytes.len);
        return size >= ZSTD_CONTENTSIZE_ERROR ? 8 * bytes.len : (size_t)size;
    }
    if (encoding == TW_ENCODING_DEFLATE) return 8 * bytes.len;
    uint32_t size = 0;
    if (bytes.len >= sizeof size) memcpy(&size, bytes.ptr + bytes.len - sizeof size, sizeof size);
    return TW_MIN(size, DEFLATE_MAX_RATIO * bytes.len);
}

bool tw_decompress(tw_buf *out, tw_encoding encoding, tw_str bytes, size_t max_bytes, tw_error *err)
{
    TW_ASSERT(encoding != TW_ENCODING_NONE);
    const size_t start = out->len;
    size_t guess = TW_MAX(stated_size(encoding, bytes), 1);
    while (bytes.len) {
        size_t left = max_bytes - (out->len - start);
        tw_error_kind result = expand_frame(out, encoding, &bytes, TW_MIN(guess, left));
        if (result == TW_INVALID)
            return tw_fail(err, TW_INVALID, "the data is not valid %s", names[encoding]);
        if (result == TW_TOO_LARGE && guess >= left)
            return tw_fail(err, TW_TOO_LARGE, "larger than the limit of %zu MiB once decompressed",
                           max_bytes / TW_MIB);
        if (result == TW_TOO_LARGE) guess *= 4;
    }
    return true;
}
