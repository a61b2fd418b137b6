/* Regular expressions on PCRE2, with bounded matching. Compiled once, then used from any thread.
 * Patterns are UTF-8 and unanchored; `$` matches only at the very end, as in RE2. */
#pragma once

#include "core/base/error.h"
#include "core/base/str.h"

typedef struct tw_regex tw_regex;

typedef enum { TW_REGEX_NO, TW_REGEX_YES, TW_REGEX_GAVE_UP } tw_regex_result;

/* NULL with TW_INVALID, naming the fault and its offset. The result lives as long as `arena`. */
const tw_regex *tw_regex_compile(tw_arena *arena, tw_str pattern, tw_error *err);

/* The first match at or after byte `from`; `match` may be NULL. Bad UTF-8 in `text` matches
 * nothing. Gives up when a pattern backtracks out of proportion to the text. */
tw_regex_result tw_regex_find(const tw_regex *regex, tw_str text, size_t from, tw_str *match);

/* Told each match that is not empty. Returns whether to go on. */
typedef bool tw_regex_match_fn(void *context, tw_str match);
/* Every match in turn. False when it gave up, which it also does once the CPU time that it has used
 * is out of proportion to the text. */
bool tw_regex_each(const tw_regex *regex, tw_str text, tw_regex_match_fn *each, void *context);
