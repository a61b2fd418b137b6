/* One run being read. reader.c finds its steps; each function here fills in one
 * more part of `run`. */
#pragma once

#include "core/trace/read/content.h"
#include "core/trace/read/reader.h"

typedef struct {
    tw_memory memory;
    tw_outline outline;
    const tw_trace *trace;
    tw_run *run;

    /* Any of these may be NULL. */
    const tw_step *head; /* the outermost agent or chain that records the run's input or output */
    const tw_step *root; /* the head, or without one the outermost agent or chain */
    const tw_step *first_model, *last_model; /* of the main calls */

    tw_content asked, sent;  /* the input of the head, and of the first model call */
    tw_content given;        /* the output that ends the run */
    tw_transcript this_turn; /* what followed the question, as the run last saw it */
    bool is_rebuilt;         /* we wrote these spans from a run, so nothing is to be inferred */
} tw_reading;

/* In this order, since each builds on those before it. */
void tw_read_question(tw_reading *self);
tw_str tw_system_prompt(tw_reading *self);
void tw_read_answer(tw_reading *self);
void tw_read_calls(tw_reading *self);
void tw_read_evidence(tw_reading *self);
void tw_read_usage(tw_reading *self);
void tw_read_agent(tw_reading *self, tw_names attributes);

/* For each span that may be a code step, in the trace's order, the model call that wrote its code.
 * NULL when there are none. */
const tw_step **tw_code_writers(tw_reading *self);
/* {"code": ...}, or empty if the call wrote none. */
tw_str tw_code_arguments(tw_reading *self, const tw_step *writer);

void tw_add_turn(tw_reading *self, bool is_user, tw_str content);
/* The items after the user's message `question`, or else after the user's last one. */
tw_transcript tw_after_question(const tw_content *content, tw_str question);
/* A fact as valid UTF-8; empty if `step` is NULL or lacks it. */
tw_str tw_fact_text(tw_reading *self, const tw_step *step, tw_fact fact);
