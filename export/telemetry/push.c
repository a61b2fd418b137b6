#include "export/telemetry/push.h"

#include <stdlib.h>

#include "core/base/log.h"
#include "core/base/thread.h"
#include "export/reply.h"
#include "export/telemetry/otlp_metrics.h"
#include "export/telemetry/peer.h"

struct tw_push {
    const tw_telemetry_options *options;
    void (*refresh)(void *);
    void *context;
    tw_wall started;
    tw_http *http;
    pthread_t thread;
    _Atomic bool stopping;
    bool in_flight, superseded;
    tw_buf body;
    tw_log_limit failure_lines;
};

static bool is_accepted(const tw_http_reply *reply, tw_error *err)
{
    if (!tw_peer_reply_ok(reply, "metrics", err)) return false;
    tw_arena arena = {0};
    tw_partial_success partial = tw_otlp_reply_partial(&arena, reply->body);
    tw_error_set(err, TW_REJECTED, "the metrics endpoint refused %lld data points: %.*s",
                 (long long)partial.rejected_spans, TW_FMT(partial.message));
    tw_arena_fini(&arena);
    return !partial.rejected_spans;
}

static void on_reply(void *context, const tw_http_reply *reply)
{
    tw_push *self = context;
    tw_error err;
    if (!self->superseded && !is_accepted(reply, &err))
        tw_log_report_seldom(&self->failure_lines, "telemetry", "push metrics", &err);
    tw_buf_fini(&self->body);
    self->in_flight = false;
}

static void send_metrics(tw_push *self)
{
    self->refresh(self->context);
    tw_metrics_encode(&self->body, self->options->resource_attributes, self->started,
                      tw_wall_now());
    tw_http_request request = tw_peer_request(&self->options->metrics, tw_buf_str(&self->body));
    self->in_flight = true;
    tw_http_start(self->http, &request, on_reply, self);
}

static void *run(void *argument)
{
    tw_push *self = argument;
    int64_t due_ms = tw_mono_now().ms + self->options->interval_ms;
    while (!self->stopping) {
        int64_t now_ms = tw_mono_now().ms;
        if (!self->in_flight && now_ms >= due_ms) {
            due_ms = now_ms + self->options->interval_ms;
            send_metrics(self);
        }
        tw_http_wait(self->http, self->in_flight ? TW_NEVER : tw_wait_until(due_ms, now_ms));
    }
    self->superseded = true;
    tw_http_cancel(self->http);
    self->superseded = false;
    send_metrics(self);
    while (self->in_flight) tw_http_wait(self->http, TW_NEVER);
    return NULL;
}

tw_push *tw_push_start(const tw_telemetry_options *options, void (*refresh)(void *), void *context)
{
    if (!options->metrics.endpoint[0]) return NULL;
    tw_push *self = tw_alloc(1, sizeof *self);
    *self = (tw_push){options, refresh, context, tw_wall_now(), .http = tw_http_open()};
    self->thread = tw_thread_start("push-metrics", run, self);
    return self;
}

void tw_push_stop(tw_push *push)
{
    if (!push) return;
    push->stopping = true;
    tw_http_wake(push->http);
    pthread_join(push->thread, NULL);
    tw_http_close(push->http);
    free(push);
}
