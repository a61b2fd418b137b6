/* Which settings a reload takes up, and which wait for a restart. */
#pragma once

#include "cfg/config.h"

/* The scorer options that `running` started with, but for those that reload, which are `fresh`'s.
 */
tw_scorer_options tw_config_reloaded_scorer(tw_arena *arena, const tw_config *running,
                                            const tw_config *fresh);
/* The other keys that the two files write differently, such as "queue.max_bytes". */
tw_names tw_config_awaiting_restart(tw_arena *arena, const tw_config *running,
                                    const tw_config *fresh);
