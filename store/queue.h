/* Streams, as JetStream has them.
 *
 * A queue is one lane of a stream with a durable pull consumer; the lanes of a stream share its
 * sequence numbers and message ids. A fetched message is leased. It is then acknowledged (or
 * terminated, which is the same), moved, or put back with a delay; failing that, it is delivered
 * again after `ack_wait_ms` or a restart. Its delivery count is stored before it is handed out. A
 * queue that nobody fetches from and that has a `max_age_ms` has limits retention. */
#pragma once

#include "store/write.h"

typedef struct tw_queue tw_queue;

/* A limit of 0 is none. */
typedef struct {
    const char *stream, *lane;
    int64_t max_messages; /* a full queue discards new messages */
    int64_t max_age_ms, ack_wait_ms, duplicate_window_ms;
    /* Runs on the writer's thread after a commit that changed the queue. May be NULL. */
    void (*wake)(void *context);
    void *context;
} tw_queue_options;

/* Finds the queue or starts an empty one; it lasts as long as the store. Opening it again replaces
 * its options. */
tw_queue *tw_queue_open(tw_store *store, const tw_queue_options *options);
/* Calls `each` with every queue that holds messages but has not been opened. */
typedef void tw_queue_fn(void *context, tw_queue *queue);
void tw_queue_each_unopened(tw_store *store, tw_queue_fn *each, void *context);

const char *tw_queue_stream(const tw_queue *queue);
size_t tw_queue_depth(const tw_queue *queue);
/* How long until a fetch would find something: 0, a wait, or TW_NEVER. */
int64_t tw_queue_wait_ms(const tw_queue *queue);

typedef struct {
    tw_pairs headers;
    tw_str payload;
    tw_str id; /* a second message with this id, within the duplicate window, is not stored */
    /* Instead of a payload: one of the holds on a kept trace, and that trace's size. */
    uint64_t kept;
    size_t kept_bytes;
    /* Past `max_messages` the write fails, unless the message is let in or goes elsewhere. */
    bool past_limit;
    tw_queue *overflow;
    tw_pairs overflow_headers;
    const char *queue_label; /* in the count of dead letters, if it overflows */
} tw_publication;

typedef struct {
    uint64_t sequence; /* the first copy's, for a duplicate */
    bool duplicate, overflowed;
} tw_receipt;

/* The receipt lives in the write, and is filled when it commits. */
const tw_receipt *tw_write_publish(tw_write *write, tw_queue *queue,
                                   const tw_publication *publication);

typedef struct {
    tw_queue *queue;
    uint64_t sequence, deliveries, kept;
    tw_pairs headers;
    uint64_t payload; /* for tw_message_payload */
} tw_message;

typedef struct {
    tw_arena arena;
    tw_message *messages;
    size_t count;
} tw_fetch;

/* Leases messages into `fetch`, which starts zeroed: first those due again, then the oldest. Stops
 * at either limit, but takes one message of any size. */
void tw_write_fetch(tw_write *write, tw_queue *queue, size_t max_messages, size_t max_bytes,
                    tw_fetch *fetch);
/* Reads the payload, or the body of the kept trace, on the caller's thread and before the message
 * is acknowledged. Fails with TW_CORRUPT, TW_NOT_FOUND or TW_UNAVAILABLE. */
TW_MUST_USE bool tw_message_payload(const tw_message *message, tw_arena *arena, tw_str *payload,
                                    tw_error *err);
/* NULL if the message has none of that name. */
const char *tw_message_header(const tw_message *message, const char *name);

/* These change nothing for a message that is already gone. */
void tw_write_ack(tw_write *write, const tw_message *message);
/* Removes it with its work not done, and frees its id. */
void tw_write_discard(tw_write *write, const tw_message *message);
void tw_write_nak(tw_write *write, const tw_message *message, int64_t delay_ms);
void tw_write_in_progress(tw_write *write, const tw_message *message);
/* Makes it a new message of `to`, with `headers` added. `for_good` also frees its id. */
void tw_write_move(tw_write *write, const tw_message *message, tw_queue *to, tw_pairs headers,
                   bool for_good);

/* Moves the oldest messages, up to `max_messages`, without the headers that earlier moves added.
 * Sets `moved` to their number. */
void tw_write_replay(tw_write *write, tw_queue *from, tw_queue *to, size_t max_messages,
                     size_t *moved);

/* Whether the queue's messages go when they are `kept_max_age_ms` old, and before the store would
 * refuse input. It is remembered. */
void tw_write_sheddable(tw_write *write, tw_queue *queue, bool sheddable);
/* False for a queue that has never been written to. */
bool tw_queue_is_stored(const tw_queue *queue);
bool tw_queue_is_sheddable(const tw_queue *queue);
