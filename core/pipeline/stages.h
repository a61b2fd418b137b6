/* What the stages share. */
#pragma once

#include <stdatomic.h>

#include "core/base/log.h"
#include "core/base/thread.h"
#include "core/pipeline/rulebook.h"
#include "score/operations/annotator.h"
#include "store/queue.h"
#include "store/spans.h"

#define TW_HEADER_TRACE_ID "Tailwise-Trace-Id"
/* On a queued trace that came as spans: its verdict so far. Its payload is then a bundle. */
#define TW_HEADER_VERDICT "Tailwise-Verdict"

typedef struct tw_consumer tw_consumer;

struct tw_pipeline {
    const tw_pipeline_options *options;
    tw_scorer *scorer; /* the first; deciding takes a rulebook */
    tw_decision_fn *watcher;
    void *watcher_context;
    tw_arena arena;
    tw_store *store;
    tw_rulebook *rulebook; /* in force; under `lock` */
    tw_baselines *baselines;
    tw_budget *budget;
    tw_annotator *annotator;
    const char *spans_stream; /* the span log, as dead letters name it */

    pthread_t *assemblers;
    size_t assembler_count;
    tw_consumer **judges; /* one lane of the trace queue each, so none waits for another */
    tw_consumer **exporters;
    struct tw_direct *direct;
    struct tw_timeline *timeline;
    struct tw_archive *archive;
    struct tw_sharing *sharing; /* NULL without a bridge */
    tw_log_limit discard_lines, read_failure_lines;
    struct {
        size_t requests, bytes;
        tw_log_limit failure_lines;
    } passing; /* OTLP metrics on their way; for the direct thread */

    pthread_mutex_t lock;
    pthread_cond_t drained;
    size_t requests;
    bool stopping;
};

extern const tw_error tw_shutting_down;

/* A call from a receiver, until its outcome is known. */
typedef struct {
    tw_pipeline *pipeline;
    tw_outcome_fn *done;
    void *context;
    tw_outcome outcome;
} tw_request;

/* False, after answering it, when the pipeline is stopping. */
bool tw_request_begin(tw_request *request, tw_pipeline *pipeline, tw_outcome_fn *done,
                      void *context);
/* Answers with the request's outcome, or with `failure` if that is not NULL. */
void tw_request_end(tw_request *request, const tw_error *failure);

/* Reads a run in the API's shape, redacts it, and gives it a trace id if it has none. */
TW_MUST_USE bool tw_ingest_read_run(const tw_pipeline *pipeline, tw_arena *arena, tw_str json,
                                    tw_run *run, tw_error *err);
/* The header that names a trace, in a form that is safe to print. */
tw_pair tw_trace_id_header(tw_arena *arena, tw_str trace_id);
/* A stream's name under queue.prefix. The second is for start-up, and uses the pipeline's arena. */
const char *tw_stream_name_in(tw_arena *arena, const tw_pipeline_options *options,
                              const char *name);
const char *tw_stream_name(tw_pipeline *pipeline, const char *name);

/* Settles and releases the claims. */
void tw_assemble(tw_pipeline *pipeline, tw_claims *claims);
void tw_assemblers_start(tw_pipeline *pipeline);
void tw_assemblers_stop(tw_pipeline *pipeline);

void tw_judges_open(tw_pipeline *pipeline);
TW_MUST_USE bool tw_exporters_open(tw_pipeline *pipeline, tw_error *err);
size_t tw_exporters_count(const tw_pipeline *pipeline, tw_send send);
/* Queues `message`, a payload or a hold on a kept trace, for each exporter with that `send`. */
void tw_exporters_publish(tw_pipeline *pipeline, tw_write *write, tw_send send, tw_str trace_id,
                          tw_publication message);
