/* The built-in judge: no model file, no network. It scores a run by how it differs from other runs
 * of the same agent, and learns from labels. Safe from any thread. */
#pragma once

#include "core/trace/run.h"
#include "score/state.h"

typedef struct tw_local_judge tw_local_judge;

typedef struct {
    double p_failed;   /* 0 to 1; the default policy keeps a run from 0.5 */
    const char *cause; /* a short name for the strongest sign, or "correct" */
    tw_str reason;     /* one plain sentence that names what it saw */
} tw_local_score;

tw_local_judge *tw_local_judge_open(void);
void tw_local_judge_close(tw_local_judge *judge);

/* Scores the run against what is known so far. */
tw_local_score tw_local_judge_score(tw_local_judge *judge, tw_arena *arena, const tw_run *run,
                                    bool then_observe);
/* Learns from a labelled run; a new label for the same run replaces the old. The next score takes
 * it into account, and pays for the fit. */
void tw_local_judge_learn(tw_local_judge *judge, const tw_run *run, bool failed);
/* Takes back the run's label, if it has one. */
void tw_local_judge_forget(tw_local_judge *judge, const tw_run *run);

/* Hands over what changed since the last call, under keys that start with "local/". */
void tw_local_judge_save(tw_local_judge *judge, tw_state_sink *sink, void *context);
/* Takes back one saved value. Keys of others, and values it cannot read, are ignored. */
void tw_local_judge_load(tw_local_judge *judge, tw_str key, tw_str value);
