#include "store/store.h"

#include <stdlib.h>

#include "store/internal.h"

static size_t used_bytes(tw_txn *txn)
{
    size_t bytes = 0;
    for (tw_table table = 0; table < TW_TABLE_COUNT; table++)
        bytes += tw_txn_table_bytes(txn, table);
    return bytes;
}

tw_txn tw_store_begin(tw_store *store)
{
    pthread_mutex_lock(&store->queues_lock);
    return tw_txn_begin(&store->disk, true);
}

bool tw_store_commit(tw_store *store, tw_txn *txn, tw_error *err)
{
    tw_queues_flush(store, txn);
    size_t used = used_bytes(txn), payloads = tw_txn_table_bytes(txn, TW_TABLE_PAYLOADS);
    double start = tw_clock_seconds();
    bool committed = tw_txn_end(txn, err);
    if (committed) tw_budget_account(store, used, payloads, tw_clock_seconds() - start);
    if (!committed) store->stored_last_kept = 0;
    tw_queues_settle(store, committed);
    pthread_mutex_unlock(&store->queues_lock);
    return committed;
}

static bool recover(tw_store *store, tw_error *err)
{
    tw_txn txn = tw_txn_begin(&store->disk, false);
    int64_t verdicts_ms = tw_verdicts_load(store, &txn), spans_ms = tw_span_log_load(store, &txn);
    tw_queues_load(store, &txn);
    store->last_kept = store->stored_last_kept = tw_counter_get(&txn, TW_COUNTER_KEPT);
    uint64_t replicated = tw_counter_get(&txn, TW_COUNTER_REPLICATED);
    store->replicated = TW_MIN(replicated, store->last_record); /* salvage may have lost records */
    store->running_offset_ms = TW_MAX(verdicts_ms, spans_ms) - store->clock().ms;
    store->calendar_offset_ms = tw_wall_now().unix_ms - tw_mono_now().ms;
    tw_index_resume(&store->index, tw_running_ms(store));
    tw_budget_account(store, used_bytes(&txn), tw_txn_table_bytes(&txn, TW_TABLE_PAYLOADS), 0);
    return tw_txn_end(&txn, err);
}

tw_store *tw_store_open(const tw_store_options *options, const tw_trace_timing *timing,
                        tw_mono (*clock)(void), tw_error *err)
{
    tw_store *store = tw_alloc(1, sizeof *store);
    store->options = *options;
    store->clock = clock;
    pthread_mutex_init(&store->queues_lock, NULL);
    tw_index_init(&store->index, timing);
    store->index.waits_for_roots = options->shared;
    if (tw_disk_open(&store->disk, options->dir, (size_t)options->max_bytes, !options->preserves,
                     err)
        && recover(store, err)) {
        tw_writer_start(store);
        return store;
    }
    tw_error_prefix(err, "cannot open the store in %s", options->dir);
    tw_store_close(store);
    return NULL;
}

void tw_store_close(tw_store *store)
{
    if (!store) return;
    tw_writer_stop(store);
    tw_queues_fini(store);
    tw_index_fini(&store->index);
    tw_disk_close(&store->disk);
    pthread_mutex_destroy(&store->queues_lock);
    free(store);
}

tw_store_usage tw_store_measure(tw_store *store)
{
    return (tw_store_usage){store->used_bytes, store->index.open_count};
}
