/* OTLP metrics are not stored: each request goes on, as the bytes that came, to
 * `otlp.metrics_passthrough`, and its sender waits for the answer. */
#pragma once

#include "core/pipeline/pipeline.h"

/* As the calls of pipeline.h. After a partial success, `rejected_spans` counts data points and the
 * error, of kind TW_OK, has the endpoint's message. Fails with TW_NOT_FOUND when there is no
 * endpoint, and with TW_INVALID or TW_TOO_LARGE when the endpoint blames the request. */
void tw_pipeline_pass_metrics(tw_pipeline *pipeline, const tw_otlp_body *body, tw_outcome_fn *done,
                              void *context);
