/* Cards, and the marks on them. */
#include <inttypes.h>

#include "store/blob.h"
#include "store/internal.h"
#include "store/review.h"

#define MAX_MARK_BYTES (32 * TW_MIB)
enum { MARKS_BUDGET_FRACTION = 16 };

typedef struct {
    tw_change change;
    uint64_t number;
    tw_str row, packed_run;
} row_change;

static row_change *add_row(tw_write *write, const tw_change_type *type, uint64_t number, tw_str row)
{
    row_change *self = tw_write_add(write, type, sizeof *self);
    self->number = number;
    self->row = tw_str_copy(&write->arena, row);
    write->bytes += row.len;
    return self;
}

static void apply_card(tw_change *change, tw_store *store, tw_txn *txn)
{
    (void)store;
    const row_change *self = (row_change *)change;
    tw_key key = {self->number, 0};
    tw_row kept;
    if (tw_row_get(txn, TW_TABLE_KEPT_HELD, key, &kept)
        || tw_row_get(txn, TW_TABLE_KEPT_RELEASED, key, &kept))
        tw_row_put(txn, TW_TABLE_CARDS, key, self->row, (tw_str){0});
}

void tw_write_card(tw_write *write, uint64_t number, tw_str card)
{
    static const tw_change_type type = {.apply = apply_card};
    add_row(write, &type, number, card);
}

bool tw_cards_each(tw_store *store, tw_card_fn *each, void *context, tw_error *err)
{
    tw_txn txn = tw_txn_begin(&store->disk, false);
    tw_row card, mark;
    bool has_mark = tw_row_previous(&txn, TW_TABLE_MARKS, &mark);
    while (tw_row_previous(&txn, TW_TABLE_CARDS, &card)) {
        uint64_t number = card.key.major;
        if (card.damaged) continue;
        while (has_mark && mark.key.major > number)
            has_mark = tw_row_previous(&txn, TW_TABLE_MARKS, &mark);
        each(context, number, card.value,
             has_mark && mark.key.major == number ? mark.value : (tw_str){0});
    }
    return tw_txn_end(&txn, err);
}

bool tw_card_read(tw_store *store, uint64_t number, tw_arena *arena, tw_str *card, tw_str *mark,
                  tw_error *err)
{
    tw_txn txn = tw_txn_begin(&store->disk, false);
    tw_row card_row = {0}, mark_row = {0};
    bool found = tw_row_get(&txn, TW_TABLE_CARDS, (tw_key){number, 0}, &card_row);
    tw_row_get(&txn, TW_TABLE_MARKS, (tw_key){number, 0}, &mark_row);
    *card = tw_str_copy(arena, card_row.value);
    *mark = tw_str_copy(arena, mark_row.value);
    return tw_txn_end(&txn, err)
           && (found
               || tw_fail(err, TW_NOT_FOUND,
                          "no kept run has the id %" PRIu64 ", or it has expired", number))
           && (!card_row.damaged || tw_fail(err, TW_CORRUPT, "the stored copy is damaged"));
}

size_t tw_cards_count(tw_store *store)
{
    tw_txn txn = tw_txn_begin(&store->disk, false);
    size_t count = tw_txn_table_rows(&txn, TW_TABLE_CARDS);
    tw_error err;
    return tw_txn_end(&txn, &err) ? count : 0;
}

static void remove_mark(tw_txn *txn, uint64_t number)
{
    tw_rows_delete(txn, TW_TABLE_MARKS, number);
    tw_rows_delete(txn, TW_TABLE_MARKED_RUNS, number);
}

static size_t bytes_of_marks(tw_txn *txn)
{
    return tw_txn_table_bytes(txn, TW_TABLE_MARKS) + tw_txn_table_bytes(txn, TW_TABLE_MARKED_RUNS);
}

static void apply_mark(tw_change *change, tw_store *store, tw_txn *txn)
{
    const row_change *self = (row_change *)change;
    remove_mark(txn, self->number);
    if (!self->row.len) return;
    size_t limit = TW_MIN((size_t)store->options.max_bytes / MARKS_BUDGET_FRACTION, MAX_MARK_BYTES);
    for (tw_row oldest;
         bytes_of_marks(txn) > limit && tw_row_seek(txn, TW_TABLE_MARKS, (tw_key){0}, &oldest);)
        remove_mark(txn, oldest.key.major);
    tw_row_put(txn, TW_TABLE_MARKS, (tw_key){self->number, 0}, self->row, (tw_str){0});
    tw_blob_put(txn, TW_TABLE_MARKED_RUNS, self->number, self->packed_run);
}

void tw_write_mark(tw_write *write, uint64_t number, tw_str mark, tw_str run)
{
    static const tw_change_type type = {.apply = apply_mark};
    add_row(write, &type, number, mark)->packed_run =
        tw_blob_pack(&write->arena, run, write->store->options.compression != TW_COMPRESS_NEVER);
}

bool tw_marks_each(tw_store *store, bool with_runs, tw_mark_fn *each, void *context, tw_error *err)
{
    tw_txn txn = tw_txn_begin(&store->disk, false);
    tw_arena arena = {0};
    for (tw_row mark = {0};
         tw_row_seek(&txn, TW_TABLE_MARKS, (tw_key){mark.key.major + 1, 0}, &mark);
         tw_arena_fini(&arena)) {
        tw_str run = {0};
        tw_error reported;
        if (!mark.damaged
            && (!with_runs
                || tw_blob_unpack(&arena,
                                  tw_blob_get(&txn, TW_TABLE_MARKED_RUNS, mark.key.major, &arena),
                                  &run, &reported)))
            each(context, mark.value, run);
    }
    return tw_txn_end(&txn, err);
}
