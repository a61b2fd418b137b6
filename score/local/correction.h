/* What labels teach: a logistic regression whose result is added to the built-in log-odds. Pure. */
#pragma once

#include "score/local/weights.h"

typedef struct {
    tw_standing standing;
    tw_terms terms;
    bool failed;
} tw_example;

typedef struct {
    float strengths[TW_SIGN_COUNT], deviations[TW_SIGN_COUNT];
    float terms[1 << TW_TERM_BITS];
    bool labelled_agents[1 << TW_TERM_BITS]; /* by the agent's term */
} tw_correction;

/* The result hardly depends on the examples' order, or on the share of them that failed. The
 * caller frees it. */
tw_correction *tw_correction_fit(const tw_weights *weights, const tw_example *examples,
                                 size_t count);
/* 0 for an agent with no label of its own: what one domain teaches often misleads in another. */
double tw_correction_apply(const tw_correction *correction, const tw_standing *standing,
                           const tw_terms *terms);
