/* The running stages: ingest, assemble, decide, deliver.
 *
 * Receivers hand in whole requests. Each call does its checking on the caller's thread, then runs
 * `done` exactly once: before it returns, or later on another thread. `done` must not block. What
 * was handed in must last until then. Safe from any thread. */
#pragma once

#include "core/pipeline/options.h"
#include "score/scorer.h"

typedef struct tw_pipeline tw_pipeline;

/* Lasts for the callback. */
typedef struct {
    /* TW_OK means on disk and synced. TW_INVALID, TW_TOO_LARGE and TW_UNSCORABLE blame the request;
     * anything else is worth sending again. */
    tw_error error;
    size_t rejected_spans;       /* of an OTLP request that was otherwise accepted */
    tw_str trace_id;             /* of an accepted JSON trace */
    const tw_decision *decision; /* of a scored one */
} tw_outcome;

typedef void tw_outcome_fn(void *context, const tw_outcome *outcome);
/* Told each verdict once it is on disk, on any thread. */
typedef void tw_decision_fn(void *context, const tw_decision *decision);

/* Opens the store, recovers it and starts the stages. `options` and `scorer` must outlive the
 * pipeline. `watcher` may be NULL. Returns NULL with `err` set. */
tw_pipeline *tw_pipeline_open(const tw_pipeline_options *options, tw_scorer *scorer,
                              tw_decision_fn *watcher, void *context, tw_error *err);
/* Refuses new work with TW_UNAVAILABLE and gives calls and sends in flight up to `timeout_ms`. By
 * the time it returns, every `done` has run. What is unfinished stays queued. */
void tw_pipeline_stop(tw_pipeline *pipeline, int64_t timeout_ms);
void tw_pipeline_close(tw_pipeline *pipeline);

void tw_pipeline_ingest_otlp(tw_pipeline *pipeline, const tw_otlp_body *body, tw_outcome_fn *done,
                             void *context);
/* `json` is one run in the API's shape. */
void tw_pipeline_ingest_run(tw_pipeline *pipeline, tw_str json, tw_outcome_fn *done, void *context);

/* Decide at once, without the queue. A kept trace is queued for export before `done`. */
void tw_pipeline_score_run(tw_pipeline *pipeline, tw_str json, tw_outcome_fn *done, void *context);
/* `body` holds the spans of exactly one trace. */
void tw_pipeline_score_otlp(tw_pipeline *pipeline, const tw_otlp_body *body, tw_outcome_fn *done,
                            void *context);

/* TW_OK when the store takes writes and the default judge can decide. */
void tw_pipeline_check_ready(tw_pipeline *pipeline, tw_outcome_fn *done, void *context);

/* Brings the gauges and batched counters up to date, before the registry is printed. */
void tw_pipeline_update_metrics(tw_pipeline *pipeline);
