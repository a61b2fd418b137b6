/* Values of any size, perhaps compressed, stored in pieces under one major key. */
#pragma once

#include "store/disk.h"

/* The stored form of `bytes`, in `arena`. Packing and unpacking are apart from the transaction so
 * that the writer's thread does neither. */
tw_str tw_blob_pack(tw_arena *arena, tw_str bytes, bool compress);
/* `bytes` lives in `arena` or borrows from `packed`. Fails with TW_CORRUPT. */
TW_MUST_USE bool tw_blob_unpack(tw_arena *arena, tw_str packed, tw_str *bytes, tw_error *err);

void tw_blob_put(tw_txn *txn, tw_table table, uint64_t major, tw_str packed);
/* A copy of the stored form. `.ptr` is NULL if there is none; damage is reported, and gives a form
 * that does not unpack. */
tw_str tw_blob_get(tw_txn *txn, tw_table table, uint64_t major, tw_arena *arena);

/* The first blob after `*major`, which it sets, unpacked. A damaged one is empty. */
bool tw_blob_next(tw_txn *txn, tw_table table, uint64_t *major, tw_arena *arena, tw_str *bytes);
