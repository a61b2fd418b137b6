/* What became of one trace, and why. */

#include "core/base/utf8.h"
#include "core/pipeline/admin/kept_run.h"
#include "core/pipeline/admin/messages.h"
#include "core/pipeline/rulebook.h"
#include "store/review.h"

#define MAX_READ_BYTES (64 * TW_MIB)

typedef struct {
    tw_admin_task *task;
    tw_str trace_id;
    tw_verdict verdict;
    tw_trace trace; /* its spans that are still in the log */
    bool has_open_spans, lost_spans;

    uint64_t kept;
    tw_wall kept_at;
    tw_memo memo;
    const tw_stream *stream; /* being searched */
    cJSON *message;          /* that holds it on its way to a judge */
} inquiry;

static void note_card(void *context, uint64_t number, tw_str bytes, tw_str mark)
{
    (void)mark;
    inquiry *self = context;
    tw_card card;
    if (self->kept || !tw_card_decode(bytes, &card)) return;
    /* A back end shows a JSON run under the id of its rebuilt spans. */
    if (!tw_str_eq(card.fields[TW_CARD_TRACE_ID], tw_utf8_clip(self->trace_id, TW_CARD_ID_BYTES))
        && memcmp(&card.head.id, &self->verdict.id, sizeof card.head.id) != 0)
        return;
    self->kept = number;
    self->kept_at = card.head.kept_at;
}

static bool note_message(void *context, const tw_browsed *browsed)
{
    inquiry *self = context;
    self->message = tw_json_add_object(self->task->arena, NULL, NULL);
    tw_message_add_json(self->task, self->message, self->stream, browsed);
    return false;
}

static bool find_message(inquiry *self, tw_error *err)
{
    tw_streams streams = tw_streams_list(self->task);
    tw_choice choice = {.trace_id =
                            tw_str_of(tw_trace_id_header(self->task->arena, self->trace_id).value)};
    for (size_t i = 0; i < streams.count && !self->message; i++) {
        self->stream = &streams.items[i];
        if (!self->stream->holds_exports
            && !tw_messages_each(self->stream, &choice, note_message, self, err))
            return false;
    }
    return true;
}

static void copy_spans(inquiry *self, tw_claims *claims)
{
    tw_arena *arena = self->task->arena;
    const tw_claim *claim = claims->items;
    self->verdict = claim->verdict;
    self->has_open_spans = claim->covered_count < claim->fragment_count;
    self->lost_spans = claim->covered_count < claim->verdict.fragment_count;
    tw_trace borrowed = {.id = claim->verdict.id};
    for (size_t i = 0, bytes = 0; i < claim->fragment_count; i++) {
        tw_groups groups;
        tw_error unreadable;
        bytes += claim->fragments[i].bytes;
        self->lost_spans |=
            bytes > MAX_READ_BYTES
            || !tw_claims_read(claims, arena, &claim->fragments[i], &groups, &unreadable);
        if (self->lost_spans) return;
        for (size_t group = 0; group < groups.count; group++)
            tw_trace_add_group(&borrowed, arena, &groups.items[group]);
    }
    tw_buf bundle = {0};
    tw_bundle_encode(&bundle, &borrowed, NULL, (tw_str){0});
    self->trace.id = borrowed.id;
    tw_bundle_decode(&self->trace, arena, tw_buf_finish(&bundle, arena));
}

static void find_spans(inquiry *self)
{
    tw_trace_id id;
    if (!tw_str_unhex(self->trace_id, &id, sizeof id)) return;
    tw_claims claims;
    self->verdict.id = id;
    tw_spans_peek(self->task->store, id, &claims);
    if (claims.count) copy_spans(self, &claims);
    tw_claims_end_reading(&claims);
    tw_arena_fini(&claims.arena);
    /* Spans are known by their id in lower case. */
    if (claims.count) self->trace_id = tw_str_hex(self->task->arena, &id, sizeof id);
}

static void load_policy_state(void *policies, tw_str key, tw_str value)
{
    tw_policies_load(policies, key, value);
}

/* Votes are not stored: they are worked out again from the spans, if those are still here. */
static bool add_policies(tw_admin_task *task, const tw_trace *trace, tw_error *err)
{
    static const char *const votes[] = {
        [TW_VOTE_NONE] = "none", [TW_VOTE_KEEP] = "keep", [TW_VOTE_DROP] = "drop"};
    tw_arena *arena = task->arena;
    const tw_pipeline_options *options = task->pipeline->options;
    tw_policies *policies = tw_rulebook_borrow(task->pipeline, arena)->policies;
    if (!trace->span_count && policies) {
        tw_json_add_null(arena, task->result, "policies");
        return true;
    }
    if (!task->admin->is_running
        && !tw_store_read_state(task->store, load_policy_state, policies, err))
        return false;
    tw_run run;
    tw_error not_a_run;
    bool is_run = tw_policies_need_run(policies)
                  && tw_run_read(arena, &options->reader, trace, &run, &not_a_run);
    tw_policy_account *accounts;
    size_t count = tw_policies_explain(policies, arena, trace, is_run ? &run : NULL, &accounts);
    cJSON *list = tw_json_add_array(arena, task->result, "policies");
    for (size_t i = 0; i < count; i++) {
        cJSON *object = tw_json_add_object(arena, list, NULL);
        tw_task_add_text(task, object, "name", accounts[i].name);
        tw_task_add_text(task, object, "vote",
                         accounts[i].failed ? "error" : votes[accounts[i].vote]);
        tw_json_add_text(arena, object, "saw", accounts[i].saw);
    }
    return true;
}

