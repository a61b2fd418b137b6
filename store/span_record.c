#include "store/span_record.h"

#include <inttypes.h>

#include "core/base/compress.h"
#include "store/blob.h"

enum { PIECE_BYTES = TW_ROW_MAX_BYTES - 1, OFFSET_BITS = 28 };
enum { CODEC_NONE, CODEC_ZSTD };

/* Before each resource, scope or stretch. The offsets are a stretch's; an envelope's are 0. */
typedef struct {
    uint32_t checksum;
    uint32_t bytes_and_signal;
    uint32_t resource_offset, scope_offset;
} part_header;

typedef struct tw_record_part {
    part_header header;
    tw_str bytes;
} part;

static uint32_t checksum_of(const part_header *header, tw_str bytes)
{
    tw_str fields = tw_str_skip(TW_BYTES_OF(*header), sizeof header->checksum);
    return (uint32_t)(tw_str_hash(bytes, 0) ^ tw_str_hash(fields, 0));
}

static part make_part(tw_str bytes, tw_signal signal, uint32_t resource_offset,
                      uint32_t scope_offset)
{
    part made = {{0, (uint32_t)bytes.len << 1 | signal, resource_offset, scope_offset}, bytes};
    made.header.checksum = checksum_of(&made.header, bytes);
    return made;
}

/* Groups that share a resource or a scope share the pointer to it. */
static uint32_t envelope_offset(tw_record *record, tw_str envelope)
{
    uint64_t identity = envelope.len ? (uintptr_t)envelope.ptr : 0;
    size_t offset =
        tw_id_map_add(&record->envelope_offsets, record->arena, identity, record->envelope_bytes);
    if (offset == record->envelope_bytes) {
        *TW_PUSH(record->arena, record->envelopes, record->envelope_count) =
            make_part(envelope, TW_SIGNAL_SPANS, 0, 0);
        record->envelope_bytes += sizeof(part_header) + envelope.len;
    }
    return (uint32_t)offset;
}

void tw_record_begin_fragment(tw_record *record, tw_trace_id id, bool completes)
{
    *TW_PUSH(record->arena, record->entries, record->entry_count) =
        (tw_record_entry){id, (uint32_t)record->bytes, 0, completes};
}

void tw_record_add(tw_record *record, const tw_group *group)
{
    uint32_t resource = envelope_offset(record, group->resource);
    uint32_t scope = envelope_offset(record, group->scope);
    *TW_PUSH(record->arena, record->stretches, record->stretch_count) =
        make_part(group->items, group->signal, resource, scope);
    size_t bytes = sizeof(part_header) + group->items.len;
    record->entries[record->entry_count - 1].bytes += (uint32_t)bytes;
    record->bytes += bytes;
}

/* Copies the record's data out in order, so that spans go from the request straight to the page. */
typedef struct {
    const tw_record *record;
    size_t next; /* counts a header and its bytes apart */
    tw_str left;
} pourer;

static void pour(pourer *self, char *to, size_t len)
{
    const tw_record *record = self->record;
    while (len) {
        if (!self->left.len) {
            size_t i = self->next / 2;
            const part *one = i < record->envelope_count
                                  ? &record->envelopes[i]
                                  : &record->stretches[i - record->envelope_count];
            self->left = self->next++ % 2 ? one->bytes : TW_BYTES_OF(one->header);
            continue;
        }
        size_t taken = TW_MIN(len, self->left.len);
        to = mempcpy(to, self->left.ptr, taken);
        self->left = tw_str_skip(self->left, taken);
        len -= taken;
    }
}

static size_t compress_pieces(tw_record *record)
{
    size_t total = 0;
    pourer source = {.record = record};
    tw_buf plain = {0}, packed = {0};
    for (size_t at = 0; at < record->bytes; at += PIECE_BYTES) {
        size_t len = TW_MIN(record->bytes - at, PIECE_BYTES);
        plain.len = packed.len = 0;
        tw_buf_byte(&plain, CODEC_NONE);
        tw_buf_byte(&packed, CODEC_ZSTD);
        pour(&source, tw_buf_reserve(&plain, len), len);
        plain.len += len;
        tw_compress(&packed, TW_ENCODING_ZSTD, tw_str_skip(tw_buf_str(&plain), 1));
        tw_str piece = tw_buf_str(packed.len < plain.len ? &packed : &plain);
        *TW_PUSH(record->arena, record->pieces, record->piece_count) =
            tw_str_copy(record->arena, piece);
        total += piece.len;
    }
    tw_buf_fini(&plain);
    tw_buf_fini(&packed);
    return total;
}

size_t tw_record_seal(tw_record *record, bool compress)
{
    for (size_t i = 0; i < record->entry_count; i++)
        record->entries[i].offset += (uint32_t)record->envelope_bytes;
    record->bytes += record->envelope_bytes;
    TW_ASSERT(record->bytes >> OFFSET_BITS == 0);
    return record->entry_count * sizeof *record->entries
           + (compress ? compress_pieces(record) : record->bytes);
}

void tw_record_put(const tw_record *record, tw_txn *txn, uint64_t number, tw_record_header header)
{
    tw_arena arena = {0};
    tw_buf directory = {0};
    tw_buf_add(&directory, TW_BYTES_OF(header));
    tw_buf_put(&directory, record->entries, record->entry_count * sizeof *record->entries);
    tw_blob_put(txn, TW_TABLE_SPAN_DIRECTORY, number,
                tw_blob_pack(&arena, tw_buf_str(&directory), false));
    tw_buf_fini(&directory);
    tw_arena_fini(&arena);

    pourer source = {.record = record};
    for (size_t i = 0; i * PIECE_BYTES < record->bytes; i++) {
        size_t len = record->pieces ? record->pieces[i].len
                                    : 1 + TW_MIN(record->bytes - i * PIECE_BYTES, PIECE_BYTES);
        char *room = tw_row_reserve(txn, TW_TABLE_SPAN_DATA, (tw_key){number, i}, len);
        if (!room) return;
        if (record->pieces) {
            memcpy(room, record->pieces[i].ptr, len);
        } else {
            room[0] = CODEC_NONE;
            pour(&source, room + 1, len - 1);
        }
    }
}

