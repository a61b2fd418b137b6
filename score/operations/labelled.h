/* Operations that someone has labelled, as `tailwise eval` takes them: JSON Lines, or one array.
 *
 *     {"name": "POST /checkout", "service": "store", "expected": [true, true, null]}
 *
 * Each row goes through the same descriptor as a span, so the allow-lists apply. Pure. */
#pragma once

#include "score/operations/assessment.h"

typedef enum { TW_EXPECTS_NOTHING, TW_EXPECTS_NO, TW_EXPECTS_YES } tw_expectation;

typedef struct {
    tw_str id; /* its name, if it has none */
    tw_str state;
    tw_expectation expected[TW_OPERATION_SCORES];
} tw_labelled_operation;

typedef struct {
    tw_labelled_operation *items;
    size_t count;
} tw_labelled_operations;

/* Whether the first row of `text` is an operation, and so not a run. */
bool tw_labelled_operations_begin(tw_str text);

/* Appends the rows of `text`, in `arena`. Fails with TW_INVALID, naming the line. */
TW_MUST_USE bool tw_labelled_operations_read(tw_arena *arena, const tw_operations_options *options,
                                             tw_str text, tw_labelled_operations *rows,
                                             tw_error *err);
