/* Publish, deliver, acknowledge: the same load on our store and on JetStream. */
#pragma once

#include "tests/bench/bench.h"

enum {
    QUEUE_PUBLISHERS = 64,
    QUEUE_BACKLOG = 4096, /* published and not yet delivered, at most */
};

typedef struct {
    tw_str text; /* each message is a seeded cut of it */
    size_t message_bytes;
    int64_t publish_ms;
    bool no_wait; /* publishers do not wait for each confirmation, only for room in the backlog */
} queue_load;

/* Each returns messages per second, from the first publish to the last acknowledgement. */
double queue_on_store(const queue_load *load);
/* Without `sync_always`, the server confirms before it writes. */
double queue_on_jetstream(const queue_load *load, bool sync_always);
