/* Text as the local judge reads it: words, numbers and a few English phrases. Pure. */
#pragma once

#include "core/base/str.h"

/* A run of letters, a run of digits, or one character of a script that has no spaces. */
typedef struct {
    tw_str text;
    uint64_t hash; /* ignores ASCII case, leading zeros and thousands separators */
    bool is_number;
} tw_word;

/* Moves `rest` past its first word; false when it has none. */
bool tw_word_next(tw_str *rest, tw_word *word);

typedef enum {
    TW_PHRASE_GIVES_UP = 1 << 0,
    TW_PHRASE_ASKS = 1 << 1,
    TW_PHRASE_PROMISES = 1 << 2,
    TW_PHRASE_DOUBTS = 1 << 3,
    TW_PHRASE_COMPLAINS = 1 << 4,
    TW_PHRASE_FINDS_NOTHING = 1 << 5,
    TW_PHRASE_ERROR = 1 << 6,
    TW_PHRASE_NOT_A_NAME = 1 << 7, /* written with a capital all the same */
} tw_phrase;

enum { TW_PHRASE_WORDS = 4 };

/* Follows a text word by word. Zeroed is ready. */
typedef struct {
    const char *phrase; /* where the latest phrase starts */
    size_t count;
    uint64_t hashes[TW_PHRASE_WORDS];
    const char *starts[TW_PHRASE_WORDS];
} tw_phrase_reader;

/* The tw_phrase kinds of the phrases that end at `word`. */
unsigned tw_phrase_read(tw_phrase_reader *reader, const tw_word *word);
/* The kinds of all the phrases in `text`. */
unsigned tw_phrases_in(tw_str text);

/* A set of hashes, in a form that can be compared. Zeroed is empty. */
typedef struct {
    uint64_t bits[4];
} tw_sketch;

static inline void tw_sketch_add(tw_sketch *sketch, uint64_t hash)
{
    sketch->bits[hash >> 62] |= UINT64_C(1) << (hash >> 56 & 63);
}

static inline bool tw_sketch_may_hold(const tw_sketch *sketch, uint64_t hash)
{
    return sketch->bits[hash >> 62] >> (hash >> 56 & 63) & 1;
}

/* The share of the two sets' members that only one of them has. */
double tw_sketch_distance(const tw_sketch *a, const tw_sketch *b);

/* Joins two hashes, in order. Use the high bits of the result. */
static inline uint64_t tw_hash_join(uint64_t first, uint64_t second)
{
    return ((first >> 29 | first << 35) ^ second) * UINT64_C(0x9E3779B97F4A7C15);
}
