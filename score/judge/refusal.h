/* Whose fault it is when a judge does not answer with success. Pure. */
#pragma once

#include "score/judge/judge.h"

typedef struct {
    /* TW_TOO_LARGE: a shorter state may do. TW_REJECTED: this state never will. TW_MISCONFIGURED:
     * no state would. TW_UNAVAILABLE or TW_TIMEOUT: a later try may. */
    tw_error error;
    double share_that_fits; /* for TW_TOO_LARGE, where the server says; else 0 */
} tw_refusal;

/* The message names the setting to check and quotes the server, never the key. */
tw_refusal tw_refusal_read(const tw_judge *judge, const tw_http_reply *reply);
