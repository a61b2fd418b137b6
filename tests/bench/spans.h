/* The spans of one seeded trace, and the policies that tell such traces apart. */
#pragma once

#include "core/trace/span.h"
#include "tests/bench/text.h"

typedef struct {
    bool agent; /* an OpenInference run; otherwise a service's request */
    size_t spans_per_trace, attributes;
    size_t span_bytes; /* text makes an agent span up to this, on average */
    bool as_article;   /* with the attributes that docs/examples/tail-sampling.yaml reads */
    bool has_email;    /* on each root, for redaction to find */
} span_shape;

#define AGENT_SPANS ((span_shape){true, 6, 30, .span_bytes = 3000})
#define SMALL_SPANS ((span_shape){false, 6, .attributes = 9})

typedef enum { FATE_PLAIN, FATE_ERROR, FATE_FLAGGED, FATE_COSTLY, FATE_SLOW, FATE_COUNT } span_fate;

typedef struct {
    tw_trace_id id;
    uint64_t root_id, random, start_ns;
    span_fate fate;
    const text_run *run;
    size_t text_offset, written;
} span_trace;

/* The `policies` key of a tail_sampling block, indented to suit both programs. */
const char *spans_policies(const span_shape *shape, bool for_collector);

span_trace spans_begin_trace(uint64_t *random);
/* Worked out from how the trace was made, so that neither program is the other's oracle. */
bool spans_should_be_kept(const span_trace *trace, const span_shape *shape);
/* Appends the fields of the trace's next span. The root comes last, as SDKs send it. */
void spans_put_next(tw_buf *out, span_trace *trace, const span_shape *shape);
/* Append the Resource of a ResourceSpans, and the scope of a ScopeSpans. */
void spans_put_resource(tw_buf *out);
void spans_put_scope(tw_buf *out, const span_shape *shape);
