/* Looking at a trace that has not been kept: policies first, then the scorer once it is complete.
 */
#include "core/base/metrics.h"
#include "core/pipeline/assembly.h"
#include "core/pipeline/consumer.h"
#include "core/pipeline/dead_letter.h"
#include "core/pipeline/sharing.h"
#include "core/pipeline/traffic.h"

typedef struct {
    tw_assembly *assembly;
    tw_pipeline *pipeline;
    bool is_final; /* the run is complete, or has waited long enough */
    bool was_read;
    tw_run record;
    const tw_run *run;
    tw_error unscorable;
} look;

static const tw_run *read_run(look *self)
{
    if (!self->was_read
        && tw_run_read(&self->assembly->arena, &self->pipeline->options->reader,
                       &self->assembly->trace, &self->record, &self->unscorable))
        self->run = &self->record;
    self->was_read = true;
    return self->run;
}

/* A drop's verdict remembers its spans and its roots, to know them again after they are gone. */
static uint64_t fingerprint(const tw_assembly *assembly)
{
    return (uint64_t)assembly->roots_hash << 32 | assembly->all_spans_hash;
}

static bool is_resend(const tw_assembly *assembly)
{
    const tw_claim *claim = assembly->claim;
    bool lost_spans = assembly->verdict.notes[TW_NOTE_FLAGS] & TW_WAS_PARTIAL;
    return claim->verdict.kind == TW_VERDICT_DROP
           && (!assembly->new_items
               || (lost_spans && fingerprint(assembly) == claim->verdict.value));
}

/* What is left of a run that was dropped must not pass for a run that crashed, nor its resent root
 * for a new one. Only policies see such stragglers. */
static bool is_straggler(const tw_assembly *assembly)
{
    const tw_verdict *earlier = &assembly->claim->verdict;
    bool has_new_root = assembly->roots_hash && assembly->roots_hash != earlier->value >> 32;
    return earlier->notes[TW_NOTE_FLAGS] & TW_WAS_DECIDED
           && assembly->verdict.notes[TW_NOTE_FLAGS] & TW_WAS_PARTIAL && !assembly->had_root
           && !has_new_root;
}

static void publish(tw_assembly *assembly, tw_queue *queue, tw_pairs more_headers)
{
    tw_arena *arena = &assembly->arena;
    tw_pairs headers = {0};
    *TW_PUSH(arena, headers.items, headers.count) = tw_trace_id_header(arena, assembly->trace_id);
    *TW_PUSH(arena, headers.items, headers.count) = (tw_pair){
        TW_HEADER_VERDICT, tw_str_hex(arena, &assembly->verdict, sizeof assembly->verdict).ptr};
    for (size_t i = 0; i < more_headers.count; i++)
        *TW_PUSH(arena, headers.items, headers.count) = more_headers.items[i];
    tw_buf bundle = {0};
    tw_bundle_encode(&bundle, &assembly->trace, NULL, (tw_str){0});
    tw_write_publish(&assembly->settlement->write, queue,
                     &(tw_publication){headers, tw_buf_str(&bundle), .past_limit = true});
    tw_buf_fini(&bundle);
}

static void queue_for_judge(look *self)
{
    TW_ASSERT(self->run);
    tw_assembly *assembly = self->assembly;
    tw_consumer *judge =
        self->pipeline->judges[tw_scorer_route(self->pipeline->scorer, self->run->agent)];
    assembly->verdict.kind = TW_VERDICT_JUDGING;
    const tw_queues *queues = tw_consumer_queues(judge);
    bool is_shared = assembly->verdict.notes[TW_NOTE_FLAGS] & TW_IS_SHARED;
    publish(assembly, is_shared ? queues->entry : queues->work, (tw_pairs){0});
    tw_settle_verdict(assembly->settlement, &assembly->verdict);
    TW_LOG(TW_LOG_DEBUG, "trace assembled from spans", TW_SLICE("trace_id", assembly->trace_id),
           TW_INT("batches", assembly->claim->fragment_count),
           TW_INT("tool_calls", self->run->call_count),
           TW_INT("evidence", self->run->evidence_count));
}

static void note_discard(look *self)
{
    TW_METRIC_ADD(TW_METRIC_TRACES_DISCARDED, 1, NULL);
    uint64_t traces = tw_log_limit_pass(&self->pipeline->discard_lines, tw_mono_now());
    if (traces)
        TW_LOG(TW_LOG_INFO, "spans discarded", TW_SLICE("trace_id", self->assembly->trace_id),
               TW_INT("batches", self->assembly->claim->fragment_count),
               TW_TEXT("reason", self->unscorable.message), TW_INT("traces", traces));
}

