#include "tests/bench/report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *row_name;

bool side_runs(bench_side side)
{
    return side == OURS ? bench.run_tailwise : bench.run_peer;
}

void samples_add(samples *set, double value)
{
    TW_ASSERT(set->count < TW_COUNT(set->values));
    set->values[set->count++] = value;
}

static int compare_numbers(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

double quantile_of(double *values, size_t count, double share)
{
    if (count == 0) return NAN;
    qsort(values, count, sizeof *values, compare_numbers);
    return values[(size_t)ceil(share * (double)count) - 1];
}

static double median(samples set)
{
    return quantile_of(set.values, set.count, 0.5);
}

static const char *number(double value)
{
    return BENCH_FORMAT(value >= 100 ? "%.0f" : "%.3g", value);
}

static const char *describe(samples set)
{
    if (set.count == 0) return "";
    const char *middle = number(quantile_of(set.values, set.count, 0.5));
    double least = set.values[0], most = set.values[set.count - 1];
    return least == most ? middle : BENCH_FORMAT("%s (%s-%s)", middle, number(least), number(most));
}

void report_heading(void)
{
    puts(
        "| Row | Measure | tailwise | Against | Ratio | Target | |\n|---|---|---|---|---|---|---|");
}

void report_row(const char *name)
{
    row_name = name;
}

void report(const measure *line)
{
    if (line->of[OURS].count + line->of[PEER].count == 0) return;
    double ours = median(line->of[OURS]), ratio = ours / median(line->of[PEER]);
    double judged = line->kind == AT_MOST ? ours : ratio;
    bool met = line->kind == RATIO_AT_LEAST ? judged >= line->target : judged <= line->target;
    const char *target =
        BENCH_FORMAT("%s %g%s", line->kind == RATIO_AT_LEAST ? ">=" : "<=", line->target,
                     line->kind == AT_MOST ? "" : "x");
    const char *verdict = met ? "met" : "MISSED";
    if (line->kind == NO_TARGET) target = "";
    if (line->kind == NO_TARGET || isnan(judged)) verdict = "";
    printf("| %s | %s | %s | %s | %s | %s | %s |\n", row_name, line->name, describe(line->of[OURS]),
           describe(line->of[PEER]), isfinite(ratio) ? BENCH_FORMAT("%.3gx", ratio) : "", target,
           verdict);
    fflush(stdout);
}
