/* Memos: a log that is searched from its end, since it is written often and read seldom. */
#include "store/internal.h"
#include "store/review.h"

#define MAX_LOG_BYTES (32 * TW_MIB)
enum { LOG_BUDGET_FRACTION = 64 };

typedef struct {
    uint64_t trace;
    int64_t written_at_ms;
} memo_header;

typedef struct {
    tw_change change;
    uint64_t trace;
    tw_str text;
} memo_change;

static void apply_memo(tw_change *change, tw_store *store, tw_txn *txn)
{
    const memo_change *self = (memo_change *)change;
    memo_header header = {self->trace, tw_calendar_ms(store)};
    tw_row_put(txn, TW_TABLE_MEMOS, (tw_key){tw_row_last(txn, TW_TABLE_MEMOS) + 1, 0},
               TW_BYTES_OF(header), self->text);
}

void tw_write_memo(tw_write *write, tw_str trace_id, tw_str text)
{
    static const tw_change_type type = {.apply = apply_memo};
    if (text.len > TW_ROW_MAX_BYTES / 2) return;
    memo_change *self = tw_write_add(write, &type, sizeof *self);
    self->trace = tw_str_hash(trace_id, 0);
    self->text = tw_str_copy(&write->arena, text);
    write->bytes += text.len;
}

bool tw_memo_find(tw_store *store, tw_str trace_id, tw_arena *arena, tw_memo *memo, tw_error *err)
{
    tw_txn txn = tw_txn_begin(&store->disk, false);
    uint64_t trace = tw_str_hash(trace_id, 0);
    *memo = (tw_memo){0};
    memo_header header;
    for (tw_row row; !memo->text.len && tw_row_previous(&txn, TW_TABLE_MEMOS, &row);)
        if (TW_TAKE(&row.value, header) && header.trace == trace)
            *memo = (tw_memo){tw_str_copy(arena, row.value), {header.written_at_ms}};
    return tw_txn_end(&txn, err);
}

bool tw_tidy_memos(tw_store *store, tw_tidy *tidy, tw_error *err)
{
    tw_txn txn = tw_store_begin(store);
    int64_t now_ms = tw_calendar_ms(store);
    size_t limit = TW_MIN((size_t)store->options.max_bytes / LOG_BUDGET_FRACTION, MAX_LOG_BYTES);
    tw_row oldest;
    for (size_t freed = 0;
         !tw_tidy_done(tidy, freed) && tw_row_seek(&txn, TW_TABLE_MEMOS, (tw_key){0}, &oldest);) {
        memo_header header = {0};
        TW_TAKE(&oldest.value, header);
        int64_t left_ms = header.written_at_ms + store->index.timing.span_max_age_ms - now_ms;
        if (tw_txn_table_bytes(&txn, TW_TABLE_MEMOS) > limit) left_ms = 0;
        if (!tw_tidy_takes(tidy, left_ms)) break;
        freed += tw_rows_delete(&txn, TW_TABLE_MEMOS, oldest.key.major);
        tidy->removed++;
        tidy->shed += left_ms > 0;
    }
    return tw_store_commit(store, &txn, err);
}
