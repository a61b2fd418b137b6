/* How well a score ranks failed runs above the rest. Pure. */
#pragma once

#include "core/base/error.h"
#include "core/base/str.h"

/* Precision is that of the top 5% of a stream reweighted to 10% failing. */
#define TW_QUALITY_TOP_SHARE 0.05
#define TW_QUALITY_FAILING_SHARE 0.10

/* "failed", "wrong" and "partial" against "succeeded", "correct" and "fine", in any case. Anything
 * else fails with TW_INVALID. */
TW_MUST_USE bool tw_label_parse(tw_str label, bool *failed, tw_error *err);

typedef struct {
    double score; /* higher is more suspect; never NAN */
    bool failed, kept;
    tw_str agent;
    tw_str task; /* runs of one task are resampled together; empty stands alone */
} tw_ranked_run;

typedef enum {
    TW_FIGURE_AUC,
    TW_FIGURE_AUC_WITHIN_AGENT, /* over the pairs of runs that share an agent */
    TW_FIGURE_PRECISION,
    TW_FIGURE_KEPT,   /* the share of the reweighted stream that is kept */
    TW_FIGURE_RECALL, /* the share of failed runs that is kept */
    TW_FIGURE_LIFT,   /* recall over the share kept; 1 for a random choice */
    TW_FIGURE_COUNT,
} tw_figure;

/* NAN where the runs do not define it, as with only one label. */
typedef struct {
    double value;
    double low, high; /* the 95% interval; NAN without resampling */
} tw_estimate;

typedef struct {
    size_t runs, failed, tasks, agents;
    tw_estimate figures[TW_FIGURE_COUNT];
} tw_quality;

/* Tied scores share their credit. The same runs always give the same intervals. */
tw_quality tw_quality_measure(const tw_ranked_run *runs, size_t count, size_t resamples);

/* The numbers below `count`, in an order that only `seed` decides. */
size_t *tw_shuffled(tw_arena *arena, size_t count, uint64_t seed);
