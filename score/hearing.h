/* One case on its way to a decision: what tw_scorer_decide and tw_scorer_ask share. */
#pragma once

#include "score/judge/judge.h"

struct tw_scorer {
    const tw_scorer_options *options;
    tw_judge *judges;
    size_t judge_count;
    tw_local_judge *local;
    bool needs_runs, is_reopened;
};

typedef struct {
    tw_scorer *scorer;
    tw_judge *judge;
    tw_arena *arena;
    const tw_case *subject;
    tw_decision *decision;
    size_t signal_count;
} tw_hearing;

/* Routes the case and starts `decision`. */
tw_hearing tw_hearing_begin(tw_scorer *scorer, tw_arena *arena, const tw_case *subject,
                            tw_decision *decision);
/* True when the case is now decided; false when that takes the remote judge. */
bool tw_hearing_settle(tw_hearing *hearing);
/* Has the local judge decide in the remote one's place. `why` opens the reason. */
void tw_hearing_fall_back(tw_hearing *hearing, const char *why);
