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
        TW_METRIC_COUNT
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
/* The same for several values, at the cost of one. */
void tw_metric_observe_all(tw_metric metric, const double *values, size_t count, tw_labels labels);

/* Histograms measure seconds, from a commit to a whole run. The last bucket has no bound. */
enum { TW_METRIC_BOUNDS = 20, TW_METRIC_BUCKETS };
extern const double tw_metric_bounds[TW_METRIC_BOUNDS];

typedef enum { TW_COUNTER, TW_GAUGE, TW_HISTOGRAM } tw_metric_kind;

typedef struct {
    tw_metric_kind kind;
    const char *name, *unit, *description, *labels[TW_METRIC_MAX_LABELS];
} tw_instrument;

typedef struct {
    tw_labels labels; /* printable, and "" where left out */
    double value;     /* a histogram's sum */
    uint64_t buckets[TW_METRIC_BUCKETS];
} tw_metric_series;

typedef struct {
    const tw_instrument *instrument;
    tw_metric_series *series; /* one for each set of labels recorded so far */
    size_t count;
} tw_metric_reading;

/* A copy of one instrument's series, in `arena`. */
tw_metric_reading tw_metric_read(tw_arena *arena, tw_metric metric);

/* Appends the name that Prometheus knows an instrument by. */
void tw_metric_print_name(tw_buf *out, const tw_instrument *instrument);
/* Appends every series in the Prometheus text format. */
void tw_metrics_print(tw_buf *out);
