#include "net/bridge/claim.h"

#include "core/pipeline/assembly.h"

/* A verdict from a cut-off engine stands in for a weaker one of the cluster's. */
static const tw_verdict *strongest_note(const tw_marked_trace *trace)
{
    const tw_verdict *best = NULL;
    for (size_t i = 0; i < trace->count; i++) {
        const tw_verdict *noted = &trace->messages[i].fragment.note.verdict;
        if ((noted->kind == TW_VERDICT_DROP
             || (noted->kind == TW_VERDICT_KEEP
                 && noted->notes[TW_NOTE_RULE] <= TW_RULE_OVER_BUDGET))
            && noted->kind > (best ? best : &trace->shared.verdict)->kind)
            best = noted;
    }
    return best;
}

static tw_verdict verdict_in_force(const tw_marked_trace *trace, const tw_verdict *noted)
{
    tw_verdict verdict = noted ? *noted : trace->shared.verdict;
    if (noted) verdict.covers = verdict.fragment_count = 0;
    verdict.id = trace->marker.id;
    verdict.notes[TW_NOTE_FLAGS] |= TW_IS_SHARED;
    return verdict;
}

static bool is_covered(const tw_span_message *message, const tw_verdict *verdict, bool was_noted)
{
    const tw_verdict *own = &message->fragment.note.verdict;
    return was_noted && verdict->kind == TW_VERDICT_DROP
               ? own->kind == TW_VERDICT_DROP && own->value == verdict->value
               : message->stored.sequence <= verdict->covers;
}

static void list_fragments(tw_claim *claim, const tw_marked_trace *trace, bool was_noted,
                           bool covered)
{
    for (size_t i = 0; i < trace->count; i++) {
        const tw_span_message *one = &trace->messages[i];
        if (is_covered(one, &claim->verdict, was_noted) == covered)
            claim->fragments[claim->fragment_count++] =
                (tw_fragment){one->stored.sequence, i, .bytes = (uint32_t)one->bytes,
                              .completes = one->fragment.completes};
    }
}

static void skip_exported(tw_assembly *assembly, const tw_marked_trace *trace)
{
    tw_verdict *verdict = &assembly->claim->verdict;
    tw_trace exported = {0};
    for (const tw_span_message *one = trace->messages; one < trace->messages + trace->count;
         one++) {
        const tw_decoded_fragment *fragment = &one->fragment;
        for (size_t i = 0; one->stored.sequence <= verdict->covers && i < fragment->groups.count;
             i++)
            tw_trace_add_group(&exported, &assembly->arena, &fragment->groups.items[i]);
        tw_span_ids_mark(&exported, &assembly->arena, fragment->note.exported);
    }
    assembly->trace.seen = exported.seen;
    assembly->trace.log_groups = exported.log_groups;
    /* Parts are numbered by each store, so the chain goes on from this one's. */
    tw_verdict own = tw_verdict_find(assembly->claims->store, verdict->id);
    verdict->value = own.kind == TW_VERDICT_KEEP ? own.value : 0;
}

bool tw_marked_trace_assemble(const tw_marked_trace *trace, bool waited_out,
                              const tw_rulebook *rulebook, tw_settlement *settlement)
{
    const tw_verdict *noted = strongest_note(trace);
    tw_claim claim = {verdict_in_force(trace, noted), .waited_out = waited_out};
    tw_claims claims = {.store = settlement->write.store};
    tw_assembly assembly = {settlement, &claims, &claim, rulebook,
                            .first_part = &trace->shared.first_part};
    tw_groups *given = TW_NEW(&assembly.arena, tw_groups, trace->count);
    for (size_t i = 0; i < trace->count; i++) given[i] = trace->messages[i].fragment.groups;
    claims.given = given;
    claim.fragments = TW_NEW(&assembly.arena, tw_fragment, trace->count);
    list_fragments(&claim, trace, noted, true);
    claim.covered_count = claim.fragment_count;
    list_fragments(&claim, trace, noted, false);
    if (claim.verdict.kind == TW_VERDICT_KEEP)
        skip_exported(&assembly, trace);
    else /* a look covers everything, whatever the order */
        claim.verdict.covers = trace->messages[trace->count - 1].stored.sequence;
    return tw_assembly_run(&assembly);
}
