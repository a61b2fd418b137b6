/* One look at one claimed trace. Each function returns false only when the store cannot be read for
 * now, in which case the trace is tried again. */
#pragma once

#include "core/pipeline/kept_parts.h"

typedef struct {
    tw_settlement *settlement;
    tw_claims *claims;
    tw_claim *claim;
    const tw_rulebook *rulebook;
    tw_arena arena;
    tw_str trace_id;
    tw_verdict verdict;                /* the next one, built up from the one in force */
    const tw_kept_summary *first_part; /* of a trace that another engine may have kept */

    /* What has been gathered. */
    tw_trace trace;
    bool sampled; /* too large for memory, so `trace` has its start, its end and its roots */
    size_t new_items;
    uint32_t all_spans_hash, roots_hash;
    bool had_root; /* among the spans that the verdict in force covers */
} tw_assembly;

/* Reads every fragment, and shows each distinct span to `tally`. */
TW_MUST_USE bool tw_assembly_gather(tw_assembly *assembly, tw_tally *tally);
/* Adds one fragment to the trace. A damaged one is reported, and makes the trace partial. */
TW_MUST_USE bool tw_assembly_add(tw_assembly *assembly, const tw_fragment *fragment);
/* Makes the next verdict cover the first `count` fragments. */
void tw_assembly_cover(tw_assembly *assembly, size_t count);

/* Whichever of the three below is due. Releases the arena. */
TW_MUST_USE bool tw_assembly_run(tw_assembly *assembly);
/* For a trace that has been kept: forwards the spans that are new. */
TW_MUST_USE bool tw_assembly_follow(tw_assembly *assembly);
/* For any other: decides it, hands it to its judge, or leaves it to wait for its root. */
TW_MUST_USE bool tw_assembly_look(tw_assembly *assembly);
/* For one that crashes the engine: makes it a dead letter. */
TW_MUST_USE bool tw_assembly_give_up(tw_assembly *assembly, const tw_error *why);
