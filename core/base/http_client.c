#include "core/base/http_client.h"

#include <curl/curl.h>
#include <limits.h>
#include <stdlib.h>
#include <utlist.h>

enum { LONGEST_RETRY_AFTER_MS = 3600 * 1000 };

typedef struct call {
    struct call *prev, *next;
    CURL *easy;
    struct curl_slist *headers;
    tw_buf body;
    size_t max_reply_bytes;
    bool body_cut;
    char problem[CURL_ERROR_SIZE];
    tw_http_done *done;
    void *context;
} call;

typedef struct timer {
    struct timer *next;
    tw_mono due;
    tw_http_timer *fire;
    void *context;
} timer;

struct tw_http {
    CURLM *multi;
    call *calls;
    timer *timers; /* soonest first */
};

tw_http *tw_http_open(void)
{
    tw_http *http = tw_alloc(1, sizeof *http);
    http->multi = curl_multi_init();
    TW_ASSERT(http->multi);
    return http;
}

static size_t collect_body(char *bytes, size_t size, size_t count, void *context)
{
    call *self = context;
    size_t len = TW_MIN(size * count, self->max_reply_bytes - self->body.len);
    tw_buf_put(&self->body, bytes, len);
    self->body_cut = len < size * count;
    return len;
}

static CURLU *parse_url(const char *url)
{
    CURLU *parsed = curl_url();
    TW_ASSERT(parsed);
    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK) return parsed;
    curl_url_cleanup(parsed);
    return NULL;
}

/* Consumes `url`. Empty when it has no such part. */
static tw_str take_url_part(tw_arena *arena, CURLU *url, CURLUPart part)
{
    char *text = NULL;
    if (url) curl_url_get(url, part, &text, 0);
    tw_str copy = tw_str_copy(arena, tw_str_of(text));
    curl_free(text);
    curl_url_cleanup(url);
    return copy;
}

static bool is_loopback(tw_arena *arena, const char *url)
{
    tw_str host = take_url_part(arena, parse_url(url), CURLUPART_HOST);
    return tw_str_is(host, "localhost") || tw_str_is(host, "127.0.0.1") || tw_str_is(host, "[::1]");
}

static void add_header(call *self, tw_arena *arena, const char *name, const char *value)
{
    self->headers =
        curl_slist_append(self->headers, tw_str_format(arena, "%s: %s", name, value).ptr);
    TW_ASSERT(self->headers);
}

void tw_http_start(tw_http *http, const tw_http_request *request, tw_http_done *done, void *context)
{
    tw_arena arena = {0};
    call *self = tw_alloc(1, sizeof *self);
    CURL *easy = curl_easy_init();
    TW_ASSERT(easy);
    *self = (call){.easy = easy,
                   .max_reply_bytes = request->max_reply_bytes,
                   .done = done,
                   .context = context};
    for (size_t i = 0; i < request->headers.count; i++)
        add_header(self, &arena, request->headers.items[i].key, request->headers.items[i].value);
    if (request->content_type) {
        add_header(self, &arena, "Content-Type", request->content_type);
        add_header(self, &arena, "Expect", ""); /* saves a round trip on large bodies */
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body.len ? request->body.ptr : "");
    }
    if (request->ca_file && request->ca_file[0])
        curl_easy_setopt(easy, CURLOPT_CAINFO, request->ca_file);
    /* A proxy named in the environment cannot reach this machine's loopback. */
    if (is_loopback(&arena, request->url)) curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, self->headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "tailwise/" TW_VERSION);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, collect_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, self->problem);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, self);
    TW_ASSERT(curl_multi_add_handle(http->multi, easy) == CURLM_OK);
    DL_APPEND(http->calls, self);
    tw_arena_fini(&arena);
}

static int64_t retry_after_ms(CURL *easy)
{
    struct curl_header *header;
    double ms;
    if (curl_easy_header(easy, "retry-after-ms", 0, CURLH_HEADER, -1, &header) != CURLHE_OK
        || !tw_str_to_real(tw_str_of(header->value), &ms)) {
        curl_off_t seconds = 0;
        curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
        ms = (double)seconds * 1000;
    }
    return ms > 0 ? (int64_t)TW_MIN(ms, LONGEST_RETRY_AFTER_MS) : 0;
}

