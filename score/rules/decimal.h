/* JSON numbers as exact decimals: 1.0 equals 1, 0.3 is a multiple of 0.1, and two 64-bit ids that
 * round to the same double still differ. */
#pragma once

#include "core/base/json.h"

/* digits × 10^exponent, with no zero at either end of `digits`. Zero has no digits. */
typedef struct {
    bool negative;
    tw_str digits;
    int64_t exponent;
} tw_decimal;

enum { TW_DECIMAL_MAX_DIVISOR_DIGITS = 18 };

/* `number` passes tw_json_is_number. */
tw_decimal tw_decimal_of(tw_arena *arena, const cJSON *number);
/* Negative, zero or positive, like strcmp. */
int tw_decimal_compare(tw_decimal a, tw_decimal b);
/* `divisor` is not zero and has at most TW_DECIMAL_MAX_DIVISOR_DIGITS. */
bool tw_decimal_is_multiple(tw_decimal value, tw_decimal divisor);

static inline bool tw_decimal_is_whole(tw_decimal value)
{
    return value.exponent >= 0;
}
