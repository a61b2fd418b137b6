/* The process's one metrics registry. metrics_table.h lists the instruments. Any thread.
 *
 * Label values follow the table's order; NULL or "" leaves one out. Past TW_METRIC_MAX_SERIES an
 * instrument's new series merge into one whose labels are all "other". */
#pragma once

#include "core/base/buf.h"
#include "core/base/metrics_table.h"

enum { TW_METRIC_MAX_LABELS = 5, TW_METRIC_MAX_SERIES = 1000 };

typedef enum {
#define X(id, ...) TW_METRIC_##id,
    TW_METRICS(X)
#undef X
} tw_metric;

typedef struct {
    const char *values[TW_METRIC_MAX_LABELS];
} tw_labels;

/* Adds to a counter, sets a gauge or observes into a histogram. */
void tw_metric_record(tw_metric metric, double value, tw_labels labels);
#define TW_METRIC_ADD(metric, value, ...) \
    tw_metric_record(metric, (double)(value), (tw_labels){{__VA_ARGS__}})
#define TW_METRIC_SET TW_METRIC_ADD
#define TW_METRIC_OBSERVE TW_METRIC_ADD

/* Appends every series in the Prometheus text format. */
void tw_metrics_print(tw_buf *out);
