#include "core/pipeline/pipeline.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/base/metrics.h"
#include "core/base/utf8.h"
#include "core/pipeline/admin/timeline.h"
#include "core/pipeline/archive.h"
#include "core/pipeline/consumer.h"
#include "core/pipeline/crashes.h"
#include "core/pipeline/direct.h"
#include "core/pipeline/sharing.h"
#include "core/trace/redact/redact.h"

enum { MAX_ID_HEADER_BYTES = 256 };

const tw_error tw_shutting_down = {TW_UNAVAILABLE, "the engine is shutting down"};

bool tw_request_begin(tw_request *request, tw_pipeline *pipeline, tw_outcome_fn *done,
                      void *context)
{
    *request = (tw_request){.pipeline = pipeline, .done = done, .context = context};
    tw_timeline_add(pipeline->timeline, (tw_activity){0});
    pthread_mutex_lock(&pipeline->lock);
    bool taken = !pipeline->stopping;
    pipeline->requests += taken;
    pthread_mutex_unlock(&pipeline->lock);
    if (!taken) done(context, &(tw_outcome){.error = tw_shutting_down});
    return taken;
}

void tw_request_end(tw_request *request, const tw_error *failure)
{
    tw_pipeline *pipeline = request->pipeline;
    if (failure) request->outcome = (tw_outcome){.error = *failure};
    request->done(request->context, &request->outcome);
    pthread_mutex_lock(&pipeline->lock);
    if (--pipeline->requests == 0 && pipeline->stopping) pthread_cond_signal(&pipeline->drained);
    pthread_mutex_unlock(&pipeline->lock);
}

tw_pair tw_trace_id_header(tw_arena *arena, tw_str trace_id)
{
    return (tw_pair){TW_HEADER_TRACE_ID,
                     tw_utf8_printable(arena, tw_utf8_clip(trace_id, MAX_ID_HEADER_BYTES)).ptr};
}

const char *tw_stream_name_in(tw_arena *arena, const tw_pipeline_options *options, const char *name)
{
    char *stream = (char *)tw_str_format(arena, "%s_%s", options->prefix, name).ptr;
    for (char *at = stream; *at; at++) *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return stream;
}

const char *tw_stream_name(tw_pipeline *pipeline, const char *name)
{
    return tw_stream_name_in(&pipeline->arena, pipeline->options, name);
}

static void load_state(void *context, tw_str key, tw_str value)
{
    tw_pipeline *pipeline = context;
    tw_scorer_load(pipeline->scorer, key, value);
    tw_baselines_load(pipeline->baselines, key, value);
}

static void warn_of_orphan(void *context, tw_queue *queue)
{
    (void)context;
    if (tw_queue_is_sheddable(queue) || tw_queue_depth(queue) == 0) return;
    TW_LOG(TW_LOG_WARN,
           "a stream holds messages that no configured exporter or queue.prefix takes; they stay "
           "until its name is configured again",
           TW_TEXT("stream", tw_queue_stream(queue)), TW_INT("messages", tw_queue_depth(queue)));
}

static void each_consumer(tw_pipeline *pipeline, void (*act)(tw_consumer *))
{
    for (size_t i = 0; pipeline->judges && i < tw_scorer_judge_count(pipeline->scorer); i++)
        act(pipeline->judges[i]);
    for (size_t i = 0; pipeline->exporters && i < pipeline->options->exporter_count; i++)
        act(pipeline->exporters[i]);
}

static bool open_store(tw_pipeline *pipeline, tw_error *err)
{
    const tw_pipeline_options *options = pipeline->options;
    tw_trace_timing timing = options->timing;
    timing.after_root_ms = tw_policies_get_timing(options->policies).wait_after_root_ms;
    pipeline->store = tw_store_open(&options->store, &timing, tw_mono_now, err);
    if (pipeline->store) tw_sharing_open(pipeline);
    return pipeline->store && tw_crashes_open(options->store.dir, err)
           && tw_redactor_load_key(options->reader.redactor, options->store.dir, true, err)
           && tw_store_read_state(pipeline->store, load_state, pipeline, err);
}

