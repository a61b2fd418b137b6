/* UTF-8 text: checking, repairing and cutting it without splitting a character. */
#pragma once

#include "core/base/str.h"

bool tw_utf8_valid(tw_str text);
/* `text` itself when valid, else a copy with U+FFFD for each bad sequence. */
tw_str tw_utf8_repair(tw_arena *arena, tw_str text);
size_t tw_utf8_length(tw_str text); /* in code points */

/* The longest start, or end, of at most `max_bytes`. */
tw_str tw_utf8_clip(tw_str text, size_t max_bytes);
tw_str tw_utf8_clip_end(tw_str text, size_t max_bytes);
/* The first `count` code points. */
tw_str tw_utf8_first(tw_str text, size_t count);

/* A copy that is safe on one terminal line: control and direction characters become \uXXXX. */
tw_str tw_utf8_printable(tw_arena *arena, tw_str text);
/* `text` without a leading byte order mark. */
tw_str tw_utf8_skip_bom(tw_str text);
