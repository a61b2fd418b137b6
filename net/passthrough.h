/* OTLP metrics on either receiver: handed on, and answered with what the endpoint said. */
#pragma once

#include "net/inbound.h"

#define TW_GRPC_METRICS_METHOD "opentelemetry.proto.collector.metrics.v1.MetricsService/Export"

/* A handler, like tw_inbound_ingest_otlp. */
void tw_inbound_pass_metrics(void *request);
/* Appends the export response to a request that passed: empty, or a partial success. */
void tw_reply_metrics(tw_buf *out, bool as_json, const tw_inbound *request);
