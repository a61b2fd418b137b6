/* A write: changes that reach the disk together, or not at all.
 *
 *     tw_write write = {.store = store};
 *     tw_write_ack(&write, message);
 *     tw_write_publish(&write, next, &publication);
 *     bool ok = tw_write_commit(&write, &err);
 *     tw_write_fini(&write);
 *
 * One thread commits all the writes that are waiting in one transaction, and syncs it before any of
 * them completes. What a change points to must last until then. A write fails with TW_FULL when a
 * limit refuses it, and with TW_UNAVAILABLE when the disk does. */
#pragma once

#include "store/store.h"

typedef struct tw_write tw_write;
/* Runs on the writer's thread, or before tw_write_submit returns. It must not block, and may
 * release the write. `failure` is NULL on success. */
typedef void tw_written_fn(tw_write *write, const tw_error *failure);

struct tw_write {
    tw_store *store;
    bool is_input;  /* new work, which is refused when the store is full */
    bool can_wait;  /* refused while undelivered traces have the store past its budget */
    tw_arena arena; /* the caller may use it too */

    struct tw_change *first, *last, *verdicts;
    size_t bytes;
    tw_written_fn *done;
    tw_write *next;
    tw_error failure;
};

void tw_write_submit(tw_write *write, tw_written_fn *done);
/* Submits and waits. */
TW_MUST_USE bool tw_write_commit(tw_write *write, tw_error *err);
/* Leaves the write empty, and ready for other changes. */
void tw_write_fini(tw_write *write);

/* Stores a copy of `value` under `key`; an empty value deletes the key. */
void tw_write_state(tw_write *write, tw_str key, tw_str value);
