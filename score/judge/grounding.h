/* Which parts of a tool's result the agent went on to use. Pure.
 *
 * A value is distinctive when it is unlikely to recur by chance: at most 200 bytes, and either 8 or
 * more, or 4 or more with a digit. */
#pragma once

#include "score/judge/needles.h"

/* Adds the distinctive strings and numbers at any depth of `args`, which is JSON; not its keys. */
void tw_values_add_args(tw_needles *values, tw_arena *arena, tw_str args, uint32_t rank);
/* Adds the distinctive ids in prose: runs of letters, digits and "-" that hold a digit. */
void tw_values_add_ids(tw_needles *values, tw_arena *arena, tw_str text, uint32_t rank);

/* The values ranked above `above`. */
typedef struct {
    const tw_needles *values;
    uint32_t above;
} tw_used;

bool tw_used_in(tw_used used, tw_str text);

/* `text` if it fits `limit`; else its lines or JSON objects that hold used values, if those fit;
 * else its start. The last two end in " [trimmed]". */
tw_str tw_shrink(tw_arena *arena, tw_str text, tw_used used, size_t limit);
