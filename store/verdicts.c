/* Verdicts on disk: two logs of batches, keeps and the rest, numbered in one sequence. */
#include "store/blob.h"
#include "store/internal.h"

_Static_assert(sizeof(tw_verdict) == 40, "the stored form has no padding");

typedef struct {
    int64_t running_ms, calendar_ms;
} batch_header;

typedef struct {
    tw_verdict *items;
    size_t count;
} verdict_list;

typedef struct {
    uint64_t number;
    batch_header header;
    verdict_list verdicts;
} batch;

static size_t *rows_in(tw_trace_index *index, tw_table table)
{
    return table == TW_TABLE_KEEPS ? &index->keep_rows : &index->drop_rows;
}

static void put_batch(tw_store *store, tw_txn *txn, tw_table table, verdict_list verdicts)
{
    if (!verdicts.count) return;
    tw_arena arena = {0};
    tw_buf bytes = {0};
    batch_header header = {tw_running_ms(store), tw_calendar_ms(store)};
    tw_buf_add(&bytes, TW_BYTES_OF(header));
    tw_buf_put(&bytes, verdicts.items, verdicts.count * sizeof *verdicts.items);
    tw_blob_put(txn, table, ++store->last_verdict_batch,
                tw_blob_pack(&arena, tw_buf_str(&bytes), false));
    tw_buf_fini(&bytes);
    tw_arena_fini(&arena);
}

/* Reads the batch after `found->number`. A damaged one is empty. */
static bool next_batch(tw_txn *txn, tw_table table, tw_arena *arena, batch *found)
{
    tw_str bytes;
    *found = (batch){.number = found->number};
    if (!tw_blob_next(txn, table, &found->number, arena, &bytes)) return false;
    if (TW_TAKE(&bytes, found->header))
        found->verdicts = (verdict_list){(void *)bytes.ptr, bytes.len / sizeof(tw_verdict)};
    return true;
}

int64_t tw_verdicts_load(tw_store *store, tw_txn *txn)
{
    int64_t latest_ms = 0;
    tw_arena arena = {0};
    for (tw_table table = TW_TABLE_DROPS; table <= TW_TABLE_KEEPS; table++) {
        for (batch found = {0}; next_batch(txn, table, &arena, &found); tw_arena_fini(&arena)) {
            for (size_t i = 0; i < found.verdicts.count; i++)
                tw_index_add_verdict(&store->index, &found.verdicts.items[i],
                                     found.header.running_ms);
            *rows_in(&store->index, table) += found.verdicts.count;
            latest_ms = TW_MAX(latest_ms, found.header.running_ms);
            store->last_verdict_batch = TW_MAX(store->last_verdict_batch, found.number);
        }
    }
    return latest_ms;
}

typedef struct {
    tw_change change;
    verdict_list drops, keeps;
} verdicts_change;

static void apply_verdicts(tw_change *change, tw_store *store, tw_txn *txn)
{
    const verdicts_change *self = (verdicts_change *)change;
    put_batch(store, txn, TW_TABLE_DROPS, self->drops);
    put_batch(store, txn, TW_TABLE_KEEPS, self->keeps);
}

static void index_verdicts(tw_trace_index *index, tw_table table, verdict_list verdicts,
                           int64_t now_ms)
{
    for (size_t i = 0; i < verdicts.count; i++) {
        const tw_verdict *verdict = &verdicts.items[i];
        if (i + 8 < verdicts.count) tw_index_prefetch(index, &verdict[4].id, &verdict[8].id);
        tw_index_schedule(index, tw_index_add_verdict(index, verdict, now_ms));
    }
    *rows_in(index, table) += verdicts.count;
}

static void finish_verdicts(tw_change *change, tw_store *store, bool committed)
{
    const verdicts_change *self = (verdicts_change *)change;
    if (!committed) return;
    pthread_mutex_lock(&store->index.lock);
    index_verdicts(&store->index, TW_TABLE_DROPS, self->drops, tw_running_ms(store));
    index_verdicts(&store->index, TW_TABLE_KEEPS, self->keeps, tw_running_ms(store));
    tw_index_signal(&store->index);
    pthread_mutex_unlock(&store->index.lock);
}

void tw_write_verdict(tw_write *write, const tw_verdict *verdict)
{
    static const tw_change_type type = {.apply = apply_verdicts, .finish = finish_verdicts};
    if (!write->verdicts) write->verdicts = tw_write_add(write, &type, sizeof(verdicts_change));
    verdicts_change *self = (verdicts_change *)write->verdicts;
    verdict_list *list = verdict->kind == TW_VERDICT_KEEP ? &self->keeps : &self->drops;
    *TW_PUSH(&write->arena, list->items, list->count) = *verdict;
    write->bytes += sizeof *verdict;
}

