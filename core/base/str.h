/* Borrowed slices of bytes. They may hold NULs and need not end in one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "core/base/arena.h"
#include "core/base/check.h"

typedef struct {
    const char *ptr;
    size_t len;
} tw_str;

#define TW_STR(literal) ((tw_str){"" literal, sizeof(literal) - 1})
/* The same, for static tables. */
#define TW_STR_INIT(literal)            \
    {                                   \
        "" literal, sizeof(literal) - 1 \
    }
/* The arguments of "%.*s". */
#define TW_FMT(text) (int)(text).len, ((text).ptr ? (text).ptr : "")

/* NULL gives an empty slice. */
static inline tw_str tw_str_of(const char *text)
{
    return (tw_str){text, text ? strlen(text) : 0};
}

static inline bool tw_str_eq(tw_str a, tw_str b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool tw_str_is(tw_str text, const char *other)
{
    return tw_str_eq(text, tw_str_of(other));
}

/* The first `len` bytes, and what follows the first `len` bytes; both stop at the end. */
static inline tw_str tw_str_head(tw_str text, size_t len)
{
    return (tw_str){text.ptr, TW_MIN(len, text.len)};
}

static inline tw_str tw_str_skip(tw_str text, size_t len)
{
    if (len == 0 || text.len == 0) return text;
    len = TW_MIN(len, text.len);
    return (tw_str){text.ptr + len, text.len - len};
}

static inline bool tw_str_starts(tw_str text, tw_str prefix)
{
    return tw_str_eq(tw_str_head(text, prefix.len), prefix);
}

static inline bool tw_str_ends(tw_str text, tw_str suffix)
{
    return text.len >= suffix.len && tw_str_eq(tw_str_skip(text, text.len - suffix.len), suffix);
}

bool tw_str_eq_nocase(tw_str a, tw_str b); /* ASCII case */
int tw_str_compare(tw_str a, tw_str b);
/* The first occurrence, or NULL. An empty needle is never found. */
const char *tw_str_find(tw_str text, tw_str needle);
tw_str tw_str_trim(tw_str text); /* ASCII white space */
/* Returns what precedes the first separator, or everything, and moves `rest` past it. */
tw_str tw_str_split(tw_str *rest, tw_str separator);
/* Whole-slice decimal numbers; false for anything else, overflow included. */
bool tw_str_to_i64(tw_str text, int64_t *out);
bool tw_str_to_u64(tw_str text, uint64_t *out);
bool tw_str_to_real(tw_str text, double *out);
uint64_t tw_str_hash(tw_str text, uint64_t seed);

/* These results end in a NUL, so `.ptr` suits a library that wants one. */
tw_str tw_str_copy(tw_arena *arena, tw_str text);
tw_str tw_str_format(tw_arena *arena, const char *format, ...) TW_PRINTF(2, 3);
tw_str tw_str_hex(tw_arena *arena, const void *bytes, size_t len);
tw_str tw_str_base64(tw_arena *arena, tw_str bytes);

/* Exactly `len` bytes from hex of either case. */
bool tw_str_unhex(tw_str hex, void *bytes, size_t len);
/* Standard or URL-safe base64, padded or not. */
bool tw_str_unbase64(tw_arena *arena, tw_str text, tw_str *bytes);

/* Lists that configuration fills. */
typedef struct {
    const char **items;
    size_t count;
} tw_names;

typedef struct {
    const char *key, *value;
} tw_pair;

typedef struct {
    tw_pair *items;
    size_t count;
} tw_pairs;
