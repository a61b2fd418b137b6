/* A decision as the attributes that a kept trace's root gains. */
#pragma once

#include "score/decision.h"

/* A run of span attribute fields: `eval.*`, and `tailsampling.policy` after a policy's keep. */
tw_str tw_decision_attributes(tw_arena *arena, const tw_decision *decision);
