/* The first stage: check a request, store it, and acknowledge it once it is synced. */
#include <stdlib.h>

#include "core/base/metrics.h"
#include "core/pipeline/admin/timeline.h"
#include "core/pipeline/archive.h"
#include "core/pipeline/consumer.h"
#include "core/trace/redact/redact.h"
#include "export/rebuild.h"

typedef struct {
    tw_write write;
    tw_request request;
    tw_otlp_request otlp;
    tw_archived archived;
} intake;

static intake *begin_intake(tw_pipeline *pipeline, tw_outcome_fn *done, void *context)
{
    tw_request request;
    if (!tw_request_begin(&request, pipeline, done, context)) return NULL;
    intake *self = tw_alloc(1, sizeof *self);
    self->write = (tw_write){.store = pipeline->store, .is_input = true};
    self->request = request;
    return self;
}

static void count_received(tw_pipeline *pipeline, const tw_otlp_request *otlp)
{
    if (otlp->signal == TW_SIGNAL_LOGS) {
        TW_METRIC_ADD(TW_METRIC_LOGS_RECEIVED, otlp->accepted, "joined");
        TW_METRIC_ADD(TW_METRIC_LOGS_RECEIVED, otlp->skipped, "ignored");
        return;
    }
    tw_timeline_add(pipeline->timeline, (tw_activity){.spans = otlp->accepted});
    if (otlp->accepted) TW_METRIC_ADD(TW_METRIC_SPANS_RECEIVED, otlp->accepted, NULL);
    if (otlp->skipped) TW_METRIC_ADD(TW_METRIC_SPANS_REJECTED, otlp->skipped, NULL);
}

static void end_intake(tw_write *write, const tw_error *failure)
{
    intake *self = (intake *)write;
    if (!failure) count_received(self->request.pipeline, &self->otlp);
    if (!failure) tw_archive_remember(self->request.pipeline, self->archived);
    tw_request_end(&self->request, failure);
    tw_write_fini(write);
    free(self);
}

void tw_pipeline_ingest_otlp(tw_pipeline *pipeline, const tw_otlp_body *body, tw_outcome_fn *done,
                             void *context)
{
    intake *self = begin_intake(pipeline, done, context);
    if (!self) return;
    tw_arena *arena = &self->write.arena;
    tw_otlp_body plain = *body;
    tw_error err;
    if (!tw_redact_body(pipeline->options->reader.redactor, arena, &plain, &err)
        || !tw_otlp_scan(arena, body->signal, plain.bytes, &self->otlp, &err)) {
        end_intake(&self->write, &err);
        return;
    }
    self->archived = tw_archive_request(pipeline, &self->write, &self->otlp);
    if (!tw_annotator_apply(pipeline->annotator, arena, &self->otlp, &err)) {
        end_intake(&self->write, &err);
        return;
    }
    if (body->signal == TW_SIGNAL_SPANS) self->request.outcome.rejected_spans = self->otlp.skipped;
    tw_write_spans(&self->write, &self->otlp);
    tw_write_submit(&self->write, end_intake);
}

bool tw_ingest_read_run(const tw_pipeline *pipeline, tw_arena *arena, tw_str json, tw_run *run,
                        tw_error *err)
{
    if (!tw_run_from_json(arena, json, run, err)) return false;
    tw_redact_run(pipeline->options->reader.redactor, arena, run);
    if (run->trace_id.len) return true;
    tw_trace_id id;
    tw_random_bytes(&id, sizeof id);
    run->trace_id = tw_str_hex(arena, &id, sizeof id);
    return true;
}

void tw_pipeline_ingest_run(tw_pipeline *pipeline, tw_str json, tw_outcome_fn *done, void *context)
{
    intake *self = begin_intake(pipeline, done, context);
    if (!self) return;
    tw_arena *arena = &self->write.arena;
    tw_run run;
    tw_error err;
    if (!tw_ingest_read_run(pipeline, arena, json, &run, &err)) {
        end_intake(&self->write, &err);
        return;
    }
    self->request.outcome.trace_id = run.trace_id;
    /* Written anew, it also loses the members that nothing reads, and no rule has seen. */
    if (pipeline->options->reader.redactor)
        json = tw_json_print(arena, tw_run_to_json(arena, &run));
    /* The message id catches a resend for a while, and a keep's verdict for longer. */
    tw_trace_id id = tw_rebuilt_trace_id(&run);
    if (tw_verdict_find(pipeline->store, id).kind != TW_VERDICT_KEEP) {
        tw_archive_run(pipeline, &self->write, &run);
        tw_pair header = tw_trace_id_header(arena, run.trace_id);
        tw_consumer *judge = pipeline->judges[tw_scorer_route(pipeline->scorer, run.agent)];
        tw_write_publish(&self->write, tw_consumer_queues(judge)->entry,
                         &(tw_publication){{&header, 1}, json, .id = {(char *)&id, sizeof id}});
    }
    tw_write_submit(&self->write, end_intake);
}
