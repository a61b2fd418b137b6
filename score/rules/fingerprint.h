/* Comparing JSON by value: the order of keys, escapes and the spelling of numbers do not count. */
#pragma once

#include "core/base/json.h"

/* Equal for equal values. It is keyed for this process, so that nobody can construct two different
 * values that share one. Adds the values and bytes it read to `*cost`. */
uint64_t tw_json_fingerprint(tw_arena *arena, const cJSON *value, size_t *cost);
