/* Posts a list of requests to a running engine, several at a time, waiting out its 503s. */
#pragma once

#include "core/base/http_client.h"

typedef struct {
    const char *url, *content_type;
    tw_str body;
    tw_pairs headers;
    const char *name; /* for messages */
    tw_str label;
    size_t max_tries; /* 0 for as many as a minute has room for */

    bool answered;
    tw_str answer;
    tw_error refusal; /* TW_OK unless the engine refused this very request */
} tw_post;

typedef void tw_post_fn(void *context, const tw_post *post);

/* Hands each answered post to `each`, in order. Fails, leaving the rest
 * unsent, when the engine cannot be reached or takes nothing for a minute. */
TW_MUST_USE bool tw_sender_run(tw_arena *arena, tw_post *posts, size_t count, size_t max_in_flight,
                               tw_post_fn *each, void *context, tw_error *err);
