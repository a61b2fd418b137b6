#include "core/app/offline.h"

#include <stdio.h>
#include <stdlib.h>

#include "export/rebuild.h"
#include "score/quality.h"
#include "score/vote.h"

/* Rows may be decided this many times server.workers ahead of a slow one. */
enum { LOOKAHEAD = 4 };

typedef struct {
    tw_call *call;
    tw_http *http;
    size_t in_flight;
    tw_error *err;
    bool failed;
} batch;

typedef struct {
    batch *owner;
    tw_arena arena;
    tw_case subject;
    tw_decision decision;
    bool decided;
} slot;

/* A row without an id gets one from its content, so that the random floor repeats. */
static tw_str trace_id_of(tw_arena *arena, const tw_input_row *row)
{
    if (!row->trace && row->run->trace_id.len) return row->run->trace_id;
    tw_trace_id id = row->trace ? row->trace->id : tw_rebuilt_trace_id(row->run);
    return tw_str_hex(arena, &id, sizeof id);
}

static void on_judged(void *context, const tw_judged *judged)
{
    slot *place = context;
    batch *self = place->owner;
    self->in_flight--;
    if (judged->decision) {
        place->decision = *judged->decision;
        place->decided = true;
    } else if (!self->failed) {
        *self->err = judged->error;
        self->failed = true;
    }
}

static void start_row(batch *self, slot *place, const tw_input_row *row)
{
    tw_scorer *scorer = self->call->scorer;
    *place = (slot){.owner = self};
    place->subject = (tw_case){trace_id_of(&place->arena, row), .run = row->run};
    /* Policies look at spans, so a JSON row gets no vote. */
    const tw_pipeline_options *options = &self->call->config.pipeline;
    if (row->trace) {
        place->subject.votes =
            tw_trace_vote(options->policies, &place->arena, row->trace, row->run);
        tw_measures taken = tw_measure(&options->measuring, row->trace, row->run);
        tw_policies_observe(options->policies, &taken, tw_wall_now());
    }
    place->decided = tw_scorer_decide(scorer, &place->arena, &place->subject, &place->decision);
    if (place->decided) return;
    if (!self->http) self->http = tw_http_open();
    self->in_flight++;
    tw_scorer_ask(scorer, self->http, &place->arena, &place->subject, true, on_judged, place);
}

bool tw_offline_decide(tw_call *call, const tw_input_row *rows, size_t count, tw_offline_fn *each,
                       void *context, tw_error *err)
{
    batch self = {.call = call, .err = err};
    /* Files have no pace, so bytes_per_second does not apply. */
    tw_budget *budget = tw_budget_new(
        &call->arena, &(tw_budget_options){.share = call->config.pipeline.budget.share},
        call->config.pipeline.policies);
    size_t workers = (size_t)TW_MAX(call->config.pipeline.workers, 1);
    size_t slot_count = TW_MIN(workers, count) * LOOKAHEAD + 1;
    slot *slots = tw_alloc(slot_count, sizeof *slots);
    for (size_t started = 0, reported = 0; reported < count && !self.failed;) {
        slot *oldest = &slots[reported % slot_count];
        if (reported < started && oldest->decided) {
            tw_budget_apply(budget,
                            (tw_budget_case){rows[reported].trace, .run = rows[reported].run},
                            &oldest->decision, (tw_mono){0});
            each(context, reported++, &oldest->decision);
            tw_arena_fini(&oldest->arena);
        } else if (started < TW_MIN(count, reported + slot_count) && self.in_flight < workers) {
            start_row(&self, &slots[started % slot_count], &rows[started]);
            started++;
        } else {
            tw_http_wait(self.http, TW_NEVER);
        }
    }
    tw_http_close(self.http);
    for (size_t i = 0; i < slot_count; i++) tw_arena_fini(&slots[i].arena);
    free(slots);
    return !self.failed;
}

static bool learn_rows(tw_local_judge *judge, const tw_input *input, tw_error *err)
{
    size_t learnt = 0;
    for (size_t i = 0; i < input->row_count; i++) {
        const tw_input_row *row = &input->rows[i];
        bool failed;
        if (!row->run || !row->extras.label.len) continue;
        if (!tw_label_parse(row->extras.label, &failed, err)) return tw_wrap(err, "run %zu", i + 1);
        tw_local_judge_learn(judge, row->run, failed);
        learnt++;
    }
    return learnt > 0 || tw_fail(err, TW_INVALID, "no run has a \"label\" to learn from");
}

bool tw_offline_train(tw_call *call, const char *file, tw_error *err)
{
    if (tw_scorer_judge_is_remote(call->scorer, 0))
        fprintf(stderr, "tailwise: -train teaches the local judge, but scorer.kind is %s\n",
                tw_scorer_judge(call->scorer, 0)->kind);
    tw_arena arena = {0};
    tw_input input;
    bool ok =
        tw_input_read(&arena, (tw_names){&file, 1}, &call->config.pipeline.reader, &input, err)
        && (learn_rows(tw_scorer_local_judge(call->scorer), &input, err)
            || tw_wrap(err, "%s", file));
    tw_arena_fini(&arena);
    return ok;
}
