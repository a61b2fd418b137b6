/* Many HTTP calls and timers on one thread, over libcurl's multi interface.
 *
 * The owning thread starts calls and runs tw_http_wait in a loop; callbacks run inside that wait
 * and may start more. Redirects are never followed, so credentials go only where configured. */
#pragma once

#include "core/base/buf.h"
#include "core/base/clock.h"
#include "core/base/error.h"

typedef struct tw_http tw_http;

typedef struct {
    const char *url;
    tw_pairs headers;         /* copied */
    const char *content_type; /* NULL makes a GET */
    tw_str body;              /* must last until the callback */
    const char *ca_file;      /* NULL or "" for the system's */
    int64_t timeout_ms;       /* for the whole call */
    size_t max_reply_bytes;   /* the rest is not read */
} tw_http_request;

typedef struct {
    long status;    /* 0 when there was no whole answer; `error` then says why */
    tw_error error; /* TW_UNAVAILABLE or TW_TIMEOUT */
    tw_str body;    /* lasts for the callback */
    bool body_cut;
    int64_t retry_after_ms; /* from retry-after-ms or Retry-After; 0 if absent */
    double elapsed_ms;
} tw_http_reply;

typedef void tw_http_done(void *context, const tw_http_reply *reply);
/* `cancelled` is true when the client closes first. */
typedef void tw_http_timer(void *context, bool cancelled);

tw_http *tw_http_open(void);
/* Ends what is pending: calls fail with TW_UNAVAILABLE and timers are cancelled. */
void tw_http_cancel(tw_http *http);
/* Cancels first. */
void tw_http_close(tw_http *http);

/* `done` runs exactly once, and never before this returns. */
void tw_http_start(tw_http *http, const tw_http_request *request, tw_http_done *done,
                   void *context);
void tw_http_after(tw_http *http, int64_t delay_ms, tw_http_timer *fire, void *context);
/* Returns after running some callbacks, on tw_http_wake, or after `timeout_ms` (or TW_NEVER). */
void tw_http_wait(tw_http *http, int64_t timeout_ms);
/* Ends the current or next wait. Safe from any thread. */
void tw_http_wake(tw_http *http);

/* One call, waited for, on a client with nothing else pending. The body is copied to `arena`. */
tw_http_reply tw_http_call(tw_http *http, tw_arena *arena, const tw_http_request *request);

/* True for an http or https URL with a host. */
bool tw_url_valid(const char *url);
/* `url` without credentials or query, fit for a log. */
tw_str tw_url_for_log(tw_arena *arena, const char *url);
/* `url` with another path, and no query. */
tw_str tw_url_with_path(tw_arena *arena, const char *url, const char *path);