static void decide(look *self, tw_votes votes, double started_seconds)
{
    tw_assembly *assembly = self->assembly;
    tw_scorer *scorer = assembly->rulebook->scorer;
    bool keeps = votes.vote == TW_VOTE_KEEP;
    bool is_revision = assembly->verdict.notes[TW_NOTE_FLAGS] & TW_WAS_DECIDED;
    if (keeps || (votes.vote != TW_VOTE_DROP && tw_scorer_needs_runs(scorer))) read_run(self);
    tw_case subject = {assembly->trace_id,
                       self->is_final && !is_straggler(assembly) ? self->run : NULL, votes,
                       .local_only = assembly->sampled, .seen_before = is_revision};
    tw_decision decision;
    if (!tw_scorer_decide(scorer, &assembly->arena, &subject, &decision)) {
        queue_for_judge(self);
        return;
    }
    if (self->run) decision.agent = self->run->agent;
    if (self->was_read && !self->run && decision.rule == TW_RULE_NO_POLICY && !is_revision)
        note_discard(self);
    assembly->claim->unfinished = assembly->sampled && decision.keep;
    tw_settle(assembly->settlement, &assembly->arena,
              &(tw_settled){&decision, started_seconds, &assembly->trace, self->run,
                            .awaits_root = !self->is_final, .in_parts = assembly->sampled,
                            .verdict = &assembly->verdict,
                            .policies = assembly->rulebook->policies});
}

static void observe_once(look *self)
{
    tw_assembly *assembly = self->assembly;
    uint8_t *flags = &assembly->verdict.notes[TW_NOTE_FLAGS];
    if (*flags & TW_WAS_OBSERVED) return;
    *flags |= TW_WAS_OBSERVED;
    tw_traffic_observe(assembly->settlement, assembly->rulebook, &assembly->trace,
                       tw_traffic_wants_runs(self->pipeline, assembly->rulebook) ? read_run(self)
                                                                                 : NULL);
}

static void drop_quietly(tw_assembly *assembly)
{
    assembly->verdict.kind = TW_VERDICT_DROP;
    tw_settle_verdict(assembly->settlement, &assembly->verdict);
}

bool tw_assembly_look(tw_assembly *assembly)
{
    const tw_claim *claim = assembly->claim;
    look self = {.assembly = assembly, .pipeline = assembly->settlement->pipeline};
    tw_policies *policies = assembly->rulebook->policies;
    uint8_t *flags = &assembly->verdict.notes[TW_NOTE_FLAGS];
    for (size_t i = 0; i < claim->fragment_count; i++)
        if (claim->fragments[i].completes) *flags |= TW_WAS_COMPLETE;
    if (claim->covered_count < claim->verdict.fragment_count) *flags |= TW_WAS_PARTIAL;
    self.is_final = *flags & TW_WAS_COMPLETE || claim->waited_out;
    if (!self.is_final && !policies) return true;

    double started_seconds = tw_clock_seconds();
    tw_tally *tally = tw_tally_begin(policies, &assembly->arena, claim->verdict.id);
    if (!tw_assembly_gather(assembly, tally)) return false;
    tw_assembly_cover(assembly, claim->fragment_count);
    if (is_resend(assembly)) {
        if (fingerprint(assembly) == claim->verdict.value) *flags &= (uint8_t)~TW_WAS_PARTIAL;
        drop_quietly(assembly);
        return true;
    }
    if (!is_straggler(assembly)) assembly->verdict.value = fingerprint(assembly);
    if (!assembly->trace.span_count) {
        if (self.is_final) drop_quietly(assembly);
        return true;
    }
    const tw_run *run = tw_policies_need_run(policies) ? read_run(&self) : NULL;
    tw_tally_set_trace(tally, &assembly->trace,
                       (tw_occasion){!self.is_final, .may_have_paid = true});
    tw_votes votes =
        tw_tally_vote(policies, tally, run, (tw_mono){(int64_t)(started_seconds * 1e3)});
    if (self.is_final) observe_once(&self);
    if (self.is_final || votes.vote == TW_VOTE_KEEP) decide(&self, votes, started_seconds);
    return true;
}

bool tw_assembly_give_up(tw_assembly *assembly, const tw_error *why)
{
    const tw_claim *claim = assembly->claim;
    tw_pipeline *pipeline = assembly->settlement->pipeline;
    if (!tw_assembly_gather(assembly, NULL)) return false;
    tw_assembly_cover(assembly, claim->fragment_count);
    tw_dead_letter letter = {assembly->trace_id, "given_up", why, .source = pipeline->spans_stream};
    tw_queue *dead = tw_consumer_queues(pipeline->judges[0])->dead;
    publish(assembly, dead, tw_dead_letter_headers(&assembly->arena, &letter));
    tw_dead_letter_log(&letter, dead);
    TW_METRIC_ADD(TW_METRIC_DEAD_LETTERS, 1, tw_consumer_name(pipeline->judges[0]), letter.reason);
    assembly->verdict.kind = TW_MAX(claim->verdict.kind, TW_VERDICT_DROP);
    assembly->verdict.notes[TW_NOTE_FLAGS] |= TW_WAS_DECIDED;
    if (claim->verdict.kind != TW_VERDICT_KEEP) assembly->verdict.notes[TW_NOTE_RULE] = TW_NO_RULE;
    tw_settle_verdict(assembly->settlement, &assembly->verdict);
    return true;
}
