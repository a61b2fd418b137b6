/* The inside of a queue: its stored messages, and which of them may be delivered when. Apart from
 * the atomics, everything here belongs to the writer's thread. */
#pragma once

#include "core/base/timers.h"
#include "store/internal.h"

/* Stored, followed by the names of the stream and the lane, each ending in a NUL. */
typedef struct {
    uint64_t count, last_sequence, sheddable;
} tw_queue_totals;

struct tw_queue {
    tw_store *store;
    tw_queue *next;
    tw_queue *stream; /* the lane that holds the stream's sequence */
    uint64_t id, stream_sequence;
    tw_buf names;
    tw_queue_options options;
    bool opened;

    tw_queue_totals totals, committed;
    bool changed, totals_changed;
    /* Each message up to `cursor` has a timer, for its lease or its delay. */
    uint64_t cursor;
    struct tw_timed_message *timed; /* by sequence */
    tw_timers timers;

    _Atomic size_t depth;
    _Atomic int64_t due_ms;
    atomic_bool stored, sheddable;
};

/* Stored, followed by the headers as NUL-terminated names and values. */
typedef struct {
    int64_t stored_at_ms;
    uint64_t payload, kept;
    tw_key id;
    uint32_t bytes, deliveries;
    uint64_t own_header_bytes; /* the rest were added by moves */
} tw_message_row;

typedef struct {
    uint64_t sequence;
    tw_message_row row;
    tw_str headers; /* a copy */
} tw_stored_message;

bool tw_lane_get(tw_queue *queue, tw_txn *txn, uint64_t sequence, tw_arena *arena,
                 tw_stored_message *message);
/* The first undamaged message after `sequence`. */
bool tw_lane_after(tw_queue *queue, tw_txn *txn, uint64_t sequence, tw_arena *arena,
                   tw_stored_message *message);
/* The next message to deliver. It stays so until it has a timer or is removed. */
bool tw_lane_ready(tw_queue *queue, tw_txn *txn, tw_arena *arena, tw_stored_message *message);

void tw_lane_put(tw_queue *queue, tw_txn *txn, const tw_stored_message *message);
/* Stores it as a new message, and returns its sequence number. */
uint64_t tw_lane_append(tw_queue *queue, tw_txn *txn, tw_message_row row, tw_str headers);
/* Takes it out of the queue, for a move. */
void tw_lane_unlink(tw_queue *queue, tw_txn *txn, uint64_t sequence);
/* Takes it out with its payload or its hold. */
void tw_lane_remove(tw_queue *queue, tw_txn *txn, const tw_stored_message *message,
                    bool acknowledged);
/* As callers see it, without its payload. */
tw_message tw_lane_message(tw_queue *queue, tw_arena *arena, const tw_stored_message *stored);

/* When the message is next delivered. TW_NEVER clears the timer. */
void tw_lane_time(tw_queue *queue, uint64_t sequence, int64_t due_ms);

void tw_lane_fini(tw_queue *queue);

/* Message ids, in message_ids.c. No id hashes to a key of zeros. */
tw_key tw_message_id_hash(const tw_queue *queue, tw_str id);
/* The sequence of the message that has the id, or 0. */
uint64_t tw_message_id_find(tw_store *store, tw_txn *txn, tw_key id);
void tw_message_id_add(const tw_queue *queue, tw_txn *txn, tw_key id, uint64_t sequence);
