/* The latest labelled runs, as examples. One thread at a time. */
#pragma once

#include "score/local/correction.h"

enum { TW_MAX_LABELS = 8192 };

typedef struct {
    uint64_t run;    /* tw_run_hash */
    uint64_t number; /* from 1, in the order they were given; it decides the slot */
    tw_example example;
} tw_label;

/* Zeroed is empty. Past the limit, a new label takes the slot of the oldest. */
typedef struct {
    uint64_t latest;
    uint64_t runs[TW_MAX_LABELS]; /* apart, to be searched quickly */
    tw_label *slots[TW_MAX_LABELS];
    bool changed[TW_MAX_LABELS];
} tw_labels;

void tw_labels_fini(tw_labels *labels);

/* False when `run` has no label yet; otherwise its label is now `failed`. */
bool tw_labels_revise(tw_labels *labels, uint64_t run, bool failed);
void tw_labels_add(tw_labels *labels, uint64_t run, const tw_example *example);
void tw_labels_remove(tw_labels *labels, uint64_t run);
/* Puts back a label that was saved. */
void tw_labels_restore(tw_labels *labels, const tw_label *label);
/* The caller frees it. */
tw_correction *tw_labels_fit(const tw_labels *labels, const tw_weights *weights);
