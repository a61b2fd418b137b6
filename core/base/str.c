#include "core/base/str.h"

#include <ctype.h>
#include <modp_b16.h>
#include <modp_b64.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

bool tw_str_eq_nocase(tw_str a, tw_str b)
{
    return a.len == b.len && (a.len == 0 || strncasecmp(a.ptr, b.ptr, a.len) == 0);
}

int tw_str_compare(tw_str a, tw_str b)
{
    size_t shared = TW_MIN(a.len, b.len);
    int order = shared ? memcmp(a.ptr, b.ptr, shared) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

const char *tw_str_find(tw_str text, tw_str needle)
{
    if (needle.len == 0 || text.len < needle.len) return NULL;
    return memmem(text.ptr, text.len, needle.ptr, needle.len);
}

tw_str tw_str_trim(tw_str text)
{
    while (text.len && isspace((unsigned char)text.ptr[0])) text = tw_str_skip(text, 1);
    while (text.len && isspace((unsigned char)text.ptr[text.len - 1])) text.len--;
    return text;
}

tw_str tw_str_split(tw_str *rest, tw_str separator)
{
    const char *at = tw_str_find(*rest, separator);
    tw_str first = tw_str_head(*rest, at ? (size_t)(at - rest->ptr) : rest->len);
    *rest = tw_str_skip(*rest, first.len + separator.len);
    return first;
}

bool tw_str_to_u64(tw_str text, uint64_t *out)
{
    /* Timestamps have 19 digits, which cannot overflow, and two at a time halves the wait. */
    enum { SAFE_DIGITS = 19 };
    uint64_t value = 0;
    size_t i = 0;
    for (; i + 2 <= TW_MIN(text.len, SAFE_DIGITS); i += 2) {
        unsigned tens = (unsigned)text.ptr[i] - '0', ones = (unsigned)text.ptr[i + 1] - '0';
        if (tens > 9 || ones > 9) return false;
        value = value * 100 + (tens * 10 + ones);
    }
    for (; i < text.len; i++) {
        unsigned digit = (unsigned)text.ptr[i] - '0';
        if (digit > 9 || __builtin_mul_overflow(value, 10, &value)
            || __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *out = value;
    return text.len > 0;
}

bool tw_str_to_i64(tw_str text, int64_t *out)
{
    bool negative = tw_str_starts(text, TW_STR("-"));
    uint64_t size;
    if (!tw_str_to_u64(tw_str_skip(text, negative), &size)) return false;
    return negative ? !__builtin_sub_overflow(0, size, out) : !__builtin_add_overflow(0, size, out);
}

bool tw_str_to_real(tw_str text, double *out)
{
    char digits[512], *end;
    if (text.len == 0 || text.len >= sizeof digits || isspace((unsigned char)text.ptr[0]))
        return false;
    memcpy(digits, text.ptr, text.len);
    digits[text.len] = '\0';
    *out = strtod(digits, &end);
    return end == digits + text.len;
}

uint64_t tw_str_hash(tw_str text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text.ptr, text.len, seed);
}

tw_str tw_str_copy(tw_arena *arena, tw_str text)
{
    char *copy = tw_arena_bytes(arena, text.len + 1);
    if (text.len) memcpy(copy, text.ptr, text.len);
    copy[text.len] = '\0';
    return (tw_str){copy, text.len};
}

tw_str tw_str_format(tw_arena *arena, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int len = vasprintf(&text, format, args);
    va_end(args);
    TW_ASSERT(len >= 0);
    tw_str copy = tw_str_copy(arena, (tw_str){text, (size_t)len});
    free(text);
    return copy;
}

tw_str tw_str_hex(tw_arena *arena, const void *bytes, size_t len)
{
    char *hex = tw_arena_bytes(arena, 2 * len + 1);
    for (size_t i = 0; i < len; i++) {
        hex[2 * i] = "0123456789abcdef"[((const uint8_t *)bytes)[i] >> 4];
        hex[2 * i + 1] = "0123456789abcdef"[((const uint8_t *)bytes)[i] & 15];
    }
    hex[2 * len] = '\0';
    return (tw_str){hex, 2 * len};
}

bool tw_str_unhex(tw_str hex, void *bytes, size_t len)
{
    return hex.len == 2 * len && (size_t)modp_b16_decode(bytes, hex.ptr, hex.len) == len;
}

tw_str tw_str_base64(tw_arena *arena, tw_str bytes)
{
    char *text = tw_arena_bytes(arena, modp_b64_encode_len(bytes.len));
    return (tw_str){text, (size_t)modp_b64_encode(text, bytes.ptr, bytes.len)};
}

bool tw_str_unbase64(tw_arena *arena, tw_str text, tw_str *bytes)
{
    size_t padded = (text.len + 3) / 4 * 4;
    char *standard = memset(tw_arena_bytes(arena, padded), '=', padded);
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        standard[i] = (char)(c == '-' ? '+' : c == '_' ? '/' : c);
    }
    char *decoded = tw_arena_bytes(arena, modp_b64_decode_len(padded) + 4);
    size_t len = (size_t)modp_b64_decode(decoded, standard, padded);
    *bytes = (tw_str){decoded, len};
    return len <= padded;
}
