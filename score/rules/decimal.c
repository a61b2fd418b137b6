#include "score/rules/decimal.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Far beyond the length of any text, and far from overflow. */
static const int64_t largest_exponent = (int64_t)1 << 48;

static const char *number_text(tw_arena *arena, const cJSON *number)
{
    if (cJSON_IsRaw(number)) return number->valuestring;
    /* Any other number was written with few enough digits to come back from its double. */
    double value = fmax(-DBL_MAX, fmin(number->valuedouble, DBL_MAX));
    return tw_str_format(arena, "%.*g", DBL_DIG, value).ptr;
}

tw_decimal tw_decimal_of(tw_arena *arena, const cJSON *number)
{
    const char *text = number_text(arena, number);
    size_t mantissa_len = strcspn(text, "eE"), count = 0;
    char *digits = tw_arena_bytes(arena, mantissa_len);
    int64_t exponent = text[mantissa_len] ? strtoll(text + mantissa_len + 1, NULL, 10) : 0;
    exponent = TW_MAX(-largest_exponent, TW_MIN(exponent, largest_exponent));
    bool in_fraction = false;
    for (size_t i = 0; i < mantissa_len; i++) {
        exponent -= in_fraction;
        in_fraction |= text[i] == '.';
        if (isdigit((uint8_t)text[i]) && (count || text[i] != '0')) digits[count++] = text[i];
    }
    for (; count && digits[count - 1] == '0'; count--) exponent++;
    if (count == 0) return (tw_decimal){0};
    return (tw_decimal){text[0] == '-', {digits, count}, exponent};
}

static int sign_of(tw_decimal value)
{
    return value.negative ? -1 : value.digits.len > 0;
}

int tw_decimal_compare(tw_decimal a, tw_decimal b)
{
    int sign = sign_of(a);
    if (sign != sign_of(b)) return sign - sign_of(b);
    int64_t extra_places = a.exponent + (int64_t)a.digits.len - b.exponent - (int64_t)b.digits.len;
    if (extra_places) return extra_places > 0 ? sign : -sign;
    return sign * tw_str_compare(a.digits, b.digits);
}

bool tw_decimal_is_multiple(tw_decimal value, tw_decimal divisor)
{
    /* Trailing zeros only supply twos and fives, and a 64-bit divisor needs no more than this. */
    const int64_t useful_zeros = 64;
    uint64_t modulus, remainder = 0;
    TW_ASSERT(tw_str_to_u64(divisor.digits, &modulus) && modulus);
    if (value.digits.len == 0) return true;
    if (value.exponent < divisor.exponent) return false;
    for (size_t i = 0; i < value.digits.len; i++)
        remainder = (remainder * 10 + (uint64_t)(value.digits.ptr[i] - '0')) % modulus;
    for (int64_t i = TW_MIN(value.exponent - divisor.exponent, useful_zeros); i > 0; i--)
        remainder = remainder * 10 % modulus;
    return remainder == 0;
}
