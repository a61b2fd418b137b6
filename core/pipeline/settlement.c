#include "core/pipeline/settlement.h"

#include <math.h>

#include "core/base/metrics.h"
#include "core/pipeline/admin/card.h"
#include "core/pipeline/direct.h"
#include "core/pipeline/kept_parts.h"
#include "core/pipeline/sharing.h"
#include "core/pipeline/traffic.h"
#include "export/annotate.h"
#include "export/rebuild.h"
#include "store/review.h"

typedef struct tw_decision_count {
    tw_str agent, model, cause;
    tw_rule rule;
    bool keep, revised;
    size_t times;
} decision_count;

tw_settlement tw_settlement_of(tw_pipeline *pipeline)
{
    return (tw_settlement){.write.store = pipeline->store, .pipeline = pipeline};
}

static void count_decision(tw_settlement *self, const tw_decision *decision)
{
    tw_arena *arena = &self->write.arena;
    tw_str agent = tw_str_of(decision->agent_label);
    for (decision_count *one = self->counts; one && one < self->counts + self->count_count; one++) {
        if (one->rule != decision->rule || one->keep != decision->keep
            || one->revised != decision->revised || !tw_str_eq(one->agent, agent)
            || !tw_str_eq(one->model, decision->model) || !tw_str_eq(one->cause, decision->cause))
            continue;
        one->times++;
        return;
    }
    *TW_PUSH(arena, self->counts, self->count_count) =
        (decision_count){tw_str_copy(arena, agent),
                         tw_str_copy(arena, decision->model),
                         tw_str_copy(arena, decision->cause),
                         decision->rule,
                         decision->keep,
                         decision->revised,
                         1};
}

static tw_str print_decision(tw_arena *arena, const tw_decision *decision)
{
    cJSON *object = tw_json_add_object(arena, NULL, NULL);
    tw_decision_add_json(arena, object, decision, false);
    return tw_json_print(arena, object);
}

static void announce(tw_settlement *self, tw_arena *scratch, const tw_settled *settled)
{
    const tw_decision *decision = settled->decision;
    count_decision(self, decision);
    self->activity.decided += !decision->revised;
    self->activity.kept += decision->keep;
    self->activity.judge_tokens += (uint64_t)decision->input_tokens;
    if (self->pipeline->watcher)
        *TW_PUSH(&self->write.arena, self->watched, self->watched_count) =
            print_decision(&self->write.arena, decision);
    bool routine = decision->rule == TW_RULE_NO_POLICY || decision->rule == TW_RULE_DROP_POLICY;
    if (!routine && !decision->keep)
        tw_write_memo(&self->write, decision->trace_id, print_decision(scratch, decision));
    tw_log_level level = routine ? TW_LOG_DEBUG : TW_LOG_INFO;
    if (!tw_log_enabled(level)) return;
    cJSON *line = tw_log_begin(scratch, level, "decision");
    tw_decision_add_json(scratch, line, decision, true);
    tw_json_add_real(scratch, line, "duration_ms",
                     round((tw_clock_seconds() - settled->started_seconds) * 1e4) / 10);
    tw_buf_add(&self->lines, tw_json_print(scratch, line));
    tw_buf_byte(&self->lines, '\n');
}

static void keep(tw_settlement *self, tw_arena *scratch, const tw_settled *settled,
                 tw_verdict *verdict)
{
    const tw_trace *trace = settled->trace;
    tw_str attributes = tw_decision_attributes(scratch, settled->decision);
    const tw_span *root = trace && !settled->awaits_root ? tw_trace_root(scratch, trace) : NULL;
    tw_kept_summary summary = {.decision_json = print_decision(scratch, settled->decision)};
    tw_trace_id id = trace ? trace->id : tw_rebuilt_trace_id(settled->run);
    tw_buf bundle = {0};
    if (settled->in_parts) {
        summary.span_to_mark = root ? root->id : 0;
        verdict->covers = 0;
    } else if (trace) {
        summary.trace = trace;
        tw_bundle_encode(&bundle, trace, root, attributes);
    } else {
        tw_rebuild_spans(&bundle, settled->run, id, tw_wall_now(), attributes);
    }
    if (root && !root->parent_id) verdict->notes[TW_NOTE_FLAGS] |= TW_TOP_WAS_MARKED;
    verdict->value = tw_kept_part_write(self, scratch, settled->decision->trace_id, &summary,
                                        tw_buf_str(&bundle));
    tw_card_write(&self->write, scratch, verdict->value, id, settled);
    tw_buf_fini(&bundle);
}

