/* One run being read. reader.c finds its steps and its dialogue; each function here fills in one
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
    const tw_step *top;  /* the outermost agent or chain */
    const tw_step *head; /* the outermost one that records the run's input or output */
    const tw_step *first_model, *last_model; /* of the main calls */

    tw_transcript this_turn; /* what followed the question, as the run last saw it */
    tw_str speaker;          /* the name on the final message */
    bool is_rebuilt;         /* we wrote these spans from a run, so nothing is to be inferred */
} tw_reading;

void tw_read_calls(tw_reading *self);
void tw_read_evidence(tw_reading *self); /* after the calls */
void tw_read_usage(tw_reading *self);
void tw_read_agent(tw_reading *self, tw_names attributes);

/* A fact as valid UTF-8; empty if `step` is NULL or lacks it. */
tw_str tw_fact_text(tw_reading *self, const tw_step *step, tw_fact fact);
