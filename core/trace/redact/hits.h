/* The parts of a text that have to go, and how they are followed through JSON escapes. */
#pragma once

#include "core/trace/redact/rules.h"

/* JSON inside a JSON string is one level. */
enum { TW_HITS_MAX_LEVELS = 8 };

typedef struct {
    size_t start, end;
    const tw_redact_rule *rule; /* NULL for the rest of a match that an earlier hit stands for */
    tw_str value;               /* what matched, without escapes */
    /* For a bare JSON value, whose stand-in needs quotes: 1 and the strings that it is inside. */
    unsigned quote_level;
} tw_hit;

typedef struct {
    tw_hit *items;
    size_t count;
} tw_hits;

/* Sorts them and joins those that overlap. The longest gives its rule. */
void tw_hits_merge(tw_hits *hits);

/* `text` with its JSON escapes decoded. Any other backslash stays. */
tw_str tw_hits_decode(tw_arena *arena, tw_str text);
/* Turns merged hits in the decoded text into hits in `text`. */
void tw_hits_encode(tw_hits hits, tw_str text);

/* If `text` is JSON, reshapes merged hits so that it still is once they are replaced: each then
 * covers whole characters of one string, or one whole number. */
tw_hits tw_hits_fit_json(tw_arena *arena, tw_hits hits, tw_str text);
