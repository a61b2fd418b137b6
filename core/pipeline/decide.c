/* The trace queue's consumers: each queued trace goes to its agent's judge. */
#include <stdlib.h>

#include "core/pipeline/consumer.h"
#include "core/pipeline/crashes.h"
#include "core/pipeline/sharing.h"
#include "export/rebuild.h"

/* A judge in this process takes traces in batches, so that they share a commit. */
enum { LOCAL_JOB_MESSAGES = 512 };
#define LOCAL_JOB_BYTES (8 * TW_MIB)

typedef struct {
    tw_job *job;
    const tw_message *message;
    tw_rulebook *rulebook;
    double started_seconds;
    tw_arena arena;
    bool came_as_spans;
    tw_verdict verdict;
    tw_trace trace;
    tw_run run;
    tw_case subject;
} hearing;

static bool read_message(hearing *self, const tw_pipeline *pipeline, tw_error *err)
{
    tw_str trace_id = tw_str_of(tw_message_header(self->message, TW_HEADER_TRACE_ID));
    self->came_as_spans = tw_message_verdict(self->message, &self->verdict);
    tw_str payload;
    if (!tw_crashes_watch(trace_id, err)
        || !tw_message_payload(self->message, &self->arena, &payload, err))
        return false;
    if (self->came_as_spans) {
        self->trace.id = self->verdict.id;
        tw_bundle_decode(&self->trace, &self->arena, payload);
        if (!tw_run_read(&self->arena, &pipeline->options->reader, &self->trace, &self->run, err))
            return false;
    } else if (!tw_run_from_json(&self->arena, payload, &self->run, err)) {
        return false;
    }
    if (!self->run.trace_id.len) self->run.trace_id = trace_id;
    /* The assembler has already shown a trace of spans to the scorer. */
    self->subject = (tw_case){self->run.trace_id, &self->run,
                              .seen_before = self->came_as_spans || self->message->deliveries > 1};
    return true;
}

static void release(hearing *self)
{
    tw_rulebook_release(self->rulebook);
    tw_arena_fini(&self->arena);
    free(self);
}

static void pass_on_verdict(tw_settlement *settlement)
{
    if (settlement->shared.kind)
        tw_receipt_write(settlement, TW_FOR_TRACES, NULL, &settlement->shared);
    settlement->shared.kind = TW_VERDICT_NONE;
}

static void succeed(hearing *self, tw_decision decision, bool judge_answered)
{
    /* A dropped JSON trace needs no verdict: no more of it can arrive. */
    bool has_verdict = self->came_as_spans || decision.keep;
    if (has_verdict && !self->came_as_spans) self->verdict.id = tw_rebuilt_trace_id(&self->run);
    tw_settle(self->job->settlement, &self->arena,
              &(tw_settled){&decision, self->started_seconds,
                            self->came_as_spans ? &self->trace : NULL, &self->run,
                            .verdict = has_verdict ? &self->verdict : NULL});
    pass_on_verdict(self->job->settlement);
    tw_job_succeed(self->job, self->message, judge_answered);
    release(self);
}

static void fail(hearing *self, const tw_error *error, int64_t retry_after_ms)
{
    if (!tw_job_fail(self->job, self->message, error, retry_after_ms) && self->came_as_spans) {
        /* Its late spans must not wait for a verdict that will never come. */
        self->verdict.kind = TW_VERDICT_DROP;
        self->verdict.notes[TW_NOTE_FLAGS] |= TW_WAS_DECIDED;
        self->verdict.notes[TW_NOTE_RULE] = TW_NO_RULE;
        tw_settle_verdict(self->job->settlement, &self->verdict);
        pass_on_verdict(self->job->settlement);
    }
    release(self);
}

static void on_judged(void *context, const tw_judged *judged)
{
    if (judged->decision)
        succeed(context, *judged->decision, true);
    else
        fail(context, &judged->error, judged->retry_after_ms);
}

static bool is_remote(const tw_scorer *scorer, const tw_run *run)
{
    return tw_scorer_judge_is_remote(scorer, tw_scorer_route(scorer, run->agent));
}

static void start_job(const void *context, tw_job *job)
{
    tw_pipeline *pipeline = (tw_pipeline *)context;
    for (size_t i = 0; i < job->fetch.count; i++) {
        if (tw_sharing_has_taken(pipeline, &job->fetch.messages[i])) {
            tw_job_succeed(job, &job->fetch.messages[i], false);
            continue;
        }
        hearing *self = tw_alloc(1, sizeof *self);
        *self = (hearing){job, &job->fetch.messages[i], tw_rulebook_hold(pipeline),
                          .started_seconds = tw_clock_seconds()};
        tw_decision decision;
        tw_error err;
        if (!read_message(self, pipeline, &err))
            fail(self, &err, 0);
        else if (tw_scorer_decide(self->rulebook->scorer, &self->arena, &self->subject, &decision))
            succeed(self, decision, !is_remote(pipeline->scorer, &self->run));
        else
            tw_scorer_ask(self->rulebook->scorer, job->http, &self->arena, &self->subject, false,
                          on_judged, self);
        tw_crashes_unwatch();
    }
}

/* An agent that no longer has its own judge leaves its traces to the default one. */
static void adopt(void *context, tw_queue *orphan)
{
    tw_pipeline *pipeline = context;
    const tw_queues *queues = tw_consumer_queues(pipeline->judges[0]);
    if (strcmp(tw_queue_stream(orphan), tw_queue_stream(queues->work)) != 0
        && strcmp(tw_queue_stream(orphan), tw_queue_stream(queues->waiting)) != 0)
        return;
    tw_queue_adopt(pipeline->store, orphan, queues->work);
}

void tw_judges_open(tw_pipeline *pipeline)
{
    const tw_pipeline_options *options = pipeline->options;
    size_t count = tw_scorer_judge_count(pipeline->scorer);
    pipeline->judges = TW_NEW(&pipeline->arena, tw_consumer *, count);
    for (size_t i = 0; i < count; i++) {
        bool remote = tw_scorer_judge_is_remote(pipeline->scorer, i);
        pipeline->judges[i] = tw_consumer_open(
            pipeline, &(tw_consumer_options){
                          .name = "traces",
                          .queue = {tw_stream_name(pipeline, "traces"),
                                    i ? tw_scorer_judge(pipeline->scorer, i)->agent : NULL,
                                    options->max_messages, .ack_wait_ms = options->ack_wait_ms,
                                    .duplicate_window_ms = options->timing.span_max_age_ms},
                          .dead_stream = tw_stream_name(pipeline, "traces_dlq"),
                          .max_jobs = remote ? (size_t)options->workers : 1,
                          .job_messages = remote ? 1 : LOCAL_JOB_MESSAGES,
                          .job_bytes = LOCAL_JOB_BYTES,
                          .max_deliver = options->max_deliver,
                          .backoff = options->redelivery_backoff,
                          .start = start_job,
                          .context = pipeline,
                      });
    }
    tw_queue_each_unopened(pipeline->store, adopt, pipeline);
}
