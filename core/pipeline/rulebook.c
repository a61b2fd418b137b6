#include "core/pipeline/rulebook.h"

#include "core/pipeline/stages.h"

static void put_in_force(tw_pipeline *pipeline, tw_rulebook *rulebook)
{
    pthread_mutex_lock(&pipeline->lock);
    tw_rulebook *old = pipeline->rulebook;
    pipeline->rulebook = rulebook;
    pthread_mutex_unlock(&pipeline->lock);
    if (old) tw_rulebook_release(old);
}

static tw_rulebook *first_of(const tw_pipeline *pipeline, tw_arena *arena)
{
    tw_rulebook *first = TW_NEW(arena, tw_rulebook, 1);
    first->scorer = pipeline->scorer;
    first->policies = pipeline->options->policies;
    return first;
}

void tw_rulebook_open(tw_pipeline *pipeline)
{
    pipeline->baselines = tw_baselines_new(&pipeline->arena);
    tw_rulebook_replace(pipeline, first_of(pipeline, &pipeline->arena));
}

void tw_rulebook_close(tw_pipeline *pipeline)
{
    put_in_force(pipeline, NULL);
}

void tw_rulebook_replace(tw_pipeline *pipeline, tw_rulebook *fresh)
{
    tw_policies_inherit(fresh->policies, pipeline->rulebook ? pipeline->rulebook->policies : NULL,
                        pipeline->baselines);
    fresh->holds = 1;
    put_in_force(pipeline, fresh);
}

tw_rulebook *tw_rulebook_hold(tw_pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->lock);
    tw_rulebook *rulebook = pipeline->rulebook;
    rulebook->holds++;
    pthread_mutex_unlock(&pipeline->lock);
    return rulebook;
}

void tw_rulebook_release(tw_rulebook *rulebook)
{
    if (--rulebook->holds) return;
    tw_policies_flush_metrics(rulebook->policies);
    if (rulebook->retire) rulebook->retire(rulebook);
}

static void release(void *rulebook)
{
    tw_rulebook_release(rulebook);
}

const tw_rulebook *tw_rulebook_borrow(tw_pipeline *pipeline, tw_arena *arena)
{
    if (!pipeline->direct) return first_of(pipeline, arena);
    tw_rulebook *rulebook = tw_rulebook_hold(pipeline);
    tw_arena_own(arena, rulebook, release);
    return rulebook;
}
