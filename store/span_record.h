/* One record of the span log, on disk.
 *
 * Its directory is a header and one entry per fragment, and is all that recovery reads. Its data is
 * the resources and scopes, each once, then the fragments. A fragment is a run of stretches, each a
 * header and the spans as they arrived. Each resource, scope and stretch has its own checksum, so
 * reading one trace checks no other's bytes. */
#pragma once

#include "core/base/id_map.h"
#include "core/trace/span.h"
#include "store/disk.h"

typedef struct {
    uint64_t origin;    /* the record that these spans first arrived in */
    int64_t arrived_ms; /* in running time, as is the next */
    int64_t written_ms;
} tw_record_header;

typedef struct {
    tw_trace_id id;
    uint32_t offset, bytes, completes;
} tw_record_entry;

/* Set `arena` and zero the rest. It borrows the groups' bytes until it has been put. */
typedef struct {
    tw_arena *arena;
    tw_record_entry *entries;
    size_t entry_count, bytes;

    tw_id_map envelope_offsets;
    struct tw_record_part *envelopes, *stretches;
    size_t envelope_count, stretch_count, envelope_bytes;
    tw_str *pieces;
    size_t piece_count;
} tw_record;

void tw_record_begin_fragment(tw_record *record, tw_trace_id id, bool completes);
void tw_record_add(tw_record *record, const tw_group *group);
/* Fixes the entries' offsets, and returns about how many bytes it will take on disk. */
size_t tw_record_seal(tw_record *record, bool compress);
void tw_record_put(const tw_record *record, tw_txn *txn, uint64_t number, tw_record_header header);

typedef struct {
    uint64_t number;
    tw_record_header header;
    const tw_record_entry *entries;
    size_t entry_count;
} tw_directory;

/* Reads the directory of the first record after `directory->number`. A damaged one is empty. */
bool tw_directory_next(tw_txn *txn, tw_arena *arena, tw_directory *directory);

/* Set `txn` and zero the rest. It remembers the pieces that it last decompressed. */
typedef struct {
    tw_txn *txn;
    tw_arena arena;
    tw_id_map envelope_numbers;
    tw_str *envelopes;
    size_t envelope_count, envelope_bytes;
    struct {
        tw_key key;
        tw_buf plain;
    } recent[16];
    size_t replaced;
} tw_span_reader;

/* Appends the fragment's groups to `groups`. They borrow from `arena`, the reader and the map. */
TW_MUST_USE bool tw_record_read(tw_span_reader *reader, tw_arena *arena, uint64_t record,
                                uint32_t offset, uint32_t bytes, tw_group **groups, size_t *count,
                                tw_error *err);
/* Leaves the transaction to the caller. */
void tw_span_reader_fini(tw_span_reader *reader);
