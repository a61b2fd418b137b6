/* A kept trace is a chain of parts: what it had when it was decided, then each lot of late spans.
 * A part's body is the bundle that exporters send. Its summary says which spans those are. */
#pragma once

#include "core/pipeline/settlement.h"

typedef struct {
    tw_str decision_json;  /* in the first part */
    uint64_t span_to_mark; /* a span yet to come that takes the decision's attributes */
    uint64_t previous;
    tw_str span_ids;       /* as read back, in place of `trace` */
    uint64_t number;       /* as read back */
    const tw_trace *trace; /* the spans in the bundle; NULL for rebuilt ones */
} tw_kept_summary;

/* Stores the part and, unless the bundle is empty, queues it for export. Returns its number. */
uint64_t tw_kept_part_write(tw_settlement *settlement, tw_arena *scratch, tw_str trace_id,
                            const tw_kept_summary *summary, tw_str bundle);

/* Fills in all but `trace`. Fails as tw_kept_read does. */
TW_MUST_USE bool tw_kept_summary_read(tw_store *store, tw_arena *arena, uint64_t part,
                                      tw_kept_summary *summary, tw_error *err);

/* Marks a summary's `span_ids` as seen. */
void tw_span_ids_mark(tw_trace *trace, tw_arena *arena, tw_str ids);
/* Reads the chain that ends at `part`, as far as it is still stored. Marks its spans as seen in
 * `trace`, and fills in what the first part says. Fails only when the store cannot be read. */
TW_MUST_USE bool tw_kept_parts_read(tw_store *store, tw_arena *arena, uint64_t part,
                                    tw_trace *trace, tw_kept_summary *first, tw_error *err);