bool tw_directory_next(tw_txn *txn, tw_arena *arena, tw_directory *directory)
{
    tw_str bytes;
    *directory = (tw_directory){.number = directory->number};
    if (!tw_blob_next(txn, TW_TABLE_SPAN_DIRECTORY, &directory->number, arena, &bytes))
        return false;
    if (!TW_TAKE(&bytes, directory->header)) return true;
    directory->entries = (const void *)bytes.ptr;
    directory->entry_count = bytes.len / sizeof *directory->entries;
    return true;
}

/* Empty if it is missing or damaged. One that is not `mapped` lasts until the next call. */
static tw_str read_piece(tw_span_reader *reader, tw_key key, bool *mapped)
{
    *mapped = false;
    for (size_t i = 0; i < TW_MIN(reader->replaced, TW_COUNT(reader->recent)); i++)
        if (memcmp(&reader->recent[i].key, &key, sizeof key) == 0)
            return tw_buf_str(&reader->recent[i].plain);
    tw_row row;
    uint8_t codec;
    if (!tw_row_get(reader->txn, TW_TABLE_SPAN_DATA, key, &row) || !TW_TAKE(&row.value, codec))
        return (tw_str){0};
    /* A transaction that writes may reuse the memory of what it has read. */
    *mapped = codec == CODEC_NONE && !reader->txn->writes;
    if (codec == CODEC_NONE) return row.value;
    size_t slot = reader->replaced++ % TW_COUNT(reader->recent);
    tw_buf *plain = &reader->recent[slot].plain;
    tw_error ignored;
    reader->recent[slot].key = key;
    plain->len = 0;
    if (!tw_decompress(plain, TW_ENCODING_ZSTD, row.value, PIECE_BYTES, &ignored)) plain->len = 0;
    return tw_buf_str(plain);
}

/* `.ptr` is NULL if some of the range is missing. */
static tw_str read_range(tw_span_reader *reader, tw_arena *arena, uint64_t record, size_t offset,
                         size_t len)
{
    char *copy = NULL;
    for (size_t filled = 0; filled < len;) {
        bool mapped;
        size_t at = offset + filled;
        tw_str piece = read_piece(reader, (tw_key){record, at / PIECE_BYTES}, &mapped);
        piece = tw_str_head(tw_str_skip(piece, at % PIECE_BYTES), len - filled);
        if (!piece.len) return (tw_str){0};
        if (mapped && piece.len == len) return piece;
        if (!copy) copy = tw_arena_bytes(arena, len);
        memcpy(copy + filled, piece.ptr, piece.len);
        filled += piece.len;
    }
    return (tw_str){len ? copy : "", len};
}

static bool read_envelope(tw_span_reader *reader, uint64_t record, uint32_t offset,
                          tw_str *envelope)
{
    size_t number = tw_id_map_add(&reader->envelope_numbers, &reader->arena,
                                  record << OFFSET_BITS | offset, reader->envelope_count);
    if (number == reader->envelope_count) {
        tw_str *found = TW_PUSH(&reader->arena, reader->envelopes, reader->envelope_count);
        part_header header;
        tw_str head = read_range(reader, &reader->arena, record, offset, sizeof header);
        if (TW_TAKE(&head, header) && header.bytes_and_signal >> (OFFSET_BITS + 1) == 0) {
            tw_str bytes = read_range(reader, &reader->arena, record, offset + sizeof header,
                                      header.bytes_and_signal >> 1);
            if (checksum_of(&header, bytes) == header.checksum) *found = bytes;
            reader->envelope_bytes += bytes.len;
        }
    }
    *envelope = reader->envelopes[number];
    return envelope->ptr;
}

bool tw_record_read(tw_span_reader *reader, tw_arena *arena, uint64_t record, uint32_t offset,
                    uint32_t bytes, tw_group **groups, size_t *count, tw_error *err)
{
    tw_str rest = read_range(reader, arena, record, offset, bytes);
    bool ok = rest.ptr;
    for (part_header header; ok && rest.len;) {
        if (!(ok = TW_TAKE(&rest, header))) break;
        tw_group group = {header.bytes_and_signal & 1,
                          .items = tw_str_head(rest, header.bytes_and_signal >> 1)};
        rest = tw_str_skip(rest, group.items.len);
        ok = checksum_of(&header, group.items) == header.checksum
             && read_envelope(reader, record, header.resource_offset, &group.resource)
             && read_envelope(reader, record, header.scope_offset, &group.scope);
        if (ok) *TW_PUSH(arena, *groups, *count) = group;
    }
    if (reader->txn->failure)
        return tw_fail(err, TW_UNAVAILABLE, "cannot read the store: %s",
                       mdb_strerror(reader->txn->failure));
    return ok
           || tw_fail(err, TW_CORRUPT, "spans in record %" PRIu64 " of the span log are damaged",
                      record);
}

void tw_span_reader_fini(tw_span_reader *reader)
{
    for (size_t i = 0; i < TW_COUNT(reader->recent); i++) tw_buf_fini(&reader->recent[i].plain);
    tw_arena_fini(&reader->arena);
}
