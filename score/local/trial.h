/* How weights do on a labelled set, without and with that set's labels. */
#pragma once

#include "score/local/replay.h"

typedef enum {
    /* No labels, on the set as it is. */
    TW_TRIAL_AUC,
    TW_TRIAL_AUC_WITHIN_AGENT,
    TW_TRIAL_AUC_NEW_REQUESTS, /* as if no request were ever made twice */
    TW_TRIAL_PRECISION,
    /* No labels, on streams with 10% failing. */
    TW_TRIAL_KEPT,
    TW_TRIAL_LIFT,
    /* Each fifth of the tasks, after learning the labels of the others. */
    TW_TRIAL_LABELLED_AUC,
    TW_TRIAL_LABELLED_AUC_WITHIN_AGENT,
    TW_TRIAL_FEW_LABELS_AUC, /* after only 50 of them */
    TW_TRIAL_LABELLED_PRECISION,
    TW_TRIAL_LABELLED_KEPT,
    TW_TRIAL_LABELLED_LIFT,
    TW_TRIAL_FIGURES,
} tw_trial_figure;

typedef struct {
    double figures[TW_TRIAL_FIGURES];
} tw_trial;

tw_trial tw_trial_run(const tw_weights *weights, tw_labelled_set set);
