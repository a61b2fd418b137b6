#include "score/local/fitting.h"

#include <math.h>

enum { ROUNDS = 100, BISECTIONS = 20 };

/* How hard each weight is pulled to the mean of all. A few domains tell little about which sign
 * matters most in the next one, so the pull is strong. */
#define PULL 0.2
/* The share of a stream whose weighted sum reaches the threshold. Evident signs keep a few more. */
#define KEPT_SHARE 0.05

typedef struct {
    const tw_example *example;
    double importance, log_odds;
} row;

typedef struct {
    row *rows;
    size_t count;
} table;

/* Each label of each set has the same importance in all. */
static table tabulate(tw_arena *arena, const tw_labelled_set *sets, size_t count)
{
    table all = {0};
    for (const tw_labelled_set *set = sets; set < sets + count; set++) {
        const tw_example *examples = tw_replay(arena, *set);
        double runs[2] = {0};
        for (size_t i = 0; i < set->count; i++) runs[examples[i].failed]++;
        for (size_t i = 0; i < set->count; i++)
            *TW_PUSH(arena, all.rows, all.count) =
                (row){&examples[i], 0.5 / runs[examples[i].failed] / (double)count, 0};
    }
    return all;
}

/* The bias is the weight of one more sign, which is always 1. */
static double input(const row *item, size_t sign)
{
    return sign < TW_SIGN_COUNT ? item->example->standing.strengths[sign] : 1;
}

/* One Newton step on one weight of the logistic loss. */
static void improve(table all, size_t sign, double *weight, double pull, double centre,
                    double least)
{
    double slope = pull * (*weight - centre), curvature = pull;
    for (const row *item = all.rows; item < all.rows + all.count; item++) {
        double x = input(item, sign);
        if (x == 0) continue;
        double p = tw_sigmoid(item->log_odds);
        slope += item->importance * (p - item->example->failed) * x;
        curvature += item->importance * p * (1 - p) * x * x;
    }
    double step = fmax(-slope / curvature, least - *weight);
    *weight += step;
    for (row *item = all.rows; item < all.rows + all.count; item++)
        item->log_odds += step * input(item, sign);
}

static void fit_signs(tw_weights *weights, table all)
{
    for (int round = 0; round < ROUNDS; round++) {
        double mean = 0;
        for (size_t i = 0; i < TW_SIGN_COUNT; i++) mean += weights->signs[i] / TW_SIGN_COUNT;
        for (size_t i = 0; i < TW_SIGN_COUNT; i++)
            improve(all, i, &weights->signs[i], PULL, mean, 0);
        improve(all, TW_SIGN_COUNT, &weights->bias, 1e-6, 0, -INFINITY);
    }
}

static void fit_threshold(tw_weights *weights, tw_arena *arena, const tw_labelled_set *sets,
                          size_t count)
{
    table all = {0};
    for (size_t i = 0; i < count * TW_REPLAY_STREAMS; i++) {
        tw_labelled_set stream = tw_replay_stream(arena, sets[i % count], i / count);
        const tw_example *examples = tw_replay(arena, stream);
        for (size_t k = 0; k < stream.count; k++)
            *TW_PUSH(arena, all.rows, all.count) =
                (row){&examples[k], 1 / (double)(stream.count * count * TW_REPLAY_STREAMS),
                      tw_weights_sum(weights, &examples[k].standing)};
    }
    double low = 0, high = 8;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2, kept = 0;
        for (const row *item = all.rows; item < all.rows + all.count; item++)
            if (item->log_odds >= middle) kept += item->importance;
        *(kept > KEPT_SHARE ? &low : &high) = middle;
    }
    weights->threshold = high;
}

tw_weights tw_weights_fit(const tw_labelled_set *sets, size_t count)
{
    tw_arena arena = {0};
    tw_weights weights = {0};
    fit_signs(&weights, tabulate(&arena, sets, count));
    fit_threshold(&weights, &arena, sets, count);
    tw_arena_fini(&arena);
    return weights;
}
