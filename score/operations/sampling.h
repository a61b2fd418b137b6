/* The tail policies that `jevtraces.mode` stands for. */
#pragma once

#include "score/operations/options.h"

/* Adaptive sampling keeps a trace when a span has a score of this or more. */
#define TW_ADAPTIVE_THRESHOLD 0.2

/* The `tail_sampling` block to compile, given the user's, which may be NULL and may be changed.
 *
 * `annotate` keeps every trace unless the user has a block. `adaptive` adds its policies to the
 * user's, apart from those whose names are taken. Without `options`, the block is the user's. */
const cJSON *tw_operations_sampling(const tw_operations_options *options, cJSON *tail_sampling,
                                    tw_problems *problems);
