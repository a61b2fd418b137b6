/* Tail policies: the Collector's `tail_sampling` block, evaluated on wire bytes.
 *
 * A trace is shown to a tally one span at a time, so its size does not matter, and then voted on.
 * The vote never depends on the order of the spans. Safe from any thread, with one tally each. */
#pragma once

#include "core/base/clock.h"
#include "core/base/settings.h"
#include "core/trace/run.h"
#include "score/policy/baselines.h"
#include "score/policy/measures.h"
#include "score/state.h"

typedef struct tw_policies tw_policies;
typedef struct tw_tally tw_tally;

typedef enum { TW_VOTE_NONE, TW_VOTE_KEEP, TW_VOTE_DROP } tw_vote;

typedef struct {
    tw_vote vote;
    tw_names names; /* the policies that voted keep, or the one that dropped it */
} tw_votes;

/* What the block says about time; 0 where it is silent. */
typedef struct {
    int64_t decision_wait_ms, wait_after_root_ms;
} tw_policies_timing;

/* Lives as long as `problems->arena`. NULL, which every function here accepts as "no policies",
 * when `block` is NULL or has problems. */
tw_policies *tw_policies_compile(const cJSON *block, tw_problems *problems);
tw_policies_timing tw_policies_get_timing(const tw_policies *policies);
/* Before the first vote. */
void tw_policies_set_measuring(tw_policies *policies, const tw_measure_options *options);
/* Also before it: limiters go on from those of `old`, and outliers use `baselines`, which outlive
 * any one set of policies. */
void tw_policies_inherit(tw_policies *policies, const tw_policies *old, tw_baselines *baselines);

/* NULL, with nothing allocated, when there are no policies. */
tw_tally *tw_tally_begin(const tw_policies *policies, tw_arena *arena, tw_trace_id id);
/* Each distinct span once. Nothing of `span` is used after the call. */
void tw_tally_add(tw_tally *tally, const tw_span *span);

/* What a trace's earlier and later looks mean for this vote. A tally starts with neither. */
typedef struct {
    bool is_provisional; /* more spans are expected, so nothing is spent or counted unless it keeps
                          */
    bool may_have_paid;  /* limiters charge only for what they have not been paid */
} tw_occasion;

/* `trace` must last until the vote; of a very large one it may hold only a part. */
void tw_tally_set_trace(tw_tally *tally, const tw_trace *trace, tw_occasion occasion);

/* True when some policy looks at the run, so the caller should read it before the vote. */
bool tw_policies_need_run(const tw_policies *policies);
/* `run` is NULL for a trace that is not an agent run, or when no policy needs it. */
tw_votes tw_tally_vote(tw_policies *policies, tw_tally *tally, const tw_run *run, tw_mono now);

/* True when each of these policies keeps only what a `probabilistic` one picks. */
bool tw_policies_keep_by_chance(const tw_policies *policies, tw_names names);

/* True when some policy compares a trace with earlier ones. Each whole trace is then observed once,
 * after its vote. Loading takes back what tw_baselines_save handed over. */
bool tw_policies_learn(const tw_policies *policies);
void tw_policies_observe(tw_policies *policies, const tw_measures *taken, tw_wall now);
void tw_policies_load(tw_policies *policies, tw_str key, tw_str value);

typedef struct {
    const char *name;
    tw_vote vote;
    bool failed; /* so it cast no vote */
    tw_str saw;  /* what it found, against its limit; may hold the trace's own text */
} tw_policy_account;

/* How each top-level policy would vote on `trace` now, in file order. Spends and counts nothing. */
size_t tw_policies_explain(tw_policies *policies, tw_arena *arena, const tw_trace *trace,
                           const tw_run *run, tw_policy_account **accounts);

/* Moves the votes counted since the last call into the metrics registry. */
void tw_policies_flush_metrics(tw_policies *policies);
