/* What went into a step and what came out, wherever its dialect keeps that: one attribute, indexed
 * attributes, span events or log records. */
#pragma once

#include "core/trace/read/messages.h"
#include "core/trace/read/outline.h"

typedef struct {
    tw_transcript messages;
    tw_str text;   /* the question, or the answer; empty if there is none */
    bool recorded; /* the step has this side at all */
    bool hidden;   /* the instrumentation put a placeholder in its place */

    bool is_raw_json; /* `text` is JSON in no shape that we know */
} tw_content;

static inline bool tw_step_has_input(const tw_step *step)
{
    return tw_step_has(step, TW_FACT_INPUT) || step->has_message_events || step->logs;
}

/* All these accept a NULL step. The first two end the life of every node. */
tw_content tw_content_in(tw_memory *memory, const tw_step *step);
tw_content tw_content_out(tw_memory *memory, const tw_step *step);
/* The content that one fact holds. `side` is TW_ITEM_USER or TW_ITEM_ASSISTANT. */
tw_content tw_content_of_fact(tw_memory *memory, const tw_step *step, tw_fact fact,
                              tw_item_kind side);
/* Whether the model stopped in order to have tools run. */
bool tw_step_wants_tools(const tw_step *step);

/* A tool span's arguments as compact JSON. `is_sure` is false if they lack their keys, or may be
 * the tool's schema. */
tw_str tw_tool_arguments(tw_memory *memory, const tw_step *tool, bool *is_sure);
/* False when the span recorded no output. */
bool tw_tool_result(tw_memory *memory, const tw_step *tool, tw_item *result);
