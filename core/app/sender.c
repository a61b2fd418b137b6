#include "core/app/sender.h"

#include <stdio.h>

#include "core/base/utf8.h"
#include "export/reply.h"

/* A `:score` call may include every retry of a slow judge. */
enum { TIMEOUT_MS = 5 * 60 * 1000, PATIENCE_MS = 60 * 1000, SHORTEST_WAIT_MS = 1000 };
enum { SILENT_WAIT_MS = 5000 };
/* Well within what an engine holds for all its senders. */
#define MAX_BYTES_IN_FLIGHT (32 * TW_MIB)

typedef struct {
    tw_arena *arena;
    tw_http *http;
    size_t in_flight, bytes_in_flight;
    tw_mono last_progress;
    tw_error *err;
    bool failed, has_said_why;
} sender;

typedef struct {
    sender *owner;
    tw_post *post;
    size_t tries;
} attempt;

static void start(void *context, bool cancelled);

static void say_why(sender *self, const tw_post *post, const tw_http_reply *reply)
{
    tw_error cause;
    if (self->has_said_why || tw_otlp_reply_ok(reply, post->url, &cause)) return;
    self->has_said_why = true;
    fprintf(stderr, "\ntailwise: waiting, since %s\n",
            tw_utf8_printable(self->arena, tw_str_of(cause.message)).ptr);
}

static void on_reply(void *context, const tw_http_reply *reply)
{
    attempt *current = context;
    sender *self = current->owner;
    if (self->failed) return;
    tw_mono now = tw_mono_now();
    tw_post *post = current->post;
    int64_t stalled_ms = now.ms - self->last_progress.ms;
    if (reply->status == 503 && stalled_ms < PATIENCE_MS && ++current->tries != post->max_tries) {
        if (stalled_ms >= SILENT_WAIT_MS) say_why(self, post, reply);
        int64_t wait_ms = TW_MIN(TW_MAX(reply->retry_after_ms, SHORTEST_WAIT_MS), PATIENCE_MS);
        tw_http_after(self->http, wait_ms, start, current);
        return;
    }
    if (!tw_otlp_reply_ok(reply, post->url, &post->refusal) && tw_error_retryable(&post->refusal)) {
        tw_error_set(self->err, post->refusal.kind, "%s%s", post->refusal.message,
                     reply->status ? "" : "; is tailwise running?");
        self->failed = true;
        return;
    }
    post->answered = true;
    post->answer = tw_str_copy(self->arena, reply->body);
    self->last_progress = now;
    self->in_flight--;
    self->bytes_in_flight -= post->body.len;
}

static void start(void *context, bool cancelled)
{
    attempt *current = context;
    tw_http_request request = {.url = current->post->url,
                               .headers = current->post->headers,
                               .content_type = current->post->content_type,
                               .body = current->post->body,
                               .timeout_ms = TIMEOUT_MS,
                               .max_reply_bytes = TW_MIB};
    if (!cancelled) tw_http_start(current->owner->http, &request, on_reply, current);
}

bool tw_sender_run(tw_arena *arena, tw_post *posts, size_t count, size_t max_in_flight,
                   tw_post_fn *each, void *context, tw_error *err)
{
    sender self = {arena, tw_http_open(), .last_progress = tw_mono_now(), .err = err};
    attempt *attempts = TW_NEW(arena, attempt, count);
    for (size_t started = 0, reported = 0; reported < count;) {
        if (posts[reported].answered) {
            each(context, &posts[reported++]);
        } else if (self.failed) {
            break;
        } else if (started < count && self.in_flight < max_in_flight
                   && self.bytes_in_flight < MAX_BYTES_IN_FLIGHT) {
            attempts[started] = (attempt){&self, .post = &posts[started]};
            self.bytes_in_flight += posts[started].body.len;
            self.in_flight++;
            start(&attempts[started++], false);
        } else {
            tw_http_wait(self.http, TW_NEVER);
        }
    }
    tw_http_close(self.http);
    return !self.failed;
}
