#include "store/kept.h"

#include "store/blob.h"
#include "store/internal.h"

/* The stored counter runs this far ahead, so that few commits have to touch it. */
enum { NUMBERS_RESERVED = 4096 };

typedef struct {
    tw_change change;
    uint64_t number, holds;
    tw_str parts[2];
} kept_change;

static void put_row(tw_txn *txn, uint64_t number, tw_kept_row row, tw_str acks)
{
    tw_row_put(txn, row.holds ? TW_TABLE_KEPT_HELD : TW_TABLE_KEPT_RELEASED, (tw_key){number, 0},
               TW_BYTES_OF(row), acks);
}

static void apply_kept(tw_change *change, tw_store *store, tw_txn *txn)
{
    const kept_change *self = (kept_change *)change;
    for (size_t part = 0; part < TW_COUNT(self->parts); part++)
        tw_blob_put(txn, TW_TABLE_KEPT, 2 * self->number + part, self->parts[part]);
    put_row(txn, self->number, (tw_kept_row){tw_calendar_ms(store), self->holds}, (tw_str){0});
    if (self->number <= store->stored_last_kept) return;
    store->stored_last_kept = store->last_kept + NUMBERS_RESERVED;
    tw_counter_put(txn, TW_COUNTER_KEPT, store->stored_last_kept);
}

uint64_t tw_write_kept(tw_write *write, tw_str summary, tw_str body, size_t holds)
{
    static const tw_change_type type = {.apply = apply_kept};
    kept_change *self = tw_write_add(write, &type, sizeof *self);
    bool compress = write->store->options.compression != TW_COMPRESS_NEVER;
    self->number = ++write->store->last_kept;
    self->holds = holds;
    self->parts[TW_KEPT_SUMMARY] = tw_blob_pack(&write->arena, summary, false);
    self->parts[TW_KEPT_BODY] = tw_blob_pack(&write->arena, body, compress);
    write->bytes += summary.len + self->parts[TW_KEPT_BODY].len;
    return self->number;
}

void tw_kept_release(tw_txn *txn, uint64_t number, const tw_kept_ack *ack)
{
    tw_row found;
    tw_kept_row row;
    tw_key key = {number, 0};
    if (!tw_row_get(txn, TW_TABLE_KEPT_HELD, key, &found)) return;
    if (!TW_TAKE(&found.value, row)) {
        tw_disk_report_damage(TW_TABLE_KEPT_HELD, key);
        return;
    }
    tw_buf acks = {0};
    tw_buf_add(&acks, found.value);
    if (ack) tw_buf_add(&acks, TW_BYTES_OF(*ack));
    if (--row.holds == 0) tw_row_delete(txn, TW_TABLE_KEPT_HELD, key);
    put_row(txn, number, row, tw_buf_str(&acks));
    tw_buf_fini(&acks);
}

bool tw_kept_read(tw_store *store, uint64_t number, tw_kept_part part, tw_arena *arena,
                  tw_str *bytes, tw_error *err)
{
    tw_txn txn = tw_txn_begin(&store->disk, false);
    tw_str packed = tw_blob_get(&txn, TW_TABLE_KEPT, 2 * number + part, arena);
    return tw_txn_end(&txn, err)
           && (packed.ptr || tw_fail(err, TW_NOT_FOUND, "the kept trace is no longer stored"))
           && tw_blob_unpack(arena, packed, bytes, err);
}

bool tw_tidy_kept(tw_store *store, tw_tidy *tidy, tw_error *err)
{
    tw_txn txn = tw_store_begin(store);
    int64_t now_ms = tw_calendar_ms(store);
    tw_row found;
    for (size_t freed = 0; !tw_tidy_done(tidy, freed)
                           && tw_row_seek(&txn, TW_TABLE_KEPT_RELEASED, (tw_key){0}, &found);) {
        tw_kept_row row = {0};
        TW_TAKE(&found.value, row);
        int64_t left_ms = row.kept_at_ms + store->options.kept_max_age_ms - now_ms;
        if (!tw_tidy_takes(tidy, left_ms)) break;
        tw_row_delete(&txn, TW_TABLE_KEPT_RELEASED, found.key);
        freed += tw_rows_delete(&txn, TW_TABLE_KEPT, 2 * found.key.major + TW_KEPT_SUMMARY);
        freed += tw_rows_delete(&txn, TW_TABLE_KEPT, 2 * found.key.major + TW_KEPT_BODY);
        freed += tw_rows_delete(&txn, TW_TABLE_CARDS, found.key.major);
        tidy->removed++;
        tidy->shed += left_ms > 0;
    }
    return tw_store_commit(store, &txn, err);
}
