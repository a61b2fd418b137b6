/* OTLP trace requests for tests. Requests written one after another are one request. */
#pragma once

#include "core/trace/span.h"

/* What is left zero gets a sensible value. */
typedef struct {
    uint64_t trace;      /* see tw_test_trace_id */
    uint64_t id, parent; /* no parent makes a root */
    const char *name, *service;
    const char *kind, *input, *output; /* OpenInference's span kind, input.value, output.value */
    tw_status status;
    uint64_t start_ns, duration_ns;
    const char *const *attributes; /* keys and values in turn, ending in NULL */
} tw_test_span;

/* Trace ids by number, spread like random ones. */
tw_trace_id tw_test_trace_id(uint64_t trace);
const char *tw_test_trace_hex(tw_arena *arena, uint64_t trace);

/* Appends a request that holds this one span. */
void tw_test_span_add(tw_buf *request, tw_test_span span);
/* Appends a whole run: tool spans 2 to `tool_calls` + 1, then the agent root, span 1. */
void tw_test_run_add(tw_buf *request, uint64_t trace, size_t tool_calls, const char *answer);

/* A string attribute's value; empty if there is none. */
tw_str tw_test_span_text(const tw_span *span, const char *key);
