/* The slice: a run as the text that a judge is asked about. Pure, and linear in the run's size. */
#pragma once

#include "score/judge/page.h"
#include "score/scorer.h"

/* At most `limit` bytes. `options` gives system_prompt, evidence and evidence_budget. */
tw_state tw_slice(tw_arena *arena, const tw_run *run, const tw_judge_options *options,
                  size_t limit);
