/* One worker for each judge and each exporter, between its queues and JetStream. */
#pragma once

#include "net/bridge/internal.h"

/* On a dead letter that replays by itself: the subject of the queue that it came from. */
#define TW_HEADER_REPLAY_TO "Tailwise-Replay-To"

typedef struct {
    tw_worker worker;
    tw_consumer *consumer;
    const tw_queues *queues;
    bool is_export, ships_dead; /* one shuttle of each kind empties the lane that they share */
    tw_js_stream stream;
    const tw_js_stream *letters;
    tw_js_parts letter_parts;
    const char *subject, *durable, *replay_durable;
    int64_t ack_wait_ms;
    size_t window; /* how many messages its workers can use at once */

    int64_t full_until_ms, replay_at_ms, probe_at_ms, failing_since_ms;
} tw_shuttle;

/* Publishes what is in the outbox and in the dead-letter lanes. */
tw_pace tw_shuttle_ship(tw_shuttle *shuttle);
/* How many more messages the work queue should be given now. */
size_t tw_shuttle_room(tw_shuttle *shuttle);
/* Lends the work queue as much as it has room for. */
tw_pace tw_shuttle_borrow(tw_shuttle *shuttle);
/* Once the consumer has stopped: gives loans back, and moves other work to the outbox. */
tw_pace tw_shuttle_give_back(tw_shuttle *shuttle);
