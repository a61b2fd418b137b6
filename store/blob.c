#include "store/blob.h"

#include <stdlib.h>

#include "core/base/compress.h"

enum { PIECE_BYTES = TW_ROW_MAX_BYTES - sizeof(uint32_t), SMALLEST_COMPRESSED = 512 };

/* The two sizes are equal when it is not compressed. */
typedef struct {
    uint32_t stored_bytes, plain_bytes;
} blob_header;

tw_str tw_blob_pack(tw_arena *arena, tw_str bytes, bool compress)
{
    TW_ASSERT(bytes.len <= UINT32_MAX);
    tw_buf compressed = {0};
    tw_str stored = bytes;
    if (compress && bytes.len >= SMALLEST_COMPRESSED) {
        tw_compress(&compressed, TW_ENCODING_ZSTD, bytes);
        if (compressed.len < bytes.len) stored = tw_buf_str(&compressed);
    }
    blob_header header = {(uint32_t)stored.len, (uint32_t)bytes.len};
    char *packed = tw_arena_bytes(arena, sizeof header + stored.len);
    memcpy(packed, &header, sizeof header);
    if (stored.len) memcpy(packed + sizeof header, stored.ptr, stored.len);
    tw_buf_fini(&compressed);
    return (tw_str){packed, sizeof header + stored.len};
}

bool tw_blob_unpack(tw_arena *arena, tw_str packed, tw_str *bytes, tw_error *err)
{
    blob_header header;
    bool ok = TW_TAKE(&packed, header) && header.stored_bytes == packed.len;
    *bytes = packed;
    if (ok && header.stored_bytes != header.plain_bytes) {
        tw_buf plain = {0};
        ok = tw_decompress(&plain, TW_ENCODING_ZSTD, packed, header.plain_bytes, err);
        tw_arena_own(arena, plain.ptr, free);
        *bytes = tw_buf_str(&plain);
    }
    return ok || tw_fail(err, TW_CORRUPT, "the stored copy is damaged");
}

void tw_blob_put(tw_txn *txn, tw_table table, uint64_t major, tw_str packed)
{
    for (tw_key key = {major, 0}; packed.len; key.minor++) {
        tw_row_put(txn, table, key, tw_str_head(packed, PIECE_BYTES), (tw_str){0});
        packed = tw_str_skip(packed, PIECE_BYTES);
    }
}

tw_str tw_blob_get(tw_txn *txn, tw_table table, uint64_t major, tw_arena *arena)
{
    tw_row row;
    tw_key key = {major, 0};
    if (!tw_row_get(txn, table, key, &row)) return (tw_str){0};
    blob_header header = {0};
    tw_str first = row.value;
    bool ok = TW_TAKE(&first, header);
    size_t size = sizeof header + header.stored_bytes, filled = 0;
    char *packed = tw_arena_bytes(arena, size);
    while (ok && row.value.len == TW_MIN(size - filled, PIECE_BYTES)) {
        memcpy(packed + filled, row.value.ptr, row.value.len);
        filled += row.value.len;
        if (filled == size) return (tw_str){packed, size};
        key.minor++;
        ok = tw_row_get(txn, table, key, &row);
    }
    tw_disk_report_damage(table, key);
    return TW_STR("");
}

bool tw_blob_next(tw_txn *txn, tw_table table, uint64_t *major, tw_arena *arena, tw_str *bytes)
{
    tw_row row;
    tw_error ignored;
    if (!tw_row_seek(txn, table, (tw_key){*major + 1, 0}, &row)) return false;
    *major = row.key.major;
    if (!tw_blob_unpack(arena, tw_blob_get(txn, table, *major, arena), bytes, &ignored))
        *bytes = (tw_str){0};
    return true;
}
