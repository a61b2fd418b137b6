/* After a salvage: working out again what rows say about each other, so that what was lost holds up
 * no queue and leaves nothing behind for ever. */
#include "core/base/id_map.h"
#include "store/blob.h"
#include "store/lane.h"
#include "store/pages.h"

typedef struct {
    tw_txn *txn;
    tw_arena arena;
    tw_id_map payloads, hold_places;
    uint64_t *holds;
    size_t hold_count;
    uint64_t last_record, last_kept;
} mender;

/* The first row of the next major key. Start with `*from` at 0. */
static bool next_major(tw_txn *txn, tw_table table, uint64_t *from, tw_row *row)
{
    if (!tw_row_seek(txn, table, (tw_key){*from, 0}, row) || row->key.major == UINT64_MAX)
        return false;
    *from = row->key.major + 1;
    return true;
}

static bool has(tw_txn *txn, tw_table table, uint64_t major)
{
    tw_row row;
    return tw_row_get(txn, table, (tw_key){major, 0}, &row);
}

static uint64_t *holds_on(mender *self, uint64_t kept)
{
    size_t place = tw_id_map_add(&self->hold_places, &self->arena, kept, self->hold_count);
    if (place == self->hold_count) *TW_PUSH(&self->arena, self->holds, self->hold_count) = 0;
    return &self->holds[place];
}

static void count_messages(mender *self, uint64_t queue, tw_queue_totals *totals)
{
    tw_row row;
    totals->count = 0;
    for (tw_key from = {queue, 0};
         tw_row_seek(self->txn, TW_TABLE_MESSAGES, from, &row) && row.key.major == queue;
         from.minor = row.key.minor + 1) {
        tw_message_row message = {0};
        TW_TAKE(&row.value, message);
        if (message.payload) tw_id_map_mark(&self->payloads, &self->arena, message.payload);
        if (message.kept) ++*holds_on(self, message.kept);
        self->last_kept = TW_MAX(self->last_kept, message.kept);
        totals->count++;
        totals->last_sequence = TW_MAX(totals->last_sequence, row.key.minor);
    }
}

/* A queue whose own row is lost counts its messages when it is opened. */
static void mend_queues(mender *self)
{
    tw_row row;
    tw_queue_totals totals = {0};
    for (uint64_t from = 0; next_major(self->txn, TW_TABLE_MESSAGES, &from, &row);)
        if (!has(self->txn, TW_TABLE_QUEUES, row.key.major))
            count_messages(self, row.key.major, &totals);
    for (uint64_t from = 0; next_major(self->txn, TW_TABLE_QUEUES, &from, &row);) {
        TW_TAKE(&row.value, totals);
        tw_str names = tw_str_copy(&self->arena, row.value);
        count_messages(self, row.key.major, &totals);
        tw_row_put(self->txn, TW_TABLE_QUEUES, row.key, TW_BYTES_OF(totals), names);
    }
}

static void mend_kept_row(mender *self, uint64_t number)
{
    tw_key key = {number, 0};
    tw_row row = {0};
    tw_kept_row kept = {tw_wall_now().unix_ms, 0};
    if (tw_row_get(self->txn, TW_TABLE_KEPT_RELEASED, key, &row)
        || tw_row_get(self->txn, TW_TABLE_KEPT_HELD, key, &row))
        TW_TAKE(&row.value, kept);
    tw_buf acks = {0};
    tw_buf_add(&acks, row.value);
    kept.holds = *holds_on(self, number);
    tw_row_delete(self->txn, kept.holds ? TW_TABLE_KEPT_RELEASED : TW_TABLE_KEPT_HELD, key);
    tw_row_put(self->txn, kept.holds ? TW_TABLE_KEPT_HELD : TW_TABLE_KEPT_RELEASED, key,
               TW_BYTES_OF(kept), tw_buf_str(&acks));
    tw_buf_fini(&acks);
    self->last_kept = TW_MAX(self->last_kept, number);
}

