/* What a bridge needs of a shared store: the span log in order, from a position that survives
 * restarts, and the ends of a queue. Records past the position are never removed. */
#pragma once

#include "store/queue.h"
#include "store/spans.h"

typedef struct {
    tw_trace_id id;
    tw_fragment fragment;
} tw_logged_fragment;

typedef struct {
    tw_claims claims; /* empty, but its snapshot reads the fragments */
    tw_logged_fragment *items;
    size_t count;
    uint64_t through; /* the last record among them */
    bool has_more;
} tw_log_batch;

/* The next records after the position. Finish with tw_claims_end_reading and release the claims'
 * arena. */
void tw_replica_read(tw_store *store, tw_log_batch *batch);
/* Moves the position to record `through`. */
void tw_write_replicated(tw_write *write, uint64_t through);
uint64_t tw_replica_position(const tw_store *store);

typedef struct {
    uint64_t last_record, records; /* each record is one request */
    int64_t oldest_ms;             /* how long the first has waited, downtime aside */
} tw_replica_lag;

tw_replica_lag tw_replica_measure(tw_store *store);

/* The sequence of the last message that the queue was given. */
uint64_t tw_queue_last_sequence(tw_queue *queue);
/* Whether every message up to `sequence` has left the queue. */
bool tw_queue_has_passed(tw_queue *queue, uint64_t sequence);
