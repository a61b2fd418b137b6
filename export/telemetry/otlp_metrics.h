/* The registry as OTLP: cumulative sums, gauges and histograms with explicit bounds. */
#pragma once

#include "core/base/buf.h"
#include "core/base/clock.h"

/* Appends an ExportMetricsServiceRequest with every series recorded since `start`. */
void tw_metrics_encode(tw_buf *out, tw_pairs resource_attributes, tw_wall start, tw_wall now);
