/* Spans waiting for their trace's verdict, and the verdicts.
 *
 * Each request is one record of the span log. What it holds of one trace is a fragment. A trace is
 * open while it has fragments that no verdict covers, and comes due as tw_trace_timing says. An
 * assembler then claims it, reads it, writes a verdict or none, and releases it. With no verdict it
 * is held: it comes due again after more spans, or once it has waited out `root_wait_ms`. */
#pragma once

#include "core/trace/otlp_scan.h"
#include "store/write.h"

/* Past either, input is refused. */
enum { TW_MAX_OPEN_TRACES = 2000000, TW_MAX_FRAGMENTS = 12000000 };

void tw_write_spans(tw_write *write, const tw_otlp_request *request);

/* A later kind is never replaced by an earlier one, except that a drop may be judged again. */
typedef enum {
    TW_VERDICT_NONE,
    TW_VERDICT_JUDGING,
    TW_VERDICT_DROP,
    TW_VERDICT_KEEP
} tw_verdict_kind;

/* Stored as it is. */
typedef struct {
    tw_trace_id id;
    uint64_t covers;         /* fragments with an origin up to this */
    uint64_t value;          /* the writer's own */
    uint32_t fragment_count; /* how many those were */
    uint8_t kind;            /* a tw_verdict_kind */
    uint8_t notes[3];        /* the writer's own */
} tw_verdict;

/* A trace with a TW_VERDICT_JUDGING does not come due until it has another verdict. */
void tw_write_verdict(tw_write *write, const tw_verdict *verdict);
tw_verdict tw_verdict_find(tw_store *store, tw_trace_id id);

typedef struct {
    uint64_t origin; /* grows with the order of arrival */
    uint64_t record;
    uint32_t offset, bytes;
    bool completes;
} tw_fragment;

typedef struct {
    tw_verdict verdict;     /* the one in force, which always has the trace's id */
    tw_fragment *fragments; /* those still stored, by origin */
    size_t fragment_count, covered_count;
    bool waited_out; /* silent for root_wait_ms, or open for span_max_age_ms */
    bool unfinished; /* set by the assembler to have it come due again at once */
    uint32_t trace;
} tw_claim;

typedef struct {
    tw_group *items;
    size_t count;
} tw_groups;

typedef struct {
    tw_store *store;
    tw_arena arena;
    tw_claim *items;
    size_t count;
    size_t shared_bytes; /* of the resources and scopes that have been read, and are held */
    struct tw_snapshot *snapshot;
    const tw_groups *given; /* by `record`, for fragments that came from elsewhere */
} tw_claims;

/* Claims the traces that are due, up to a bound on their number and size. With `wait`, it blocks
 * until there are some. False if there are none, and after tw_spans_interrupt. */
bool tw_spans_claim(tw_store *store, bool wait, tw_claims *claims);
void tw_spans_interrupt(tw_store *store);
/* For reading only: one trace as a claim would show it, or none if it is unknown. Finish with
 * tw_claims_end_reading and release the arena. */
void tw_spans_peek(tw_store *store, tw_trace_id id, tw_claims *claims);

/* The groups last as long as `arena`, and at most until tw_claims_end_reading. Fails with
 * TW_CORRUPT, or with TW_UNAVAILABLE when nothing can be read for now. */
TW_MUST_USE bool tw_claims_read(tw_claims *claims, tw_arena *arena, const tw_fragment *fragment,
                                tw_groups *groups, tw_error *err);
/* Call it before waiting for a write: the snapshot keeps freed pages from being used again. */
void tw_claims_end_reading(tw_claims *claims);
/* After the verdicts' write has ended. Unless `settled`, the traces come due again soon. */
void tw_claims_release(tw_claims *claims, bool settled);
