/* Message ids, remembered for each stream's duplicate window. */
#include <xxhash.h>

#include "store/lane.h"

enum { BYTES_PER_ID = 150 };

typedef struct {
    uint64_t sequence;
    int64_t expires_at_ms;
} id_row;

tw_key tw_message_id_hash(const tw_queue *queue, tw_str id)
{
    XXH128_hash_t hash =
        XXH3_128bits_withSeed(id.ptr, id.len, tw_str_hash(tw_str_of(tw_queue_stream(queue)), 0));
    return (tw_key){hash.high64 | 1, hash.low64};
}

static id_row find(tw_txn *txn, tw_key id)
{
    tw_row found;
    id_row row = {0};
    if (tw_row_get(txn, TW_TABLE_MESSAGE_IDS, id, &found)) TW_TAKE(&found.value, row);
    return row;
}

uint64_t tw_message_id_find(tw_store *store, tw_txn *txn, tw_key id)
{
    id_row row = find(txn, id);
    return row.expires_at_ms > tw_calendar_ms(store) ? row.sequence : 0;
}

void tw_message_id_add(const tw_queue *queue, tw_txn *txn, tw_key id, uint64_t sequence)
{
    id_row row = {sequence, tw_calendar_ms(queue->store) + queue->options.duplicate_window_ms};
    tw_row_put(txn, TW_TABLE_MESSAGE_IDS, id, TW_BYTES_OF(row), (tw_str){0});
    tw_row_put(txn, TW_TABLE_ID_EXPIRIES, (tw_key){(uint64_t)row.expires_at_ms, id.major},
               TW_BYTES_OF(id.minor), (tw_str){0});
}

bool tw_tidy_message_ids(tw_store *store, tw_tidy *tidy, tw_error *err)
{
    const tw_trace_timing *timing = &store->index.timing;
    tw_txn txn = tw_store_begin(store);
    int64_t now_ms = tw_calendar_ms(store);
    for (tw_row expiry; !tw_tidy_done(tidy, tidy->removed * BYTES_PER_ID)
                        && tw_row_seek(&txn, TW_TABLE_ID_EXPIRIES, (tw_key){0}, &expiry);) {
        int64_t expires_at_ms = (int64_t)expiry.key.major, left_ms = expires_at_ms - now_ms;
        /* They stand in for the drop verdicts of JSON traces, and go no sooner than those. */
        bool is_old = left_ms <= TW_MAX(timing->span_max_age_ms - timing->late_window_ms, 0);
        if (!tw_tidy_takes(tidy, left_ms) || !is_old) break;
        tw_key id = {expiry.key.minor, 0};
        TW_TAKE(&expiry.value, id.minor);
        if (find(&txn, id).expires_at_ms <= expires_at_ms)
            tw_row_delete(&txn, TW_TABLE_MESSAGE_IDS, id);
        tw_row_delete(&txn, TW_TABLE_ID_EXPIRIES, expiry.key);
        tidy->removed++;
        tidy->shed += left_ms > 0;
    }
    return tw_store_commit(store, &txn, err);
}
