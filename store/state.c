#include "store/blob.h"
#include "store/internal.h"

typedef struct {
    tw_change change;
    uint64_t slot;
    tw_str packed;
} state_change;

static void apply_state(tw_change *change, tw_store *store, tw_txn *txn)
{
    (void)store;
    const state_change *self = (state_change *)change;
    tw_rows_delete(txn, TW_TABLE_STATE, self->slot);
    tw_blob_put(txn, TW_TABLE_STATE, self->slot, self->packed);
}

void tw_write_state(tw_write *write, tw_str key, tw_str value)
{
    static const tw_change_type type = {.apply = apply_state};
    state_change *self = tw_write_add(write, &type, sizeof *self);
    self->slot = (tw_str_hash(key, 0) >> 1) + 1;
    if (!value.len) return;
    tw_buf row = {0};
    tw_buf_add(&row, TW_BYTES_OF((uint32_t){(uint32_t)key.len}));
    tw_buf_add(&row, key);
    tw_buf_add(&row, value);
    self->packed = tw_blob_pack(&write->arena, tw_buf_str(&row),
                                write->store->options.compression != TW_COMPRESS_NEVER);
    write->bytes += self->packed.len;
    tw_buf_fini(&row);
}

bool tw_store_read_state(tw_store *store, tw_state_fn *each, void *context, tw_error *err)
{
    tw_txn txn = tw_txn_begin(&store->disk, false);
    tw_arena arena = {0};
    tw_str row;
    for (uint64_t slot = 0; tw_blob_next(&txn, TW_TABLE_STATE, &slot, &arena, &row);) {
        uint32_t key_len;
        if (TW_TAKE(&row, key_len))
            each(context, tw_str_head(row, key_len), tw_str_skip(row, key_len));
        tw_arena_fini(&arena);
    }
    return tw_txn_end(&txn, err);
}
