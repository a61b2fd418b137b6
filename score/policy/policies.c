/* The block's own keys, and how its policies' answers combine into a vote. */
#include <inttypes.h>
#include <stdatomic.h>

#include "core/base/metrics.h"
#include "score/policy/policy.h"

typedef _Atomic uint64_t match_counts[TW_MATCH_YES + 1];

struct tw_policies {
    tw_policy_list list;
    match_counts *counts; /* for each policy, since the last flush */
    tw_probes probes;
    tw_policies_timing timing;
    bool stop_at_first_keep;
    int64_t max_trace_bytes;
};

#define CAPACITY_HINTS                                                                  \
    "num_traces", "expected_new_traces_per_sec", "block_on_overflow", "decision_cache", \
        "num_shards", "tail_storage", "drop_pending_traces_on_shutdown"

static const char max_bytes_key[] = "maximum_trace_size_bytes";

static void note_capacity_hints(const tw_policy_block *block)
{
    static const char *const hints[] = {CAPACITY_HINTS};
    for (size_t i = 0; i < TW_COUNT(hints); i++) {
        const cJSON *node = tw_json_get(block->node, hints[i]);
        if (node)
            tw_problems_note(block->problems, node,
                             "%s.%s is ignored: traces and verdicts wait on disk, within "
                             "queue.max_bytes",
                             block->path, hints[i]);
    }
}

/* A trace is looked at almost as each of its batches arrives, so that a keep leaves at once. */
static void read_strategy(const tw_policy_block *block, tw_policies_timing *timing)
{
    enum { TRACE_COMPLETE, SPAN_INGEST, SPAN_INGEST_WAIT_MS = 100 };
    int strategy = TRACE_COMPLETE;
    tw_setting_choice(TW_BLOCK_KEY(block, "sampling_strategy"),
                      TW_NAMES("trace-complete", "span-ingest"), &strategy);
    if (strategy == SPAN_INGEST) timing->decision_wait_ms = SPAN_INGEST_WAIT_MS;
}

static void check_names_differ(const tw_policy_block *block, tw_policy_list list)
{
    for (size_t i = 0; i < list.count; i++) {
        const char *name = list.items[i].name;
        size_t first = 0;
        while (strcmp(list.items[first].name, name) != 0) first++;
        if (name[0] && first < i)
            tw_problems_add(block->problems,
                            cJSON_GetArrayItem(tw_json_get(block->node, "policies"), (int)i),
                            "%s.policies has two policies named \"%s\"", block->path, name);
    }
}

tw_policies *tw_policies_compile(const cJSON *block, tw_problems *problems)
{
    size_t errors_before = problems->errors;
    if (!tw_setting_map(problems, block, "tail_sampling",
                        TW_NAMES("policies", "decision_wait", "decision_wait_after_root_received",
                                 "sample_on_first_match", "sampling_strategy", max_bytes_key,
                                 CAPACITY_HINTS)))
        return NULL;
    tw_policies *self = TW_NEW(problems->arena, tw_policies, 1);
    tw_policy_block top = {problems, &self->probes, block, block, "tail_sampling"};
    tw_setting_duration(TW_BLOCK_KEY(&top, "decision_wait"), &self->timing.decision_wait_ms);
    tw_setting_duration(TW_BLOCK_KEY(&top, "decision_wait_after_root_received"),
                        &self->timing.wait_after_root_ms);
    tw_setting_bool(TW_BLOCK_KEY(&top, "sample_on_first_match"), &self->stop_at_first_keep);
    tw_setting_int(TW_BLOCK_KEY(&top, max_bytes_key), 0, INT64_MAX, &self->max_trace_bytes);
    read_strategy(&top, &self->timing);
    note_capacity_hints(&top);
    self->list = tw_policy_read_list(&top, "policies");
    check_names_differ(&top, self->list);
    self->counts = TW_NEW(problems->arena, match_counts, self->list.count);
    return problems->errors == errors_before ? self : NULL;
}

tw_policies_timing tw_policies_get_timing(const tw_policies *policies)
{
    return policies ? policies->timing : (tw_policies_timing){0};
}

void tw_policies_set_measuring(tw_policies *policies, const tw_measure_options *options)
{
    if (policies) policies->probes.measuring = *options;
}

void tw_policies_inherit(tw_policies *policies, const tw_policies *old, tw_baselines *baselines)
{
    if (policies && old) tw_policy_list_inherit(&policies->list, &old->list);
    if (tw_policies_learn(policies)) policies->probes.baselines = baselines;
}

bool tw_policies_need_run(const tw_policies *policies)
{
    return policies && policies->probes.need_run;
}

tw_tally *tw_tally_begin(const tw_policies *policies, tw_arena *arena, tw_trace_id id)
{
    return policies ? tw_tally_new(&policies->probes, arena, id) : NULL;
}

static void cast(tw_votes *votes, tw_arena *arena, tw_vote vote, const char *name)
{
    votes->vote = vote;
    *TW_PUSH(arena, votes->names.items, votes->names.count) = name;
}

static tw_vote vote_of(const tw_policy *policy)
{
    return policy->type == &tw_policy_drop ? TW_VOTE_DROP : TW_VOTE_KEEP;
}