tw_verdict tw_verdict_find(tw_store *store, tw_trace_id id)
{
    pthread_mutex_lock(&store->index.lock);
    const tw_indexed_trace *trace = tw_index_find(&store->index, &id);
    tw_verdict verdict = trace ? trace->verdict : (tw_verdict){.id = id};
    pthread_mutex_unlock(&store->index.lock);
    return verdict;
}

typedef struct {
    tw_store *store;
    tw_table table;
    tw_tidy *tidy;
    tw_txn txn;
    tw_arena arena;
    verdict_list carried, forgotten;
    size_t rows;
} sweeper;

/* Sorts out the batch's verdicts that are still in force. False, with nothing sorted, while one
 * covers spans that are still in the log: after a restart they would be decided again. */
static bool sort_out(sweeper *self, verdict_list verdicts)
{
    tw_trace_index *index = &self->store->index;
    size_t carried = self->carried.count, forgotten = self->forgotten.count;
    bool blocked = false;
    pthread_mutex_lock(&index->lock);
    for (const tw_verdict *one = verdicts.items; !blocked && one < verdicts.items + verdicts.count;
         one++) {
        const tw_indexed_trace *trace = tw_index_find(index, &one->id);
        if (!trace || memcmp(&trace->verdict, one, sizeof *one) != 0) continue;
        verdict_list *list = tw_trace_is_open(trace) ? &self->carried : &self->forgotten;
        blocked = list == &self->forgotten && trace->first;
        *TW_PUSH(&self->arena, list->items, list->count) = *one;
    }
    pthread_mutex_unlock(&index->lock);
    if (blocked) self->carried.count = carried;
    if (blocked) self->forgotten.count = forgotten;
    return !blocked;
}

static bool may_go(sweeper *self, const batch *oldest)
{
    tw_store *store = self->store;
    const tw_trace_timing *timing = &store->index.timing;
    tw_tidy_reason reason = self->tidy->reason;
    if (self->table == TW_TABLE_DROPS) {
        int64_t age_ms = tw_running_ms(store) - oldest->header.running_ms;
        return tw_tidy_takes(self->tidy, timing->span_max_age_ms - age_ms)
               && (reason != TW_TIDY_FOR_DISK || age_ms >= timing->late_window_ms);
    }
    size_t small_share = (size_t)store->options.max_bytes / 16;
    if (reason == TW_TIDY_FOR_DISK && store->index.keep_rows * sizeof(tw_verdict) < small_share)
        return false;
    /* A keep must outlive the verdicts that it replaced, or a restart would bring those back. */
    tw_row drops;
    bool outlived = !tw_row_seek(&self->txn, TW_TABLE_DROPS, (tw_key){0}, &drops)
                    || drops.key.major > oldest->number;
    int64_t age_ms = tw_calendar_ms(store) - oldest->header.calendar_ms;
    return tw_tidy_takes(self->tidy, store->options.kept_max_age_ms - age_ms) && outlived;
}

static bool sweep(tw_store *store, tw_table table, tw_tidy *tidy, tw_error *err)
{
    tw_trace_index *index = &store->index;
    sweeper self = {store, table, tidy, .txn = tw_store_begin(store)};
    tw_arena arena = {0};
    for (batch oldest = {0}; !tw_tidy_done(tidy, self.rows * sizeof(tw_verdict))
                             && next_batch(&self.txn, table, &arena, &oldest)
                             && may_go(&self, &oldest) && sort_out(&self, oldest.verdicts);
         tw_arena_fini(&arena)) {
        tw_rows_delete(&self.txn, table, oldest.number);
        self.rows += oldest.verdicts.count;
        tidy->removed += TW_MAX(oldest.verdicts.count, 1);
    }
    tw_arena_fini(&arena);
    put_batch(store, &self.txn, table, self.carried);
    tidy->removed -= self.carried.count;
    bool committed = tw_store_commit(store, &self.txn, err);
    if (committed) {
        pthread_mutex_lock(&index->lock);
        *rows_in(index, table) -= self.rows - self.carried.count;
        for (size_t i = 0; i < self.forgotten.count; i++) {
            tw_indexed_trace *trace = tw_index_find(index, &self.forgotten.items[i].id);
            if (trace) tw_index_remove(index, trace);
        }
        pthread_mutex_unlock(&index->lock);
        if (tidy->reason != TW_TIDY_EXPIRED) tidy->shed += self.forgotten.count;
    }
    tw_arena_fini(&self.arena);
    return committed;
}

bool tw_tidy_drops(tw_store *store, tw_tidy *tidy, tw_error *err)
{
    return sweep(store, TW_TABLE_DROPS, tidy, err);
}

bool tw_tidy_keeps(tw_store *store, tw_tidy *tidy, tw_error *err)
{
    return sweep(store, TW_TABLE_KEEPS, tidy, err);
}
