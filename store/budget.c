/* Keeping the store within its disk and memory: expiry, shedding, and when to compress. */
#include "core/base/log.h"
#include "core/base/metrics.h"
#include "store/internal.h"

enum {
    /* Input stops here. The rest is for moves between stages, and for freed pages, which LMDB can
     * use again only two commits later. */
    INPUT_PERCENT = 80,
    /* Shedding frees this fraction beyond what is needed, so that it is rare. */
    SHED_FRACTION = 32,
    MAX_STEPS_PER_COMMIT = 16,
    MAX_REMOVED_PER_STEP = 20000,
    RETRY_MS = 5000,
    SLOW_DISK_BYTES_PER_SECOND = 16 << 20,
    SLOW_DISK_SAMPLE_BYTES = 8 << 20,
    SLOW_DISK_LASTS_MS = 30000,
};

/* In the order of shedding. */
enum { SPAN_LOG, MEMOS, DROPS, MESSAGE_IDS, KEPT, QUEUES, KEEPS };

static const struct {
    tw_tidy_step *run;
    const char *kind;
} steps[] = {
    [SPAN_LOG] = {tw_tidy_span_log, "late_window_spans"},
    [MEMOS] = {tw_tidy_memos, "drop_decisions"},
    [DROPS] = {tw_tidy_drops, "drop_verdicts"},
    [MESSAGE_IDS] = {tw_tidy_message_ids, "message_ids"},
    [KEPT] = {tw_tidy_kept, "kept_traces"},
    [QUEUES] = {tw_tidy_queues, "unsent_exports"},
    [KEEPS] = {tw_tidy_keeps, "keep_verdicts"},
};

bool tw_tidy_takes(tw_tidy *tidy, int64_t left_ms)
{
    if (left_ms > 0) tidy->wait_ms = TW_MIN(tidy->wait_ms, left_ms);
    return left_ms <= 0 || tidy->reason != TW_TIDY_EXPIRED;
}

bool tw_tidy_done(const tw_tidy *tidy, size_t freed_bytes)
{
    return freed_bytes >= tidy->wanted_bytes || tidy->removed >= MAX_REMOVED_PER_STEP;
}

static tw_tidy run_step(tw_store *store, size_t step, tw_tidy_reason reason, size_t wanted_bytes)
{
    static tw_log_limit failure_lines;
    tw_tidy tidy = {.reason = reason, .wanted_bytes = wanted_bytes, .wait_ms = TW_NEVER};
    tw_error err;
    if (store->options.preserves) return tidy;
    if (steps[step].run(store, &tidy, &err)) {
        if (tidy.shed) TW_METRIC_ADD(TW_METRIC_SHED, tidy.shed, steps[step].kind);
        if (tidy.expired_letters)
            TW_METRIC_ADD(TW_METRIC_LETTERS_EXPIRED, tidy.expired_letters, NULL);
        return tidy;
    }
    if (tw_log_limit_pass(&failure_lines, tw_mono_now()))
        TW_REPORT(TW_LOG_WARN, "queue", "tidy the store", &err, {0});
    return (tw_tidy){.wait_ms = RETRY_MS};
}

int64_t tw_budget_tidy(tw_store *store)
{
    size_t wanted_bytes = (size_t)store->options.max_bytes / SHED_FRACTION;
    int64_t wait_ms = tw_page_cache_trim(store);
    /* A backup that was killed would otherwise keep its snapshot's pages for ever. */
    mdb_reader_check(store->disk.env, NULL);
    for (size_t step = 0; step < TW_COUNT(steps); step++) {
        tw_tidy tidy = run_step(store, step, TW_TIDY_EXPIRED, wanted_bytes);
        /* Under steady traffic something always expires next; a pause lets it go in batches. */
        if (tidy.wait_ms != TW_NEVER) wait_ms = TW_MIN(wait_ms, TW_MAX(tidy.wait_ms, 250));
        if (tidy.removed && tidy.wait_ms == TW_NEVER) wait_ms = 0;
    }
    return wait_ms;
}

static bool shed_for_disk(tw_store *store, size_t wanted_bytes)
{
    for (size_t step = 0; step < TW_COUNT(steps); step++)
        if (run_step(store, step, TW_TIDY_FOR_DISK, wanted_bytes).removed) return true;
    return false;
}

/* A keep goes only after the older drops, and a verdict only after its spans. */
static bool shed_for_memory(tw_store *store, size_t wanted_bytes)
{
    const tw_trace_index *index = &store->index;
    bool keeps = tw_index_has_too_many_keeps(index);
    bool drops = keeps || tw_index_has_too_many_drops(index);
    bool spans = drops || tw_index_has_too_many_fragments(index);
    return (keeps && run_step(store, KEEPS, TW_TIDY_FOR_MEMORY, wanted_bytes).removed)
           || (drops && run_step(store, DROPS, TW_TIDY_FOR_MEMORY, wanted_bytes).removed)
           || (spans && run_step(store, SPAN_LOG, TW_TIDY_FOR_MEMORY, wanted_bytes).removed);
}

static size_t budget_bytes(const tw_store *store)
{
    size_t capacity = tw_disk_capacity(&store->disk);
    return TW_MIN((size_t)store->options.max_bytes, capacity);
}

size_t tw_budget_make_room(tw_store *store, size_t incoming_bytes)
{
    size_t budget = budget_bytes(store), limit = budget / 100 * INPUT_PERCENT;
    for (int i = 0; i < MAX_STEPS_PER_COMMIT; i++)
        if (!shed_for_memory(store, budget / SHED_FRACTION)) break;
    /* What could never fit is no reason to empty the store. */
    size_t needed = TW_MIN(incoming_bytes, limit / 2);
    if (store->used_bytes + needed > limit) {
        size_t target = limit - needed - budget / SHED_FRACTION;
        for (int i = 0; i < MAX_STEPS_PER_COMMIT && store->used_bytes > target; i++)
            if (!shed_for_disk(store, store->used_bytes - target)) break;
    }
    return limit - TW_MIN(store->used_bytes, limit);
}

bool tw_budget_is_overrun(const tw_store *store, tw_txn *txn)
{
    size_t budget = (size_t)store->options.max_bytes;
    return store->used_bytes > budget
           && tw_txn_table_bytes(txn, TW_TABLE_KEPT) + tw_txn_table_bytes(txn, TW_TABLE_PAYLOADS)
                  > budget / 100 * (100 - INPUT_PERCENT);
}

void tw_budget_account(tw_store *store, size_t used_bytes, size_t payload_bytes, double seconds)
{
    size_t grown = used_bytes - TW_MIN(store->used_bytes, used_bytes);
    int64_t now_ms = tw_running_ms(store);
    if (grown >= SLOW_DISK_SAMPLE_BYTES && (double)grown < seconds * SLOW_DISK_BYTES_PER_SECOND)
        store->disk_slow_until_ms = now_ms + SLOW_DISK_LASTS_MS;
    bool disk_is_the_limit =
        now_ms < store->disk_slow_until_ms
        || store->index.open_bytes + payload_bytes > (size_t)store->options.max_bytes / 2;
    store->used_bytes = used_bytes;
    store->compressing = store->options.compression == TW_COMPRESS_ALWAYS
                         || (store->options.compression == TW_COMPRESS_AUTO && disk_is_the_limit);
}