void tw_settle(tw_settlement *self, tw_arena *scratch, const tw_settled *settled)
{
    tw_decision *decision = settled->decision;
    tw_verdict verdict = settled->verdict ? *settled->verdict : (tw_verdict){0};
    decision->revised = verdict.notes[TW_NOTE_FLAGS] & TW_WAS_DECIDED;
    decision->partial = verdict.notes[TW_NOTE_FLAGS] & TW_WAS_PARTIAL;
    decision->trimmed |= settled->in_parts && !isnan(decision->p_keep);
    if (self->pipeline->budget)
        tw_budget_apply(self->pipeline->budget,
                        (tw_budget_case){settled->trace, settled->run, settled->in_parts,
                                         settled->policies, .is_provisional = settled->awaits_root},
                        decision, tw_mono_now());
    /* An early keep that finds no room waits, since the rest of its trace may rank higher. */
    if (settled->awaits_root && !decision->keep) return;
    decision->exported = decision->keep && self->pipeline->options->exporter_count;
    verdict.kind = decision->keep ? TW_VERDICT_KEEP : TW_VERDICT_DROP;
    verdict.notes[TW_NOTE_FLAGS] |= TW_WAS_DECIDED;
    verdict.notes[TW_NOTE_RULE] = (uint8_t)decision->rule;
    if (decision->keep) keep(self, scratch, settled, &verdict);
    if (settled->verdict) tw_settle_verdict(self, &verdict);
    announce(self, scratch, settled);
}

static void publish_counts(const tw_settlement *self)
{
    for (size_t i = 0; i < self->count_count; i++) {
        const decision_count *one = &self->counts[i];
        const char *decision = one->keep ? "keep" : "drop";
        if (one->revised)
            TW_METRIC_ADD(TW_METRIC_REVISIONS, one->times, decision);
        else
            TW_METRIC_ADD(TW_METRIC_DECISIONS, one->times, one->agent.ptr, one->model.ptr, decision,
                          tw_rule_name(one->rule), one->cause.ptr);
    }
    if (self->late_spans) TW_METRIC_ADD(TW_METRIC_LATE_SPANS, self->late_spans, NULL);
}

void tw_settlement_end(tw_settlement *self, bool committed)
{
    tw_pipeline *pipeline = self->pipeline;
    tw_arena *arena = &self->write.arena;
    if (committed) {
        publish_counts(self);
        tw_traffic_publish(self);
        tw_timeline_add(pipeline->timeline, self->activity);
        tw_log_lines(tw_buf_str(&self->lines));
    }
    for (size_t i = 0; committed && i < self->watched_count; i++) {
        tw_decision decision;
        tw_decision_from_json(arena, tw_json_parse(arena, self->watched[i], NULL), &decision);
        pipeline->watcher(pipeline->watcher_context, &decision);
    }
    if (self->count_count && tw_scorer_needs_runs(pipeline->scorer)) tw_direct_save_soon(pipeline);
    tw_buf_fini(&self->lines);
    tw_write_fini(&self->write);
    *self = tw_settlement_of(pipeline);
}

bool tw_settlement_commit(tw_settlement *self)
{
    tw_error err;
    bool committed = tw_write_commit(&self->write, &err);
    tw_settlement_end(self, committed);
    return committed;
}
