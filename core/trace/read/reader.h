/* Reading an agent run out of a trace, in any dialect. Pure, and linear in the trace's size. */
#pragma once

#include "core/trace/run.h"
#include "core/trace/trace.h"

typedef struct {
    /* agents.attributes: tried on the root span, then its resource. Empty means the default: each
     * dialect's own agent name, then service.name. */
    tw_names agent_attributes;
    struct tw_redactor *redactor; /* for whoever takes input in; NULL without `redact` rules */
} tw_reader_options;

/* True for a span whose arrival makes its run complete: it has no parent, is flagged as having a
 * remote one, or carries a dialect's app-root marker, which is a boolean attribute. */
bool tw_span_completes_run(const tw_span *span);

/* The span that takes the decision's attributes: of those whose parent is not in the trace, one
 * that completes the run, preferring an agent span, then a chain, then the earliest. NULL only for
 * a trace with no spans. */
const tw_span *tw_trace_root(tw_arena *arena, const tw_trace *trace);

/* Fails with TW_UNSCORABLE, quickly, when the trace is not an agent run. */
TW_MUST_USE bool tw_run_read(tw_arena *arena, const tw_reader_options *options,
                             const tw_trace *trace, tw_run *run, tw_error *err);

/* The JSON API's shape, plus what only spans tell: the model, tokens, cost and the run's flags. */
cJSON *tw_run_describe(tw_arena *arena, const tw_run *run);
