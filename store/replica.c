#include "store/replica.h"

#include "store/lane.h"
#include "store/span_record.h"

enum { BATCH_FRAGMENTS = 4096 };
#define BATCH_BYTES (16 * TW_MIB)

void tw_replica_read(tw_store *store, tw_log_batch *batch)
{
    *batch = (tw_log_batch){.claims.store = store, .through = store->replicated};
    tw_arena *arena = &batch->claims.arena;
    tw_txn *txn = tw_claims_begin_reading(&batch->claims);
    tw_directory directory = {.number = batch->through};
    for (size_t bytes = 0; !batch->has_more && tw_directory_next(txn, arena, &directory);) {
        for (size_t i = 0; i < directory.entry_count; i++) {
            const tw_record_entry *entry = &directory.entries[i];
            *TW_PUSH(arena, batch->items, batch->count) =
                (tw_logged_fragment){entry->id,
                                     {directory.header.origin, directory.number, entry->offset,
                                      entry->bytes, entry->completes & 1}};
            bytes += entry->bytes;
        }
        if (!txn->failure) batch->through = directory.number;
        batch->has_more = bytes >= BATCH_BYTES || batch->count >= BATCH_FRAGMENTS;
    }
}

typedef struct {
    tw_change change;
    uint64_t through;
} position_change;

static void apply_position(tw_change *change, tw_store *store, tw_txn *txn)
{
    (void)store;
    tw_counter_put(txn, TW_COUNTER_REPLICATED, ((position_change *)change)->through);
}

static void finish_position(tw_change *change, tw_store *store, bool committed)
{
    if (committed) store->replicated = ((position_change *)change)->through;
}

void tw_write_replicated(tw_write *write, uint64_t through)
{
    static const tw_change_type type = {.apply = apply_position, .finish = finish_position};
    position_change *self = tw_write_add(write, &type, sizeof *self);
    self->through = through;
}

uint64_t tw_replica_position(const tw_store *store)
{
    return store->replicated;
}

static bool end_reading(tw_txn *txn, tw_arena *arena)
{
    tw_arena_fini(arena);
    return tw_txn_end(txn, &(tw_error){0});
}

tw_replica_lag tw_replica_measure(tw_store *store)
{
    tw_directory first = {.number = store->replicated};
    tw_txn txn = tw_txn_begin(&store->disk, false);
    tw_arena arena = {0};
    tw_replica_lag lag = {.last_record = tw_row_last(&txn, TW_TABLE_SPAN_DIRECTORY)};
    if (tw_directory_next(&txn, &arena, &first)) {
        lag.records = lag.last_record - first.number + 1;
        lag.oldest_ms = TW_MAX(tw_running_ms(store) - first.header.written_ms, 0);
    }
    end_reading(&txn, &arena);
    return lag;
}

uint64_t tw_queue_last_sequence(tw_queue *queue)
{
    pthread_mutex_lock(&queue->store->queues_lock);
    uint64_t sequence = queue->committed.last_sequence;
    pthread_mutex_unlock(&queue->store->queues_lock);
    return sequence;
}

bool tw_queue_has_passed(tw_queue *queue, uint64_t sequence)
{
    tw_txn txn = tw_txn_begin(&queue->store->disk, false);
    tw_arena arena = {0};
    tw_stored_message oldest;
    bool passed = !tw_lane_after(queue, &txn, 0, &arena, &oldest) || oldest.sequence > sequence;
    return end_reading(&txn, &arena) && passed;
}
