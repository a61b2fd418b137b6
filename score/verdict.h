/* The steps of the decision, as pure functions. */
#pragma once

#include "score/judge/manifest.h"
#include "score/scorer.h"

/* The steps before the judge. True when one of them decided. Either way `decision` gains the rules
 * that fired, and `signal_count` the number of rules that weigh in severity. */
bool tw_verdict_settle(tw_arena *arena, const tw_case *subject, const tw_rules *rules,
                       bool has_judge, tw_decision *decision, size_t *signal_count);

/* Whether a run is kept as `unfinished` when no earlier step has settled it. */
bool tw_verdict_is_unfinished(const tw_run *run);

typedef struct {
    const tw_decider *deciders;
    size_t decider_count, signal_count;
    double random_floor;
} tw_scales;

/* The last step: sets keep, rule, p_keep, flags and severity from the decision's answers. A decider
 * without an answer is left out. */
void tw_verdict_weigh(tw_arena *arena, const tw_scales *scales, tw_decision *decision);
