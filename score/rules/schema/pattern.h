/* Schemas write their patterns in JavaScript's dialect. */
#pragma once

#include "core/base/str.h"

/* The same pattern as PCRE2 writes it. What both dialects share is left as it is. */
tw_str tw_pattern_from_ecma(tw_arena *arena, tw_str pattern);
