/* Spans for a run that arrived as JSON. Reading them gives the same run back. */
#pragma once

#include "core/base/clock.h"
#include "core/trace/run.h"
#include "core/trace/span.h"

/* The same for the same id and content, and different otherwise. */
tw_trace_id tw_rebuilt_trace_id(const tw_run *run);

/* Appends an OTLP traces request: a root and one child per tool call, ending at `end`. Span ids
 * follow from `id`. The root gains `attributes`, a run of span attribute fields. */
void tw_rebuild_spans(tw_buf *out, const tw_run *run, tw_trace_id id, tw_wall end,
                      tw_str attributes);
