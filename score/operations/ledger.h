/* What is known about operations, and which to ask about next: the cache, the queue, the pace and
 * the cooldown. It has no lock, clock or socket.
 *
 * A span looks its operation up, and offers a job if the ledger wants one. Jobs are taken at the
 * configured pace and settled with their assessment. Nothing happens without spans: scores expire
 * and are refreshed when they are looked up.
 *
 * A failed operation waits before it is asked about again. A failure also starts a cooldown for all
 * of them, unless the evidence points at that one operation. */
#pragma once

#include "score/operations/assessment.h"
#include "score/operations/lru.h"

typedef struct tw_ledger_job {
    struct tw_ledger_job *prev, *next;
    uint64_t key;
    tw_mono offered;
    bool was_paced; /* it had to wait for min_inference_interval */
    tw_arena arena;
    tw_str state;
} tw_ledger_job;

typedef struct {
    const tw_operations_options *options;
    tw_lru scores, failures, jobs;
    /* New operations and refreshes take turns, so that a flood of one cannot starve the other. */
    struct tw_ledger_lane {
        tw_ledger_job *first;
        size_t count;
    } lanes[2];
    size_t turn, in_flight;
    tw_mono gate_opens, cooldown_ends;
    unsigned cooldown_step, refused_in_a_row;
    uint64_t successes, last_failed_key;
} tw_ledger;

void tw_ledger_init(tw_ledger *ledger, const tw_operations_options *options);
/* Every job that was taken must have been settled. */
void tw_ledger_fini(tw_ledger *ledger);

typedef enum {
    TW_JOB_NEEDLESS, /* the scores are fresh, or a job exists */
    TW_JOB_WANTED,
    TW_JOB_REJECTED, /* a full queue, a cooldown, or the operation's own wait */
} tw_job_need;

typedef struct {
    bool is_scored;
    tw_scores scores;
    tw_job_need need;
} tw_lookup;

tw_lookup tw_ledger_look_up(tw_ledger *ledger, uint64_t key, tw_mono now);
/* Queues a job, with a copy of `state`, if it is still TW_JOB_WANTED. */
tw_job_need tw_ledger_offer(tw_ledger *ledger, uint64_t key, tw_str state, tw_mono now);

/* The job to send now. Otherwise NULL, and `wait_ms` says when to come back: TW_NEVER means after
 * an offer or a settlement. */
tw_ledger_job *tw_ledger_take(tw_ledger *ledger, tw_mono now, int64_t *wait_ms);
/* Releases the job. `assessment` is NULL for one that was cancelled. */
void tw_ledger_settle(tw_ledger *ledger, tw_ledger_job *job, const tw_assessment *assessment,
                      tw_mono now);
