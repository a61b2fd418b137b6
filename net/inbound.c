#include "net/inbound.h"

#include <utlist.h>

#include "core/base/log.h"

#define INLINE_BODY_BYTES (16 * TW_KIB)
#define PROGRESS_BYTES (64 * TW_KIB)

void tw_inbound_init(tw_inbound *request, tw_net *net, tw_task_fn *answer)
{
    *request = (tw_inbound){.net = net, .answer = answer, .started_seconds = tw_clock_seconds()};
}

static void stop_receiving(tw_inbound *request)
{
    if (request->prev) DL_DELETE(request->net->receiving, request);
    request->prev = NULL;
}

static void note_progress(tw_inbound *request)
{
    stop_receiving(request);
    request->progressed = tw_mono_now();
    DL_APPEND(request->net->receiving, request);
}

void tw_inbound_fini(tw_inbound *request)
{
    stop_receiving(request);
    tw_body_release(&request->net->bodies, &request->body);
    request->net->expanded_bytes -= request->expanded.len;
    tw_buf_fini(&request->expanded);
}

static void refuse_as_too_large(tw_inbound *request)
{
    tw_error_set(&request->error, TW_TOO_LARGE, "the request is larger than the limit of %zu MiB",
                 request->most_bytes / TW_MIB);
    tw_inbound_fini(request);
}

/* Refuses the longest stalled request if there is one, and otherwise `request` itself. */
static void make_room(tw_inbound *request)
{
    const tw_net *net = request->net;
    tw_inbound *oldest = net->receiving;
    bool has_stalled = oldest && tw_mono_now().ms - oldest->progressed.ms >= net->limits.stall_ms;
    tw_inbound *loser = has_stalled ? oldest : request;
    tw_error_set(&loser->error, TW_FULL,
                 "busy: the requests in progress fill the limit of %zu MiB; send this one again",
                 net->bodies.max_bytes / TW_MIB);
    tw_inbound_fini(loser);
}

void tw_inbound_declare(tw_inbound *request, uint64_t body_bytes)
{
    if (!request->error.kind && body_bytes > request->most_bytes) refuse_as_too_large(request);
    while (!request->error.kind && !tw_bodies_have_room(&request->net->bodies, body_bytes))
        make_room(request);
    request->most_bytes = body_bytes;
}

void tw_inbound_append(tw_inbound *request, tw_str bytes)
{
    if (request->error.kind) return;
    tw_body *body = &request->body;
    if (!request->prev || body->len % PROGRESS_BYTES + bytes.len >= PROGRESS_BYTES)
        note_progress(request);
    if (bytes.len > request->most_bytes - body->len) refuse_as_too_large(request);
    while (!request->error.kind
           && !tw_body_append(&request->net->bodies, body, bytes, request->most_bytes))
        make_room(request);
}

static void end_body(tw_inbound *request, tw_task_fn *handle)
{
    stop_receiving(request);
    request->content.bytes = (tw_str){request->body.ptr, request->body.len};
    request->task = (tw_task){.run = handle, .context = request};
}

void tw_inbound_dispatch_slow(tw_inbound *request, tw_task_fn *handle)
{
    end_body(request, handle);
    tw_loop_offload_slow(request->net->loop, &request->task);
}

void tw_inbound_dispatch(tw_inbound *request, tw_task_fn *handle)
{
    end_body(request, handle);
    if (request->body.len <= INLINE_BODY_BYTES && request->content.encoding == TW_ENCODING_NONE)
        handle(request);
    else
        tw_loop_offload(request->net->loop, &request->task);
}

void tw_inbound_ingest_otlp(void *request)
{
    tw_inbound *self = request;
    if (tw_inbound_expand(self, TW_OTLP_MAX_BODY_BYTES))
        tw_pipeline_ingest_otlp(self->net->pipeline, &self->content, tw_inbound_complete, self);
}

static void hand_back(void *request)
{
    tw_inbound *self = request;
    tw_inbound_fini(self);
    self->answer(self);
}

void tw_inbound_complete(void *request, const tw_outcome *outcome)
{
    tw_inbound *self = request;
    self->error = outcome->error;
    self->rejected_spans = outcome->rejected_spans;
    self->task = (tw_task){.run = hand_back, .context = self};
    tw_loop_post(self->net->loop, &self->task);
}

void tw_inbound_log_refusal(const tw_inbound *request, const char *component, const char *route)
{
    /* Overload and bad input each get their own line. */
    static tw_log_limit limits[2];
    const tw_error *err = &request->error;
    uint64_t count = tw_log_limit_pass(&limits[tw_error_retryable(err)], tw_mono_now());
    if (count)
        TW_LOG(TW_LOG_WARN, "request refused", TW_TEXT("kind", tw_error_kind_name(err->kind)),
               TW_TEXT("component", component), TW_TEXT("route", route),
               TW_TEXT("error", err->message), TW_INT("requests", count));
}
