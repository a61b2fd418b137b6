/* Steps and checks that several end-to-end scenarios share. */
#pragma once

#include "tests/e2e/rig.h"

/* Answers that the scripted judge keeps, and drops. */
#define TW_BAD_ANSWER "The Thames, " TW_RIG_WRONG
#define TW_GOOD_ANSWER "The Seine"
#define TW_DECISIONS TW_NAMES("msg", "decision")

/* A JSON run with two tool calls, and the trace it becomes when it is kept. */
typedef struct {
    const char *id;
    tw_str json;
    tw_trace_id rebuilt;
} tw_json_run;

enum { TW_RUN_CALLS = 2, TW_RUN_SPANS = TW_RUN_CALLS + 1 };

tw_json_run tw_json_run_make(tw_rig *rig, uint64_t number, const char *answer);
/* Also posts it to the queue, asserting a 202. */
tw_json_run tw_json_run_queue(tw_rig *rig, uint64_t number, const char *answer);

/* Sends runs 1 to `count` with a bad answer, the odd ones as spans and the even ones as JSON.
 * Returns the traces they will be at a back end. */
const tw_trace_id *tw_send_bad_runs(tw_rig *rig, size_t count);
/* Waits for each of them, whole and with its decision. */
void tw_await_runs(tw_back_end *back_end, const tw_trace_id *ids, size_t count);

/* Waits for decision number `count` about a trace, and checks it. */
const cJSON *tw_expect_decision(tw_rig *rig, const char *trace_id, size_t count,
                                const char *decision, const char *rule);
size_t tw_count_decisions(tw_rig *rig, const char *trace_id);

/* Waits until nothing is queued for a judge or a back end. */
void tw_await_empty_queues(tw_rig *rig);
