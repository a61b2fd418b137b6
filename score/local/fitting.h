/* Fits the built-in weights. The same sets always give the same weights. */
#pragma once

#include "score/local/replay.h"

/* Every set counts the same, and must have runs of both labels. */
tw_weights tw_weights_fit(const tw_labelled_set *sets, size_t count);
