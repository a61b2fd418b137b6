/* A client that remembers every span that the engine acknowledged, to hold it against what the back
 * end finally got. It sends runs that the scripted judge keeps: as JSON, as one batch of spans, and
 * as tool spans followed by their root. Like an SDK, it sends again what was not acknowledged. */
#pragma once

#include "tests/e2e/scenario.h"

typedef struct {
    tw_rig *rig;
    uint64_t seed;
    size_t acknowledged, refused, unanswered; /* requests; a refusal is a 503 */

    struct tw_test_ledger_entry **entries;
    size_t entry_count, next, in_flight;
    uint64_t runs;
} tw_test_ledger;

/* The next of its seeded numbers. */
uint64_t tw_test_ledger_draw(tw_test_ledger *ledger, uint64_t bound);

/* Keeps several requests in flight until `answers` more have come or one goes unanswered. Then it
 * calls `interrupt`, unless that is NULL, and waits for the rest. */
void tw_test_ledger_load(tw_test_ledger *ledger, size_t answers, void (*interrupt)(tw_rig *));
/* Sends whatever is not yet acknowledged, until it is. */
void tw_test_ledger_flush(tw_test_ledger *ledger);

typedef struct {
    size_t spans, lost_spans, lost_requests;
} tw_audit;

/* Waits until every acknowledged span is at the back end, or the engine has nothing left to do. */
tw_audit tw_test_ledger_audit(tw_test_ledger *ledger);
/* Flushes, asserts that nothing was lost and that each run has its decision, and returns how many
 * spans that was. */
size_t tw_test_ledger_settle(tw_test_ledger *ledger);

/* Whether no trace is open, queued or waiting for a replay. */
bool tw_rig_is_idle(tw_rig *rig, void *unused);
