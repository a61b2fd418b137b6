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
