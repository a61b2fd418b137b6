/* The policies' vote on a trace that is whole in memory. */
#pragma once

#include "core/trace/trace.h"
#include "score/policy/policies.h"

/* `run` is NULL for a trace that is not an agent run. */
static inline tw_votes tw_trace_vote(tw_policies *policies, tw_arena *arena, const tw_trace *trace,
                                     const tw_run *run)
{
    tw_tally *tally = tw_tally_begin(policies, arena, trace->id);
    tw_tally_set_trace(tally, trace, (tw_occasion){0});
    for (size_t i = 0; i < trace->span_count; i++) tw_tally_add(tally, &trace->spans[i]);
    return tw_tally_vote(policies, tally, run, tw_mono_now());
}
