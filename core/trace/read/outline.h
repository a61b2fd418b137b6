/* A trace's outline: what kind of step each span is, which facts it holds, and how the steps nest.
 * It takes one pass over the attributes and parses no value. */
#pragma once

#include "core/trace/read/dialect.h"
#include "core/trace/trace.h"

typedef struct {
    const tw_key *key;
    tw_str any_value;
} tw_found;

typedef struct tw_log_link {
    const struct tw_log_link *next;
    tw_str record;
} tw_log_link;

typedef struct tw_step {
    const tw_span *span;
    struct tw_step *parent;      /* NULL when it is not in the trace, or would close a cycle */
    const struct tw_step *model; /* the model call that this span is a part or a copy of */
    const tw_found *found;       /* one for each bit of `facts` */
    const tw_log_link *logs;     /* in order of time */
    uint32_t facts;
    uint32_t depth;
    uint32_t work; /* main model and tool calls in this subtree */
    tw_step_kind kind;
    bool names_agent;        /* as in tw_key */
    bool has_message_events; /* span events that each hold one GenAI message */
    bool is_main;            /* not under an aside, or a tool call, where sub-agents run */
    bool is_outermost;       /* main, and not under an agent or a chain */
    bool holds_tool;         /* a tool call, or above one */
} tw_step;

typedef struct {
    tw_step *steps; /* one for each span, in the trace's order */
    size_t step_count;
    tw_step **by_start; /* those that are of some kind or hold some fact */
    size_t known_count;
    uint32_t work; /* main model and tool calls */
} tw_outline;

/* False, having done little, when no span is of any kind. */
bool tw_outline_read(tw_arena *arena, const tw_trace *trace, tw_outline *outline);

_Static_assert(TW_FACT_COUNT <= 32, "a step's facts fit its mask");

static inline bool tw_step_has(const tw_step *step, tw_fact fact)
{
    return step && step->facts >> fact & 1;
}

/* These accept a NULL step. A missing fact is TW_VALUE_NONE, in TW_FORM_PLAIN. */
tw_value tw_step_value(const tw_step *step, tw_fact fact);
tw_form tw_step_form(const tw_step *step, tw_fact fact);
bool tw_step_failed(const tw_step *step);
bool tw_step_completes_run(const tw_step *step);

/* The name of the instrumentation that wrote the span. */
tw_str tw_scope_name(const tw_span *span);
/* Reads the next of a span's events from `rest`, which starts as the span's bytes. */
bool tw_event_next(tw_str *rest, tw_str *name, tw_attributes *attributes);
tw_str tw_log_event_name(tw_str record);
