/* The assemblers: threads that claim the traces that are due and settle them in batches. */
#include <poll.h>

#include "core/pipeline/assembly.h"
#include "core/pipeline/crashes.h"

/* A claim's size leaves out its resources, so a batch may turn out larger and have to end early. */
#define MAX_BATCH_BYTES (16 * TW_MIB)
enum { BATCHES_PER_BUDGET = 16, PAUSE_AFTER_FAILURE_MS = 250 };

static bool assemble(tw_settlement *settlement, tw_claims *claims, tw_claim *claim,
                     const tw_rulebook *rulebook)
{
    tw_assembly assembly = {settlement,
                            claims,
                            claim,
                            rulebook,
                            .verdict = claim->verdict,
                            .trace.id = claim->verdict.id};
    assembly.trace_id = tw_str_hex(&assembly.arena, &claim->verdict.id, sizeof(tw_trace_id));
    tw_error why;
    bool ok = !tw_crashes_watch(assembly.trace_id, &why) ? tw_assembly_give_up(&assembly, &why)
              : claim->verdict.kind == TW_VERDICT_KEEP   ? tw_assembly_follow(&assembly)
                                                         : tw_assembly_look(&assembly);
    tw_crashes_unwatch();
    tw_arena_fini(&assembly.arena);
    return ok;
}

static void *run(void *argument)
{
    tw_pipeline *pipeline = argument;
    size_t most_written =
        TW_MIN((size_t)pipeline->options->store.max_bytes / BATCHES_PER_BUDGET, MAX_BATCH_BYTES);
    for (tw_claims claims; tw_spans_claim(pipeline->store, true, &claims);) {
        tw_settlement settlement = tw_settlement_of(pipeline);
        tw_rulebook *rulebook = tw_rulebook_hold(pipeline);
        bool ok = true;
        settlement.write.can_wait = true;
        for (tw_claim *claim = claims.items; ok && claim < claims.items + claims.count; claim++) {
            claim->unfinished =
                settlement.write.bytes > most_written || claims.shared_bytes > MAX_BATCH_BYTES;
            if (!claim->unfinished) ok = assemble(&settlement, &claims, claim, rulebook);
        }
        tw_rulebook_release(rulebook);
        tw_claims_end_reading(&claims);
        if (!ok) tw_settlement_end(&settlement, false);
        ok = ok && tw_settlement_commit(&settlement);
        tw_claims_release(&claims, ok);
        if (!ok) poll(NULL, 0, PAUSE_AFTER_FAILURE_MS);
    }
    return NULL;
}

void tw_assemblers_start(tw_pipeline *pipeline)
{
    pipeline->assembler_count = (size_t)pipeline->options->assemblers;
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
