/* Scores for operations, fetched in the background: a ledger, and the thread that works its queue.
 * The thread sleeps while there is no job. Safe from any thread. */
#pragma once

#include "score/operations/descriptor.h"
#include "score/operations/ledger.h"

typedef struct tw_assessor tw_assessor;

/* `options` must outlive it. */
tw_assessor *tw_assessor_open(const tw_operations_options *options);
/* Cancels requests in flight and discards the queue. Neither counts as a failure. */
void tw_assessor_close(tw_assessor *assessor);

/* What is known now; it never waits for the server. TW_JOB_WANTED means that it queued a job. The
 * descriptor must fit. */
tw_lookup tw_assessor_look_up(tw_assessor *assessor, const tw_descriptor *descriptor, tw_mono now);
