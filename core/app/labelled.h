/* Input rows that must all carry a `label`, as `eval` and `fit` take them. */
#pragma once

#include "core/app/command.h"
#include "core/app/input.h"

typedef struct {
    tw_input_row *rows; /* each has a run */
    bool *failed;
    size_t count;
} tw_labelled_input;

/* Fails on a run without a known label. */
TW_MUST_USE bool tw_labelled_read_any(tw_call *call, tw_names files, tw_labelled_input *labelled,
                                      tw_error *err);
/* Also fails unless some runs failed and some did not. */
TW_MUST_USE bool tw_labelled_read(tw_call *call, tw_names files, tw_labelled_input *labelled,
                                  tw_error *err);
