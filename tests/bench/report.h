/* Figures, and the Markdown table that sets them against the targets. */
#pragma once

#include "tests/bench/bench.h"

typedef enum { OURS, PEER, SIDES } bench_side;

/* False for the side that --only leaves out. */
bool side_runs(bench_side side);

/* One figure for each round. */
typedef struct {
    double values[BENCH_MAX_ROUNDS];
    size_t count;
} samples;

void samples_add(samples *set, double value);
/* By nearest rank. Sorts `values`. */
double quantile_of(double *values, size_t count, double share);

typedef enum { NO_TARGET, RATIO_AT_LEAST, RATIO_AT_MOST, AT_MOST } target_kind;

typedef struct {
    const char *name;
    target_kind kind;
    double target;
    samples of[SIDES]; /* either may be empty */
} measure;

void report_heading(void);
/* Names the row in the lines that follow. */
void report_row(const char *name);
void report(const measure *line);
