#include "score/verdict.h"

#include <math.h>

/* Sets the random floor apart from any other sampling by trace id. */
#define FLOOR_SEED UINT64_C(0x7461696c77697365)

static bool conclude(tw_decision *decision, bool keep, tw_rule rule, tw_str reason)
{
    decision->keep = keep;
    decision->rule = rule;
    decision->reason = reason;
    return true;
}

static bool keep_as_certain(tw_decision *decision, tw_rule rule, tw_str cause, tw_str reason)
{
    decision->cause = cause;
    decision->severity = 1;
    return conclude(decision, true, rule, reason);
}

/* Built by hand, since a formatted print would show at the rate policies decide. */
static tw_str policy_reason(tw_arena *arena, tw_str opening, tw_names policies)
{
    size_t len = opening.len + 1;
    for (size_t i = 0; i < policies.count; i++) len += strlen(policies.items[i]) + 2;
    char *text = tw_arena_bytes(arena, len + 1), *end = mempcpy(text, opening.ptr, opening.len);
    for (size_t i = 0; i < policies.count; i++)
        end = stpcpy(stpcpy(end, i ? ", " : " "), policies.items[i]);
    return (tw_str){text, (size_t)(stpcpy(end, ".") - text)};
}

static bool follow_votes(tw_arena *arena, tw_votes votes, tw_decision *decision)
{
    bool keep = votes.vote == TW_VOTE_KEEP;
    tw_str opening = keep ? TW_STR("Kept by policy") : TW_STR("Dropped by policy");
    decision->policies = votes.names;
    return conclude(decision, keep, keep ? TW_RULE_POLICY : TW_RULE_DROP_POLICY,
                    policy_reason(arena, opening, votes.names));
}

bool tw_verdict_is_unfinished(const tw_run *run)
{
    bool has_answer = run->content_missing || tw_str_trim(run->final_answer).len;
    return !run->awaits_tools && (run->unfinished || !has_answer);
}

static bool settle_unfinished(const tw_run *run, tw_decision *decision)
{
    if (!tw_verdict_is_unfinished(run)) return false;
    if (run->unfinished)
        return keep_as_certain(decision, TW_RULE_UNFINISHED, TW_STR("unfinished"),
                               TW_STR("The run never finished: its root span did not arrive."));
    return keep_as_certain(decision, TW_RULE_UNFINISHED, TW_STR("no_answer"),
                           TW_STR("The run ended without an answer."));
}

bool tw_verdict_settle(tw_arena *arena, const tw_case *subject, const tw_rules *rules,
                       bool has_judge, tw_decision *decision, size_t *signal_count)
{
    const tw_run *run = subject->run;
    *signal_count = 0;
    if (subject->votes.vote == TW_VOTE_DROP) return follow_votes(arena, subject->votes, decision);
    if (run && rules) {
        tw_rules_result result = tw_rules_check(rules, arena, run);
        decision->rules = result.fired;
        decision->rule_count = result.fired_count;
        *signal_count = result.signal_count;
    }
    for (size_t i = 0; i < decision->rule_count; i++)
        if (decision->rules[i].keeps)
            return keep_as_certain(decision, TW_RULE_KEEP_RULE, TW_STR("rule"),
                                   decision->rules[i].reason);
    if (subject->votes.vote == TW_VOTE_KEEP) return follow_votes(arena, subject->votes, decision);
    if (!has_judge)
        return conclude(decision, false, TW_RULE_NO_POLICY, TW_STR("No policy kept the trace."));
    if (!run)
        return conclude(decision, false, TW_RULE_NO_POLICY,
                        TW_STR("The trace is not an agent run, and no policy kept it."));
    return settle_unfinished(run, decision);
}

static const tw_answer *find_answer(const tw_decision *decision, const char *question)
{
    for (size_t i = 0; i < decision->answer_count; i++)
        if (strcmp(decision->answers[i].question, question) == 0) return &decision->answers[i];
    return NULL;
}

/* Uniform in [0, 1), and the same on every delivery. */
static double draw_for(tw_str trace_id)
{
    return (double)(tw_str_hash(trace_id, FLOOR_SEED) >> 11) * 0x1p-53;
}

void tw_verdict_weigh(tw_arena *arena, const tw_scales *scales, tw_decision *decision)
{
    /* No keep rule fired, so every fired rule is a signal. */
    double sum = (double)decision->rule_count;
    size_t weighed = scales->signal_count;
    for (size_t i = 0; i < scales->decider_count; i++) {
        const tw_decider *decider = &scales->deciders[i];
        const tw_answer *answer = find_answer(decision, decider->id);
        if (!answer) continue;
        sum += answer->value;
        weighed++;
        decision->p_keep = fmax(decision->p_keep, answer->value);
        if (answer->value >= decider->threshold)
            *TW_PUSH(arena, decision->flags.items, decision->flags.count) = decider->id;
    }
    TW_ASSERT(weighed > 0);
    /* Rounded so that a mean of short decimals prints as one. */
    decision->severity = round(sum / (double)weighed * 1e9) / 1e9;
    if (decision->flags.count)
        decision->rule = TW_RULE_ABOVE_THRESHOLD;
    else if (draw_for(decision->trace_id) < scales->random_floor)
        decision->rule = TW_RULE_RANDOM_FLOOR;
    else
        decision->rule = TW_RULE_BELOW_THRESHOLD;
    decision->keep = decision->rule != TW_RULE_BELOW_THRESHOLD;
}
