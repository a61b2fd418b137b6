#include "core/pipeline/admin/kept_run.h"

#include <math.h>

#include "core/pipeline/kept_parts.h"
#include "core/pipeline/rulebook.h"
#include "store/kept.h"
#include "store/review.h"

#define MAX_READ_BYTES (64 * TW_MIB)

const char *tw_mark_name(tw_str mark)
{
    if (!mark.len) return NULL;
    return mark.ptr[0] == TW_MARK_FAILED ? "failed" : "fine";
}

/* The verdict names the latest part. `:score` leaves none, and may keep one trace many times. */
static void find_parts(tw_admin_task *task, tw_kept_run *kept)
{
    tw_verdict verdict = tw_verdict_find(task->store, kept->card.head.id);
    uint64_t part = verdict.kind == TW_VERDICT_KEEP ? verdict.value : 0;
    tw_kept_summary summary;
    tw_error gone;
    for (; part > kept->number
           && tw_kept_summary_read(task->store, task->arena, part, &summary, &gone);
         part = summary.previous)
        *TW_PUSH(task->arena, kept->parts, kept->part_count) = part;
    if (part != kept->number) kept->part_count = 0;
    *TW_PUSH(task->arena, kept->parts, kept->part_count) = kept->number;
}

static bool read_spans(tw_admin_task *task, tw_kept_run *kept, tw_error *err)
{
    size_t bytes = 0;
    kept->trace.id = kept->card.head.id;
    for (size_t i = kept->part_count; i--;) {
        /* The root usually comes last. */
        kept->is_cut |= i && bytes > MAX_READ_BYTES;
        if (i && kept->is_cut) continue;
        tw_str bundle;
        if (!tw_kept_read(task->store, kept->parts[i], TW_KEPT_BODY, task->arena, &bundle, err))
            return false;
        tw_bundle_decode(&kept->trace, task->arena, bundle);
        bytes += bundle.len;
        kept->starts_empty |= !bytes;
    }
    return true;
}

bool tw_kept_run_read(tw_admin_task *task, uint64_t number, tw_kept_run *kept, tw_error *err)
{
    tw_arena *arena = task->arena;
    *kept = (tw_kept_run){.number = number};
    tw_str card;
    tw_kept_summary first;
    if (!tw_card_read(task->store, number, arena, &card, &kept->mark, err)
        || !(tw_card_decode(card, &kept->card) || tw_fail(err, TW_CORRUPT, "its card is damaged"))
        || !tw_kept_summary_read(task->store, arena, number, &first, err))
        return false;
    kept->decision = tw_json_parse(arena, first.decision_json, NULL);
    kept->trace_id = tw_json_text(arena, tw_json_get(kept->decision, "trace_id"));
    find_parts(task, kept);
    if (!read_spans(task, kept, err)) return false;

    tw_run *run = TW_NEW(arena, tw_run, 1);
    tw_error not_a_run;
    if (!tw_run_read(arena, &task->pipeline->options->reader, &kept->trace, run, &not_a_run))
        return true;
    /* The settings that name an agent may have changed since, and never applied to JSON. */
    if (kept->card.head.is_rebuilt) run->agent = kept->card.fields[TW_CARD_AGENT];
    run->trace_id = kept->trace_id;
    kept->run = run;
    return true;
}

bool tw_kept_run_of_task(tw_admin_task *task, tw_kept_run *kept, tw_error *err)
{
    uint64_t number = 0;
    return tw_task_number(task, "id", 0, INT64_MAX, &number, err)
           && tw_kept_run_read(task, number, kept, err);
}

void tw_add_decision(tw_admin_task *task, const cJSON *json)
{
    tw_arena *arena = task->arena;
    const tw_scorer *scorer = tw_rulebook_borrow(task->pipeline, arena)->scorer;
    tw_decision decision;
    tw_decision_from_json(arena, json, &decision);
    if (json)
        tw_json_add_node(arena, task->result, "decision", json);
    else
        tw_json_add_null(arena, task->result, "decision");
    cJSON *checks = tw_json_add_array(arena, task->result, "checks");
    for (size_t i = 0; i < decision.answer_count; i++) {
        const char *question = decision.answers[i].question;
        bool flagged = false;
        for (size_t flag = 0; flag < decision.flags.count; flag++)
            flagged |= strcmp(decision.flags.items[flag], question) == 0;
        cJSON *check = tw_json_add_object(arena, checks, NULL);
        tw_task_add_text(task, check, "name", question);
        tw_json_add_real(arena, check, "value", decision.answers[i].value);
        tw_json_add_real(arena, check, "threshold",
                         scorer ? tw_scorer_threshold(scorer, &decision, question) : NAN);
        tw_json_add_bool(arena, check, "flagged", flagged);
    }
}

/* The local judge reads the whole run, and a policy or a rule leaves no judge a say. */
static const char *slice_of(tw_admin_task *task, const tw_kept_run *kept)
{
    tw_str model = tw_json_text(task->arena, tw_json_get(kept->decision, "model"));
    const tw_scorer *scorer = tw_rulebook_borrow(task->pipeline, task->arena)->scorer;
    if (!kept->run || !scorer || !model.len || tw_str_is(model, "local")) return NULL;
    return tw_str_copy(task->arena, tw_scorer_slice(scorer, task->arena, kept->run)).ptr;
}

bool tw_admin_show_kept(tw_admin_task *task, tw_error *err)
{
    tw_arena *arena = task->arena;
    cJSON *result = task->result;
    tw_kept_run kept;
    if (!tw_kept_run_of_task(task, &kept, err)) return false;
    tw_task_add_count(task, result, "id", kept.number);
    tw_json_add_text(arena, result, "trace_id", kept.trace_id);
    tw_task_add_time(task, result, "kept_at", kept.card.head.kept_at);
    tw_task_add_text(task, result, "mark", tw_mark_name(kept.mark));
    tw_add_decision(task, kept.decision);
    if (kept.run)
        tw_json_add_node(arena, result, "run", tw_run_describe(arena, kept.run));
    else
        tw_json_add_null(arena, result, "run");
    tw_task_add_text(task, result, "slice", slice_of(task, &kept));
    tw_json_add_bool(arena, result, "rebuilt", kept.card.head.is_rebuilt);
    tw_json_add_bool(arena, result, "cut", kept.is_cut);
    tw_add_waterfall(task, &kept.trace);
    return tw_add_deliveries(task, &kept, err);
}