static void finish_call(tw_http *http, call *self, CURLcode result)
{
    tw_http_reply reply = {.body = tw_buf_str(&self->body), .body_cut = self->body_cut};
    curl_off_t elapsed_us = 0;
    curl_easy_getinfo(self->easy, CURLINFO_TOTAL_TIME_T, &elapsed_us);
    reply.elapsed_ms = (double)elapsed_us / 1000;
    if (result == CURLE_OK || self->body_cut) {
        curl_easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &reply.status);
        reply.retry_after_ms = retry_after_ms(self->easy);
    } else {
        tw_error_set(&reply.error, result == CURLE_OPERATION_TIMEDOUT ? TW_TIMEOUT : TW_UNAVAILABLE,
                     "%s", self->problem[0] ? self->problem : curl_easy_strerror(result));
    }
    TW_ASSERT(http->calls);
    DL_DELETE(http->calls, self);
    curl_multi_remove_handle(http->multi, self->easy);
    curl_easy_cleanup(self->easy);
    self->done(self->context, &reply);
    curl_slist_free_all(self->headers);
    tw_buf_fini(&self->body);
    free(self);
}

void tw_http_after(tw_http *http, int64_t delay_ms, tw_http_timer *fire, void *context)
{
    tw_mono due = {tw_mono_now().ms + delay_ms};
    timer **place = &http->timers, *added = tw_alloc(1, sizeof *added);
    while (*place && (*place)->due.ms <= due.ms) place = &(*place)->next;
    *added = (timer){.next = *place, .due = due, .fire = fire, .context = context};
    *place = added;
}

static void fire_first_timer(tw_http *http, bool cancelled)
{
    timer first = *http->timers;
    free(http->timers);
    http->timers = first.next;
    first.fire(first.context, cancelled);
}

void tw_http_wait(tw_http *http, int64_t timeout_ms)
{
    int count;
    if (http->timers) timeout_ms = TW_MIN(timeout_ms, http->timers->due.ms - tw_mono_now().ms);
    curl_multi_poll(http->multi, NULL, 0, (int)TW_MIN(TW_MAX(timeout_ms, 0), INT_MAX), NULL);
    curl_multi_perform(http->multi, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(http->multi, &count));) {
        call *finished;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &finished);
        finish_call(http, finished, message->data.result);
    }
    for (tw_mono now = tw_mono_now(); http->timers && http->timers->due.ms <= now.ms;)
        fire_first_timer(http, false);
}

void tw_http_wake(tw_http *http)
{
    curl_multi_wakeup(http->multi);
}

void tw_http_cancel(tw_http *http)
{
    while (http->calls || http->timers) {
        if (http->timers) {
            fire_first_timer(http, true);
            continue;
        }
        snprintf(http->calls->problem, CURL_ERROR_SIZE, "cancelled by shutdown");
        finish_call(http, http->calls, CURLE_ABORTED_BY_CALLBACK);
    }
}

void tw_http_close(tw_http *http)
{
    if (!http) return;
    tw_http_cancel(http);
    curl_multi_cleanup(http->multi);
    free(http);
}

typedef struct {
    tw_arena *arena;
    tw_http_reply reply;
} awaited_call;

static void store_reply(void *context, const tw_http_reply *reply)
{
    awaited_call *awaited = context;
    awaited->reply = *reply;
    awaited->reply.body = tw_str_copy(awaited->arena, reply->body);
}

tw_http_reply tw_http_call(tw_http *http, tw_arena *arena, const tw_http_request *request)
{
    awaited_call awaited = {.arena = arena};
    tw_http_start(http, request, store_reply, &awaited);
    while (http->calls) tw_http_wait(http, TW_NEVER);
    return awaited.reply;
}

bool tw_url_valid(const char *url)
{
    tw_arena arena = {0};
    tw_str scheme = take_url_part(&arena, parse_url(url), CURLUPART_SCHEME);
    bool valid = tw_str_is(scheme, "http") || tw_str_is(scheme, "https");
    tw_arena_fini(&arena);
    return valid;
}

tw_str tw_url_for_log(tw_arena *arena, const char *url)
{
    static const CURLUPart secret_parts[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY};
    CURLU *parsed = parse_url(url);
    for (size_t i = 0; parsed && i < TW_COUNT(secret_parts); i++)
        curl_url_set(parsed, secret_parts[i], NULL, 0);
    return take_url_part(arena, parsed, CURLUPART_URL);
}

tw_str tw_url_with_path(tw_arena *arena, const char *url, const char *path)
{
    CURLU *parsed = parse_url(url);
    if (parsed) {
        curl_url_set(parsed, CURLUPART_PATH, path, 0);
        curl_url_set(parsed, CURLUPART_QUERY, NULL, 0);
    }
    return take_url_part(arena, parsed, CURLUPART_URL);
}
