/* The assemblers: threads that claim the traces that are due and settle them in batches. */
#include <poll.h>

#include "core/pipeline/assembly.h"
#include "core/pipeline/crashes.h"
#include "core/pipeline/sharing.h"

/* A claim's size leaves out its resources, so a batch may turn out larger and have to end early. */
#define MAX_BATCH_BYTES (16 * TW_MIB)
enum { BATCHES_PER_BUDGET = 16, PAUSE_AFTER_FAILURE_MS = 250 };

bool tw_assembly_run(tw_assembly *self)
{
    self->verdict = self->claim->verdict;
    self->trace.id = self->verdict.id;
    self->trace_id = tw_str_hex(&self->arena, &self->verdict.id, sizeof(tw_trace_id));
    tw_error why;
    bool ok = !tw_crashes_watch(self->trace_id, &why) ? tw_assembly_give_up(self, &why)
              : self->verdict.kind == TW_VERDICT_KEEP ? tw_assembly_follow(self)
                                                      : tw_assembly_look(self);
    tw_crashes_unwatch();
    tw_arena_fini(&self->arena);
    return ok;
}

void tw_assemble(tw_pipeline *pipeline, tw_claims *claims)
{
    size_t most_written =
        TW_MIN((size_t)pipeline->options->store.max_bytes / BATCHES_PER_BUDGET, MAX_BATCH_BYTES);
    tw_settlement settlement = tw_settlement_of(pipeline);
    tw_rulebook *rulebook = tw_rulebook_hold(pipeline);
    bool ok = true;
    settlement.write.can_wait = true;
    for (tw_claim *claim = claims->items; ok && claim < claims->items + claims->count; claim++) {
        if (pipeline->sharing && !tw_sharing_may_decide(pipeline->store, claim)) continue;
        claim->unfinished =
            settlement.write.bytes > most_written || claims->shared_bytes > MAX_BATCH_BYTES;
        if (!claim->unfinished)
            ok = tw_assembly_run(&(tw_assembly){&settlement, claims, claim, .rulebook = rulebook});
    }
    tw_rulebook_release(rulebook);
    tw_claims_end_reading(claims);
    if (!ok) tw_settlement_end(&settlement, false);
    ok = ok && tw_settlement_commit(&settlement);
    tw_claims_release(claims, ok);
    if (!ok) poll(NULL, 0, PAUSE_AFTER_FAILURE_MS);
}

static void *run(void *argument)
{
    tw_pipeline *pipeline = argument;
    for (tw_claims claims; tw_spans_claim(pipeline->store, true, &claims);)
        tw_assemble(pipeline, &claims);
    return NULL;
}

void tw_assemblers_start(tw_pipeline *pipeline)
{
    pipeline->assembler_count = pipeline->sharing ? 0 : (size_t)pipeline->options->assemblers;
    pipeline->assemblers = TW_NEW(&pipeline->arena, pthread_t, pipeline->assembler_count);
    for (size_t i = 0; i < pipeline->assembler_count; i++)
        pipeline->assemblers[i] = tw_thread_start("assemble", run, pipeline);
}

void tw_assemblers_stop(tw_pipeline *pipeline)
{
    tw_spans_interrupt(pipeline->store);
    for (size_t i = 0; i < pipeline->assembler_count; i++)
        pthread_join(pipeline->assemblers[i], NULL);
}
