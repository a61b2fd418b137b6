/* The settings of the stages. */
#pragma once

#include "core/trace/read/reader.h"
#include "export/options.h"
#include "export/telemetry/options.h"
#include "score/budget.h"
#include "score/operations/options.h"
#include "score/policy/policies.h"
#include "store/options.h"

typedef struct {
    tw_store_options store;
    tw_trace_timing timing;
    tw_reader_options reader;
    tw_policies *policies;
    tw_measure_options measuring;
    tw_budget_options budget;
    const tw_operations_options *operations; /* NULL without a jevtraces block */
    int64_t assemblers, workers;

    const char *prefix;
    int64_t max_messages, ack_wait_ms, max_deliver, dlq_max_age_ms;
    tw_backoff redelivery_backoff;

    tw_exporter_options *exporters;
    size_t exporter_count;
    tw_otlp_peer metrics_passthrough;
} tw_pipeline_options;