/* Asks the policies that can cast `vote`, in file order. */
static tw_votes poll_for(tw_policies *self, const tw_ballot *ballot, tw_vote vote, bool first_only)
{
    tw_votes votes = {0};
    for (size_t i = 0; i < self->list.count && !(first_only && votes.vote); i++) {
        const tw_policy *policy = &self->list.items[i];
        if (vote_of(policy) != vote) continue;
        tw_match match = tw_policy_match(policy, ballot);
        if (!ballot->is_trial)
            atomic_fetch_add_explicit(&self->counts[i][match], 1, memory_order_relaxed);
        if (match == TW_MATCH_YES) cast(&votes, ballot->tally->arena, vote, policy->name);
    }
    return votes;
}

static bool is_too_large(const tw_policies *self, const tw_tally *tally)
{
    return self->max_trace_bytes && tally->bytes > (uint64_t)self->max_trace_bytes;
}

static tw_votes poll_all(tw_policies *self, const tw_ballot *ballot)
{
    tw_votes votes = {0};
    if (is_too_large(self, ballot->tally)) {
        if (!ballot->is_trial) TW_METRIC_ADD(TW_METRIC_POLICY_VOTES, 1, max_bytes_key, "drop");
        cast(&votes, ballot->tally->arena, TW_VOTE_DROP, max_bytes_key);
        return votes;
    }
    votes = poll_for(self, ballot, TW_VOTE_DROP, true);
    return votes.vote ? votes : poll_for(self, ballot, TW_VOTE_KEEP, self->stop_at_first_keep);
}

tw_votes tw_tally_vote(tw_policies *policies, tw_tally *tally, const tw_run *run, tw_mono now)
{
    if (!policies) return (tw_votes){0};
    tw_ballot ballot = {tally, run, now, .is_trial = tally->occasion.is_provisional};
    tw_votes votes = poll_all(policies, &ballot);
    if (!ballot.is_trial || votes.vote != TW_VOTE_KEEP) return votes;
    ballot.is_trial = false;
    return poll_all(policies, &ballot);
}

static bool is_by_chance(const tw_policy *policy)
{
    if (policy->type != &tw_policy_and) return policy->type == &tw_policy_probabilistic;
    const tw_policy_list *children = policy->settings;
    for (size_t i = 0; i < children->count; i++)
        if (is_by_chance(&children->items[i])) return true;
    return false;
}

bool tw_policies_keep_by_chance(const tw_policies *policies, tw_names names)
{
    size_t by_chance = 0;
    for (size_t i = 0; policies && i < policies->list.count; i++) {
        const tw_policy *policy = &policies->list.items[i];
        if (!is_by_chance(policy)) continue;
        for (size_t j = 0; j < names.count; j++)
            by_chance += strcmp(names.items[j], policy->name) == 0;
    }
    return by_chance == names.count;
}

bool tw_policies_learn(const tw_policies *policies)
{
    return policies && policies->probes.baselines;
}

void tw_policies_observe(tw_policies *policies, const tw_measures *taken, tw_wall now)
{
    if (tw_policies_learn(policies)) tw_outliers_observe(&policies->probes, taken, now);
}

void tw_policies_load(tw_policies *policies, tw_str key, tw_str value)
{
    if (tw_policies_learn(policies)) tw_baselines_load(policies->probes.baselines, key, value);
}

size_t tw_policies_explain(tw_policies *policies, tw_arena *arena, const tw_trace *trace,
                           const tw_run *run, tw_policy_account **accounts)
{
    size_t count = 0;
    *accounts = NULL;
    if (!policies) return count;
    tw_tally *tally = tw_tally_begin(policies, arena, trace->id);
    tally->seen = TW_NEW(arena, tw_value, policies->probes.count);
    tw_tally_set_trace(tally, trace, (tw_occasion){.may_have_paid = true});
    for (size_t i = 0; i < trace->span_count; i++) tw_tally_add(tally, &trace->spans[i]);
    if (is_too_large(policies, tally))
        *TW_PUSH(arena, *accounts, count) = (tw_policy_account){
            max_bytes_key, TW_VOTE_DROP,
            .saw = tw_str_format(arena, "%" PRIu64 " bytes of spans, matches above %" PRId64,
                                 tally->bytes, policies->max_trace_bytes)};
    for (size_t i = 0; i < policies->list.count; i++) {
        const tw_policy *policy = &policies->list.items[i];
        tw_buf saw = {0};
        tw_match match =
            tw_policy_match(policy, &(tw_ballot){tally, run, tw_mono_now(), true, &saw});
        *TW_PUSH(arena, *accounts, count) = (tw_policy_account){
            policy->name, match == TW_MATCH_YES ? vote_of(policy) : TW_VOTE_NONE,
            match == TW_MATCH_ERROR, tw_buf_finish(&saw, arena)};
    }
    return count;
}

void tw_policies_flush_metrics(tw_policies *policies)
{
    for (size_t i = 0; policies && i < policies->list.count; i++) {
        const tw_policy *policy = &policies->list.items[i];
        const char *const decisions[] = {
            [TW_MATCH_NO] = "none",
            [TW_MATCH_ERROR] = "error",
            [TW_MATCH_YES] = vote_of(policy) == TW_VOTE_DROP ? "drop" : "keep",
        };
        for (size_t match = 0; match < TW_COUNT(decisions); match++) {
            uint64_t count = atomic_exchange(&policies->counts[i][match], 0);
            if (count) TW_METRIC_ADD(TW_METRIC_POLICY_VOTES, count, policy->name, decisions[match]);
        }
    }
}
