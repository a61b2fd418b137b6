/* The settings that decide a trace, which a reload replaces. Whoever starts on a trace holds the
 * rulebook in force until it is done. Safe from any thread.
 *
 * Every rulebook has the same judges, and shares their spend and the local judge. For those, the
 * pipeline's own `scorer` will do. */
#pragma once

#include "core/pipeline/pipeline.h"

typedef struct tw_rulebook {
    tw_scorer *scorer;
    tw_policies *policies;
    /* Runs once it has been replaced and the last hold has ended. May be NULL. */
    void (*retire)(struct tw_rulebook *rulebook);
    _Atomic size_t holds;
} tw_rulebook;

/* The first rulebook is the pipeline's scorer and its options' policies. */
void tw_rulebook_open(tw_pipeline *pipeline);
void tw_rulebook_close(tw_pipeline *pipeline);
/* Puts `fresh` in force, once its policies have taken over what the earlier ones had learnt. Its
 * scorer comes from tw_scorer_reopen. For one thread at a time. */
void tw_rulebook_replace(tw_pipeline *pipeline, tw_rulebook *fresh);

tw_rulebook *tw_rulebook_hold(tw_pipeline *pipeline);
void tw_rulebook_release(tw_rulebook *rulebook);
/* A hold that ends with `arena`. It also serves a command's pipeline, which has no stages. */
const tw_rulebook *tw_rulebook_borrow(tw_pipeline *pipeline, tw_arena *arena);