static void conclude(const inquiry *self, const char *state, const char *summary,
                     const cJSON *decision)
{
    tw_admin_task *task = self->task;
    if (decision) summary = cJSON_GetStringValue(tw_json_get(decision, "reason"));
    tw_json_add_text(task->arena, task->result, "trace_id", self->trace_id);
    tw_task_add_text(task, task->result, "state", state);
    tw_task_add_text(task, task->result, "summary", summary);
    tw_add_decision(task, decision);
}

static bool explain_keep(const inquiry *self, tw_error *err)
{
    tw_admin_task *task = self->task;
    tw_kept_run kept;
    if (!tw_kept_run_read(task, self->kept, &kept, err)) return false;
    conclude(self, "kept", NULL, kept.decision);
    tw_task_add_count(task, task->result, "kept_id", kept.number);
    tw_task_add_time(task, task->result, "decided_at", self->kept_at);
    if (kept.card.head.is_rebuilt) tw_json_add_array(task->arena, task->result, "policies");
    return (kept.card.head.is_rebuilt || add_policies(task, &kept.trace, err))
           && tw_add_deliveries(task, &kept, err);
}

/* A routine drop leaves only its rule, in its verdict. */
static bool explain_verdict(const inquiry *self, tw_error *err)
{
    uint8_t rule = self->verdict.notes[TW_NOTE_RULE];
    bool is_decided = self->verdict.notes[TW_NOTE_FLAGS] & TW_WAS_DECIDED;
    if (self->verdict.kind == TW_VERDICT_KEEP) {
        conclude(self, "kept", "It was kept, but the stored copy has expired or been shed.", NULL);
    } else if (self->has_open_spans || self->verdict.kind == TW_VERDICT_JUDGING) {
        conclude(self, "waiting", "It is waiting to fall quiet, or for its root span.", NULL);
    } else if (self->verdict.kind == TW_VERDICT_NONE) {
        return tw_fail(err, TW_NOT_FOUND,
                       "nothing is known of that trace: it never arrived, or it was dropped and "
                       "has been forgotten");
    } else if (!is_decided) {
        conclude(self, "dropped", "Only log records arrived, and no spans.", NULL);
    } else if (rule == TW_NO_RULE) {
        conclude(self, "purged",
                 "It was purged, or expired as a dead letter, before it was decided.", NULL);
    } else {
        conclude(self, "dropped",
                 rule == TW_RULE_NO_POLICY     ? "No policy kept it, and no judge looked at it."
                 : rule == TW_RULE_DROP_POLICY ? "A drop policy matched it."
                                               : "The details of its decision have been forgotten.",
                 NULL);
        tw_task_add_text(self->task, self->task->result, "rule", tw_rule_name((tw_rule)rule));
    }
    return true;
}

bool tw_admin_why(tw_admin_task *task, tw_error *err)
{
    inquiry self = {task, .trace_id = tw_task_text(task, "trace_id")};
    if (!self.trace_id.len) return tw_fail(err, TW_INVALID, "trace_id is needed");
    /* In the order that a trace moves, so that one on the move is not missed. */
    find_spans(&self);
    if (!find_message(&self, err)
        || !tw_memo_find(task->store, self.trace_id, task->arena, &self.memo, err)
        || !tw_cards_each(task->store, note_card, &self, err))
        return false;
    bool is_kept =
        self.verdict.kind == TW_VERDICT_KEEP || self.kept_at.unix_ms >= self.memo.at.unix_ms;
    if (self.kept && is_kept && (!self.message || self.verdict.kind == TW_VERDICT_KEEP))
        return explain_keep(&self, err);

    if (self.message) {
        const char *error = cJSON_GetStringValue(tw_json_get(self.message, "error"));
        conclude(&self, error ? "dead_letter" : "queued",
                 error ? error : "It is waiting for its judge.", NULL);
        tw_json_add_node(task->arena, task->result, "message", self.message);
    } else if (self.memo.text.len && !self.has_open_spans && self.verdict.kind != TW_VERDICT_KEEP) {
        conclude(&self, "dropped", NULL, tw_json_parse(task->arena, self.memo.text, NULL));
        tw_task_add_time(task, task->result, "decided_at", self.memo.at);
    } else if (!explain_verdict(&self, err)) {
        return false;
    }
    tw_json_add_array(task->arena, task->result, "deliveries");
    return add_policies(task, &self.trace, err);
}
