/* The link that signs a browser in to the review page. */
#pragma once

#include "core/base/str.h"

/* The URL at which this machine reaches a listener that is bound to `addr`. */
const char *tw_local_url(tw_arena *arena, const char *addr);
/* The token is in the fragment, which a browser never sends. */
const char *tw_console_link(tw_arena *arena, const char *api_addr, const char *token);
