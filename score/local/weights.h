/* The weights that turn a run's standing into a score when there are no labels. */
#pragma once

#include "score/local/history.h"

typedef struct {
    double signs[TW_SIGN_COUNT];
    double bias;      /* with it, the weighted sum is the log-odds of failure at even prior odds */
    double threshold; /* the log-odds that become a score of 0.5 */
} tw_weights;

/* Those of weights.json, which `tailwise fit` writes. */
tw_weights tw_weights_builtin(void);
/* In the form of that file. */
tw_str tw_weights_print(tw_arena *arena, const tw_weights *weights);

/* The signs' weighted sum, with the bias. */
double tw_weights_sum(const tw_weights *weights, const tw_standing *standing);
/* The same, raised past the threshold when the run has an evident sign. */
double tw_weights_log_odds(const tw_weights *weights, const tw_standing *standing);

double tw_sigmoid(double log_odds);
