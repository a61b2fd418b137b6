/* Lines on their way to something that may be slow or away: a bounded buffer, and a thread that
 * drains it. What does not fit is dropped and counted. */
#pragma once

#include "core/base/str.h"

typedef struct tw_spool tw_spool;

typedef struct {
    const char *name; /* of the thread, and in the count of dropped lines */
    /* Returns how many bytes it is done with. After 0, it is tried again later. */
    size_t (*drain)(void *context, tw_str lines);
    void *context;
    size_t max_bytes;
    /* When full, a caller waits while the drain was last done with something this recently. */
    int64_t patience_ms;
    /* How long closing waits for a drain that makes no progress. */
    int64_t closing_ms;
} tw_spool_options;

tw_spool *tw_spool_open(const tw_spool_options *options);
/* Whole lines. Safe from any thread. */
void tw_spool_add(tw_spool *spool, tw_str lines);
/* Drains what it can. False if the drain is stuck, so that its context must stay. */
bool tw_spool_close(tw_spool *spool);

void tw_count_dropped_lines(const char *name, tw_str lines);
