/* One set of questions about one state, put to a remote judge.
 *
 * A query waits its turn, splits its questions into as many requests as the judge's kind needs,
 * shrinks a state that is too long, and retries if it may. It keeps the judge's spend and fault up
 * to date. It runs on the thread that drives its HTTP client. */
#pragma once

#include "score/judge/page.h"
#include "score/judge/protocol.h"

typedef struct tw_query tw_query;

struct tw_query {
    /* The caller's. */
    tw_judge *judge;
    tw_http *http;
    tw_arena *arena; /* holds the outcome */
    tw_questions questions;
    tw_state (*render)(const tw_query *query, tw_arena *arena, size_t limit);
    int64_t timeout_ms, max_retries;
    int64_t patience_ms; /* the longest pause that it sits out */
    void (*done)(tw_query *query);
    void *context;

    /* The outcome. `error` is TW_OK, TW_REJECTED or retryable. */
    tw_error error;
    double started_seconds;
    bool cancelled; /* its HTTP client closed */
    int64_t retry_after_ms;
    tw_reply reply; /* over all its requests; `truncated` counts our own cuts too */

    /* Its own. */
    tw_arena scratch;
    tw_state state;
    tw_request request;
    size_t answered;
    int64_t failures, estimated_tokens;
    bool retrying;
};

/* `done` runs exactly once, and never before this returns. */
void tw_query_start(tw_query *query);
