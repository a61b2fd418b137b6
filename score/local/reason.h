/* A score in words. Pure. */
#pragma once

#include "score/local/local_judge.h"
#include "score/local/weights.h"

/* `learnt` is what labels add to the log-odds. */
tw_local_score tw_reason_give(tw_arena *arena, const tw_weights *weights, const tw_reading *reading,
                              const tw_standing *standing, double learnt);