static void mend_kept(mender *self)
{
    tw_row row;
    for (uint64_t from = 0; next_major(self->txn, TW_TABLE_KEPT, &from, &row); from += from % 2)
        mend_kept_row(self, row.key.major / 2);
    for (uint64_t from = 0; next_major(self->txn, TW_TABLE_KEPT_HELD, &from, &row);)
        mend_kept_row(self, row.key.major);
}

/* A trace that was with a judge would wait for ever if its message or its next verdict was lost.
 * Without that verdict it is looked at again. */
static void mend_verdicts(mender *self, tw_table table)
{
    tw_arena arena = {0};
    tw_str bytes;
    for (uint64_t batch = 0; tw_blob_next(self->txn, table, &batch, &arena, &bytes);
         tw_arena_fini(&arena)) {
        tw_buf rest = {0};
        size_t header_bytes = bytes.len % sizeof(tw_verdict), stored_bytes = bytes.len;
        tw_buf_add(&rest, tw_str_head(bytes, header_bytes));
        bytes = tw_str_skip(bytes, header_bytes);
        for (tw_verdict verdict; TW_TAKE(&bytes, verdict);) {
            if (verdict.kind != TW_VERDICT_JUDGING) tw_buf_add(&rest, TW_BYTES_OF(verdict));
            if (verdict.kind == TW_VERDICT_KEEP)
                self->last_kept = TW_MAX(self->last_kept, verdict.value);
            self->last_record = TW_MAX(self->last_record, verdict.covers);
        }
        if (!rest.len || rest.len < stored_bytes) tw_rows_delete(self->txn, table, batch);
        if (rest.len && rest.len < stored_bytes)
            tw_blob_put(self->txn, table, batch, tw_blob_pack(&arena, tw_buf_str(&rest), false));
        tw_buf_fini(&rest);
    }
}

static bool has_owner(mender *self, tw_table table, uint64_t major)
{
    size_t unused;
    if (table == TW_TABLE_PAYLOADS) return tw_id_map_get(&self->payloads, major, &unused);
    if (table == TW_TABLE_SPAN_DATA) return has(self->txn, TW_TABLE_SPAN_DIRECTORY, major);
    if (table == TW_TABLE_MARKED_RUNS) return has(self->txn, TW_TABLE_MARKS, major);
    return has(self->txn, TW_TABLE_KEPT_HELD, major)
           || has(self->txn, TW_TABLE_KEPT_RELEASED, major);
}

static void remove_orphans(mender *self)
{
    static const tw_table owned[] = {TW_TABLE_PAYLOADS, TW_TABLE_SPAN_DATA, TW_TABLE_MARKED_RUNS,
                                     TW_TABLE_CARDS};
    tw_row row;
    for (size_t i = 0; i < TW_COUNT(owned); i++)
        for (uint64_t from = 0; next_major(self->txn, owned[i], &from, &row);)
            if (!has_owner(self, owned[i], row.key.major))
                tw_rows_delete(self->txn, owned[i], row.key.major);
}

static void raise_counter(tw_txn *txn, tw_counter counter, uint64_t at_least)
{
    uint64_t stored = tw_counter_get(txn, counter);
    tw_counter_put(txn, counter, TW_MAX(stored, at_least));
}

void tw_mend(tw_txn *txn)
{
    mender self = {txn, .last_kept = tw_row_last(txn, TW_TABLE_MARKS)};
    mend_queues(&self);
    mend_kept(&self);
    mend_verdicts(&self, TW_TABLE_DROPS);
    mend_verdicts(&self, TW_TABLE_KEEPS);
    remove_orphans(&self);
    tw_counter_put(txn, TW_COUNTER_FORMAT, TW_FORMAT_VERSION);
    raise_counter(txn, TW_COUNTER_SPAN_RECORD, self.last_record);
    raise_counter(txn, TW_COUNTER_KEPT, self.last_kept);
    tw_arena_fini(&self.arena);
}
