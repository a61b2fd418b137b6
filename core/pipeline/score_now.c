/* `:score` and readiness: calls that someone is waiting for, so they skip the queue. */
#include <stdlib.h>

#include "core/pipeline/archive.h"
#include "core/pipeline/direct.h"
#include "core/pipeline/settlement.h"
#include "core/pipeline/traffic.h"
#include "core/trace/redact/redact.h"
#include "score/vote.h"

typedef struct {
    tw_settlement settlement;
    tw_request request;
    tw_errand errand;
    tw_rulebook *rulebook;
    double started_seconds;
    tw_arena arena;
    const tw_trace *trace, *unannotated;
    tw_run run;
    tw_case subject;
    tw_decision decision;
    tw_archived archived;
} scoring;

static scoring *begin_scoring(tw_pipeline *pipeline, tw_outcome_fn *done, void *context)
{
    tw_request request;
    if (!tw_request_begin(&request, pipeline, done, context)) return NULL;
    scoring *self = tw_alloc(1, sizeof *self);
    self->settlement = tw_settlement_of(pipeline);
    self->settlement.write.is_input = true;
    self->request = request;
    self->rulebook = tw_rulebook_hold(pipeline);
    self->started_seconds = tw_clock_seconds();
    return self;
}

static void end_scoring(tw_write *write, const tw_error *failure)
{
    scoring *self = TW_OWNER(write, scoring, settlement.write);
    if (!failure) tw_archive_remember(self->request.pipeline, self->archived);
    tw_settlement_end(&self->settlement, !failure);
    self->request.outcome.decision = &self->decision;
    tw_request_end(&self->request, failure);
    tw_rulebook_release(self->rulebook);
    tw_arena_fini(&self->arena);
    free(self);
}

static void settle(scoring *self)
{
    tw_settle(&self->settlement, &self->arena,
              &(tw_settled){&self->decision, self->started_seconds, self->trace, .run = &self->run,
                            .policies = self->rulebook->policies});
    if (self->trace)
        self->archived =
            tw_archive_trace(self->request.pipeline, &self->settlement.write, self->unannotated);
    else
        tw_archive_run(self->request.pipeline, &self->settlement.write, &self->run);
    tw_write_submit(&self->settlement.write, end_scoring);
}

static void on_judged(void *context, const tw_judged *judged)
{
    scoring *self = context;
    tw_direct_done(self->request.pipeline);
    if (!judged->decision) {
        end_scoring(&self->settlement.write, &judged->error);
        return;
    }
    self->decision = *judged->decision;
    settle(self);
}

static void ask(tw_errand *errand, tw_http *http)
{
    scoring *self = TW_OWNER(errand, scoring, errand);
    if (http)
        tw_scorer_ask(self->rulebook->scorer, http, &self->arena, &self->subject, true, on_judged,
                      self);
    else
        end_scoring(&self->settlement.write, &tw_shutting_down);
}

static void score(scoring *self)
{
    tw_pipeline *pipeline = self->request.pipeline;
    self->errand.start = ask;
    if (tw_scorer_decide(self->rulebook->scorer, &self->arena, &self->subject, &self->decision))
        settle(self);
    else
        tw_direct_send(pipeline, &self->errand);
}

void tw_pipeline_score_run(tw_pipeline *pipeline, tw_str json, tw_outcome_fn *done, void *context)
{
    scoring *self = begin_scoring(pipeline, done, context);
    tw_error err;
    if (!self) return;
    if (!tw_ingest_read_run(pipeline, &self->arena, json, &self->run, &err)) {
        end_scoring(&self->settlement.write, &err);
        return;
    }
    self->subject = (tw_case){self->run.trace_id, .run = &self->run};
    score(self);
}

static const tw_trace *only_trace(tw_arena *arena, const tw_otlp_request *request)
{
    tw_trace_set set = {0};
    tw_trace_set_file(&set, arena, request);
    return set.traces;
}

/* A trace that is not an agent run can still be scored by a policy's vote. */
static bool read_trace(scoring *self, const tw_otlp_body *body, tw_error *err)
{
    const tw_pipeline_options *options = self->request.pipeline->options;
    tw_arena *arena = &self->arena;
    tw_otlp_request request;
    tw_otlp_body plain = *body;
    if (!tw_redact_body(options->reader.redactor, arena, &plain, err)
        || !tw_otlp_scan(arena, body->signal, plain.bytes, &request, err))
        return false;
    if (request.fragment_count != 1)
        return tw_fail(err, TW_INVALID,
                       "the request holds spans of %zu traces; send those of exactly one",
                       request.fragment_count);
    self->unannotated = only_trace(arena, &request);
    tw_annotator *annotator = self->request.pipeline->annotator;
    if (!tw_annotator_apply(annotator, arena, &request, err)) return false;
    const tw_trace *trace = self->trace =
        annotator ? only_trace(arena, &request) : self->unannotated;
    const tw_run *run =
        tw_run_read(arena, &options->reader, trace, &self->run, err) ? &self->run : NULL;
    self->subject = (tw_case){tw_str_hex(arena, &trace->id, sizeof trace->id), run,
                              .votes = tw_trace_vote(self->rulebook->policies, arena, trace, run)};
    tw_traffic_observe(&self->settlement, self->rulebook, trace,
                       tw_traffic_wants_runs(self->request.pipeline, self->rulebook) ? run : NULL);
    return run || self->rulebook->policies;
}

void tw_pipeline_score_otlp(tw_pipeline *pipeline, const tw_otlp_body *body, tw_outcome_fn *done,
                            void *context)
{
    scoring *self = begin_scoring(pipeline, done, context);
    tw_error err;
    if (!self) return;
    if (read_trace(self, body, &err))
        score(self);
    else
        end_scoring(&self->settlement.write, &err);
}

typedef struct {
    tw_errand errand;
    tw_request request;
    tw_rulebook *rulebook;
} readiness_check;

static void end_check(readiness_check *self, const tw_error *problem)
{
    tw_rulebook_release(self->rulebook);
    tw_request_end(&self->request, problem);
    free(self);
}

static void on_checked(void *context, const tw_error *problem)
{
    readiness_check *self = context;
    tw_direct_done(self->request.pipeline);
    end_check(self, problem);
}

static void check_judge(tw_errand *errand, tw_http *http)
{
    readiness_check *self = TW_OWNER(errand, readiness_check, errand);
    if (http)
        tw_scorer_check_ready(self->rulebook->scorer, http, on_checked, self);
    else
        end_check(self, &tw_shutting_down);
}

void tw_pipeline_check_ready(tw_pipeline *pipeline, tw_outcome_fn *done, void *context)
{
    tw_request request;
    if (!tw_request_begin(&request, pipeline, done, context)) return;
    readiness_check *self = tw_alloc(1, sizeof *self);
    *self = (readiness_check){
        {.start = check_judge, .is_urgent = true}, request, tw_rulebook_hold(pipeline)};
    tw_error err;
    if (tw_store_check(pipeline->store, &err))
        tw_direct_send(pipeline, &self->errand);
    else
        end_check(self, &err);
}