tw_pipeline *tw_pipeline_open(const tw_pipeline_options *options, tw_scorer *scorer,
                              tw_decision_fn *watcher, void *context, tw_error *err)
{
    tw_pipeline *pipeline = tw_alloc(1, sizeof *pipeline);
    *pipeline = (tw_pipeline){options, scorer, watcher, .watcher_context = context};
    pipeline->budget = tw_budget_new(&pipeline->arena, &options->budget, options->policies);
    pthread_mutex_init(&pipeline->lock, NULL);
    pthread_cond_init(&pipeline->drained, NULL);
    tw_rulebook_open(pipeline);
    if (!open_store(pipeline, err) || !tw_exporters_open(pipeline, err)) {
        tw_pipeline_close(pipeline);
        return NULL;
    }
    pipeline->spans_stream = tw_stream_name(pipeline, "spans");
    pipeline->annotator = tw_annotator_open(options->operations);
    tw_archive_open(pipeline);
    tw_judges_open(pipeline);
    pipeline->timeline = tw_timeline_open(pipeline);
    tw_queue_each_unopened(pipeline->store, warn_of_orphan, NULL);
    tw_direct_start(pipeline);
    each_consumer(pipeline, tw_consumer_start);
    tw_assemblers_start(pipeline);
    return pipeline;
}

void tw_pipeline_stop(tw_pipeline *pipeline, int64_t timeout_ms)
{
    tw_mono deadline = {tw_mono_now().ms + timeout_ms};
    pthread_mutex_lock(&pipeline->lock);
    pipeline->stopping = true;
    pthread_mutex_unlock(&pipeline->lock);

    size_t judge_count = tw_scorer_judge_count(pipeline->scorer);
    for (size_t i = 0; i < judge_count; i++) tw_consumer_stop(pipeline->judges[i], deadline);
    for (size_t i = 0; i < pipeline->options->exporter_count; i++)
        tw_consumer_stop(pipeline->exporters[i], deadline);
    tw_assemblers_stop(pipeline);
    tw_direct_stop(pipeline, deadline);
    each_consumer(pipeline, tw_consumer_join);

    pthread_mutex_lock(&pipeline->lock);
    while (pipeline->requests) pthread_cond_wait(&pipeline->drained, &pipeline->lock);
    pthread_mutex_unlock(&pipeline->lock);
    tw_crashes_forget();
}

void tw_pipeline_close(tw_pipeline *pipeline)
{
    if (!pipeline) return;
    tw_annotator_close(pipeline->annotator);
    tw_direct_close(pipeline);
    if (pipeline->store) tw_crashes_close();
    tw_store_close(pipeline->store);
    each_consumer(pipeline, tw_consumer_close);
    tw_rulebook_close(pipeline);
    pthread_cond_destroy(&pipeline->drained);
    pthread_mutex_destroy(&pipeline->lock);
    tw_arena_fini(&pipeline->arena);
    free(pipeline);
}

/* Each judge has a lane, but they show as one queue. */
static void show_depths(tw_consumer **consumers, size_t count)
{
    size_t queued = 0, waiting = 0;
    for (size_t i = 0; i < count; i++) {
        queued += tw_queue_depth(tw_consumer_queues(consumers[i])->work);
        waiting += tw_queue_depth(tw_consumer_queues(consumers[i])->waiting);
    }
    const char *name = tw_consumer_name(consumers[0]);
    TW_METRIC_SET(TW_METRIC_QUEUE_DEPTH, queued, name);
    TW_METRIC_SET(TW_METRIC_AWAITING_REPLAY, waiting, name);
}

void tw_pipeline_update_metrics(tw_pipeline *pipeline)
{
    tw_store_usage usage = tw_store_measure(pipeline->store);
    TW_METRIC_SET(TW_METRIC_STORE_BYTES, usage.used_bytes, NULL);
    TW_METRIC_SET(TW_METRIC_OPEN_TRACES, usage.open_traces, NULL);
    tw_sharing_update_metrics(pipeline);
    show_depths(pipeline->judges, tw_scorer_judge_count(pipeline->scorer));
    for (size_t i = 0; i < pipeline->options->exporter_count; i++)
        show_depths(&pipeline->exporters[i], 1);
    tw_rulebook *rulebook = tw_rulebook_hold(pipeline);
    tw_policies_flush_metrics(rulebook->policies);
    tw_rulebook_release(rulebook);
}
