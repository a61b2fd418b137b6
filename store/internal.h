/* What the store's own files share. */
#pragma once

#include <stdatomic.h>

#include "core/base/thread.h"
#include "store/disk.h"
#include "store/queue.h"
#include "store/trace_index.h"

struct tw_store {
    tw_store_options options;
    tw_disk disk;
    struct tw_writer *writer;
    tw_trace_index index;

    tw_mono (*clock)(void);
    int64_t running_offset_ms, calendar_offset_ms;

    pthread_mutex_t queues_lock; /* held across each transaction; guards the list and options */
    tw_queue *queues;

    /* The writer's thread hands out these numbers. */
    uint64_t last_record, last_verdict_batch, last_payload;
    uint64_t last_record_handed_back, stored_last_kept;
    _Atomic uint64_t last_kept;
    _Atomic uint64_t replicated; /* the last record that a bridge has handed over */

    _Atomic size_t used_bytes;
    atomic_bool
        compressing; /* the span log and payloads, which are otherwise written as they are */
    int64_t disk_slow_until_ms;
};

/* Time that passes only while an engine has the store open, so that downtime is never silence. */
static inline int64_t tw_running_ms(const tw_store *store)
{
    return store->clock().ms + store->running_offset_ms;
}

/* The calendar as of the start, for retention, so that a jump of the clock expires nothing. */
static inline int64_t tw_calendar_ms(const tw_store *store)
{
    return store->clock().ms + store->calendar_offset_ms;
}

/* One part of a write. Its functions run on the writer's thread; only `apply` is required. */
typedef struct tw_change tw_change;

typedef struct {
    /* May refuse the whole write, before any of it is applied. */
    bool (*admit)(tw_change *change, tw_store *store, tw_txn *txn, tw_error *err);
    void (*apply)(tw_change *change, tw_store *store, tw_txn *txn);
    /* After the transaction that it was applied in. */
    void (*finish)(tw_change *change, tw_store *store, bool committed);
} tw_change_type;

struct tw_change {
    const tw_change_type *type;
    tw_change *next;
};

/* Appends a zeroed struct of `size` bytes that starts with a tw_change. */
void *tw_write_add(tw_write *write, const tw_change_type *type, size_t size);

void tw_writer_start(tw_store *store);
void tw_writer_stop(tw_store *store);

/* A transaction of the writer's thread, with the queues and the accounts kept in step. */
tw_txn tw_store_begin(tw_store *store);
TW_MUST_USE bool tw_store_commit(tw_store *store, tw_txn *txn, tw_error *err);

/* Tidying removes what has expired, or under pressure what may go early. Each step is a transaction
 * of its own, so that memory and disk agree when it looks. */
typedef enum { TW_TIDY_EXPIRED, TW_TIDY_FOR_DISK, TW_TIDY_FOR_MEMORY } tw_tidy_reason;

typedef struct {
    tw_tidy_reason reason;
    size_t wanted_bytes; /* a step stops once it has freed this much */
    int64_t wait_ms;     /* a step lowers it to when it next has something to do */
    size_t removed;      /* rows, records or batches */
    size_t shed;         /* traces or messages among those that went before their time */
    size_t expired_letters;
} tw_tidy;

/* False when the transaction failed. */
typedef bool tw_tidy_step(tw_store *store, tw_tidy *tidy, tw_error *err);
tw_tidy_step tw_tidy_span_log, tw_tidy_drops, tw_tidy_keeps, tw_tidy_message_ids, tw_tidy_kept,
    tw_tidy_queues, tw_tidy_memos;

/* Whether something that expires `left_ms` from now may go; if not, the wait is noted. */
bool tw_tidy_takes(tw_tidy *tidy, int64_t left_ms);
/* Whether the step has done its share. */
bool tw_tidy_done(const tw_tidy *tidy, size_t freed_bytes);

/* Returns how long until it has more to do. */
int64_t tw_page_cache_trim(tw_store *store);

/* Runs each step once, and returns how long until there is more to do. */
int64_t tw_budget_tidy(tw_store *store);
/* Sheds if `incoming_bytes` would not fit, and returns how many do. */
size_t tw_budget_make_room(tw_store *store, size_t incoming_bytes);
/* Whether traces took more room once decided than was left for that, and deliveries can free it. */
bool tw_budget_is_overrun(const tw_store *store, tw_txn *txn);
/* Brings the accounts up to date after a commit. */
void tw_budget_account(tw_store *store, size_t used_bytes, size_t payload_bytes, double seconds);

/* Starts the snapshot that the claims are read from. */
tw_txn *tw_claims_begin_reading(tw_claims *claims);

/* Recovery, in this order. The first two return the latest running time they met. */
int64_t tw_verdicts_load(tw_store *store, tw_txn *txn);
int64_t tw_span_log_load(tw_store *store, tw_txn *txn);
void tw_queues_load(tw_store *store, tw_txn *txn);
void tw_queues_fini(tw_store *store);

/* Before and after each commit. */
void tw_queues_flush(tw_store *store, tw_txn *txn);
void tw_queues_settle(tw_store *store, bool committed);

typedef struct {
    int64_t kept_at_ms;
    uint64_t holds;
} tw_kept_row;

typedef struct {
    uint64_t queue;
    int64_t at_ms;
} tw_kept_ack;

/* Gives up one hold on a kept trace. `ack` is NULL unless the holder was acknowledged. */
void tw_kept_release(tw_txn *txn, uint64_t number, const tw_kept_ack *ack);
