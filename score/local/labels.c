#include "score/local/labels.h"

#include <stdlib.h>

void tw_labels_fini(tw_labels *labels)
{
    for (size_t i = 0; i < TW_MAX_LABELS; i++) free(labels->slots[i]);
}

bool tw_labels_revise(tw_labels *labels, uint64_t run, bool failed)
{
    for (size_t i = 0; i < TW_MAX_LABELS; i++) {
        if (labels->runs[i] != run || !labels->slots[i]) continue;
        labels->slots[i]->example.failed = failed;
        labels->changed[i] = true;
        return true;
    }
    return false;
}

void tw_labels_remove(tw_labels *labels, uint64_t run)
{
    for (size_t i = 0; i < TW_MAX_LABELS; i++) {
        if (labels->runs[i] != run) continue;
        free(labels->slots[i]);
        labels->slots[i] = NULL;
        labels->changed[i] = true;
    }
}

void tw_labels_restore(tw_labels *labels, const tw_label *label)
{
    size_t slot = label->number % TW_MAX_LABELS;
    if (!labels->slots[slot]) labels->slots[slot] = tw_alloc(1, sizeof *label);
    *labels->slots[slot] = *label;
    labels->runs[slot] = label->run;
    labels->latest = TW_MAX(labels->latest, label->number);
}

void tw_labels_add(tw_labels *labels, uint64_t run, const tw_example *example)
{
    tw_labels_restore(labels, &(tw_label){run, labels->latest + 1, *example});
    labels->changed[labels->latest % TW_MAX_LABELS] = true;
}

tw_correction *tw_labels_fit(const tw_labels *labels, const tw_weights *weights)
{
    tw_example *examples = tw_alloc(TW_MIN(labels->latest, TW_MAX_LABELS), sizeof *examples);
    size_t count = 0;
    for (size_t i = 0; i < TW_MAX_LABELS; i++)
        if (labels->slots[i]) examples[count++] = labels->slots[i]->example;
    tw_correction *correction = tw_correction_fit(weights, examples, count);
    free(examples);
    return correction;
}
