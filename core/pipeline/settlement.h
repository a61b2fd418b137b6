/* Decisions on their way to the disk. One write holds their verdicts, kept traces and exports; they
 * are logged and counted only once it has committed. */
#pragma once

#include "core/pipeline/admin/timeline.h"
#include "core/pipeline/stages.h"

/* tw_verdict.notes holds these flags, then the tw_rule. A keep's `value` is its latest part. */
enum { TW_NOTE_FLAGS, TW_NOTE_RULE };
enum { TW_NO_RULE = UINT8_MAX }; /* it was given up or purged, not decided */
enum {
    TW_WAS_COMPLETE = 1,
    TW_WAS_PARTIAL = 2,    /* some of its spans are gone */
    TW_WAS_DECIDED = 4,    /* so the next decision is a revision */
    TW_TOP_WAS_MARKED = 8, /* a parentless span has the decision's attributes */
    TW_WAS_OBSERVED = 16,  /* see traffic.h */
    TW_IS_SHARED = 32      /* `covers` is a sequence in JetStream, which keeps the verdict */
};

typedef struct {
    tw_write write;
    tw_pipeline *pipeline;
    struct tw_decision_count *counts;
    size_t count_count;
    tw_str *watched;
    size_t watched_count, late_spans;
    tw_activity activity;
    tw_buf lines;
    struct tw_traffic *traffic;
    tw_verdict shared; /* see tw_settle_verdict */
} tw_settlement;

tw_settlement tw_settlement_of(tw_pipeline *pipeline);

typedef struct {
    tw_decision *decision;
    double started_seconds;
    /* What to keep: spans, or else a run to rebuild them from. With spans, `run` may be NULL. */
    const tw_trace *trace;
    const tw_run *run;
    bool awaits_root; /* so no span takes the decision's attributes yet */
    bool in_parts;    /* `trace` is a sample, and the spans will follow as late ones */
    /* Completed and written. NULL leaves no verdict. */
    tw_verdict *verdict;
    const tw_policies *policies; /* that voted on it, if any */
} tw_settled;

/* Nothing of `settled` is used after the call. `scratch` is for the call alone. */
void tw_settle(tw_settlement *settlement, tw_arena *scratch, const tw_settled *settled);

/* Logs and counts the decisions if `committed`, and leaves the settlement empty. */
void tw_settlement_end(tw_settlement *settlement, bool committed);
/* Commits and ends. The store has reported any failure. */
bool tw_settlement_commit(tw_settlement *settlement);
