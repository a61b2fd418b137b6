#include "net/grpc_session.h"

#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "core/base/metrics.h"
#include "net/grpc_call.h"
#include "net/passthrough.h"

/* Freed once HTTP/2 and the pipeline are both done with it. */
typedef struct tw_grpc_stream {
    tw_grpc_call call;
    struct tw_grpc_stream *prev, *next;
    tw_grpc_session *session; /* NULL once the client is gone */
    int32_t id;
    struct event *deadline;
    size_t header_bytes;
    bool in_pipeline, answered;
    tw_arena arena;
    tw_str unsent;
} stream;

void tw_grpc_session_set_deadline(tw_grpc_session *self)
{
    if (self->awaited)
        tw_client_is_owed(&self->client);
    else
        tw_client_owes_within(&self->client, self->net->limits.idle_timeout_ms);
}

/* Each call is settled once: by its answer, its deadline or its client's leaving. */
static void settle(stream *self, tw_grpc_code code)
{
    char status[12];
    snprintf(status, sizeof status, "%d", code);
    TW_METRIC_OBSERVE(
        TW_METRIC_RPC_DURATION, tw_clock_seconds() - self->call.request.started_seconds, "otlp",
        "grpc", self->call.method ? self->call.method : "_OTHER", status, code ? status : NULL);
    self->answered = true;
    event_del(self->deadline);
    if (self->in_pipeline)
        self->session->awaited--;
    else
        tw_inbound_fini(&self->call.request);
    tw_grpc_session_set_deadline(self->session);
}

static void detach_stream(stream *self)
{
    if (!self->answered) settle(self, TW_GRPC_CANCELLED);
    DL_DELETE(self->session->streams, self);
    self->session = NULL;
    event_free(self->deadline);
    tw_arena_fini(&self->arena);
    if (!self->in_pipeline) free(self);
}

static nghttp2_nv field_of(tw_pair pair)
{
    return (nghttp2_nv){(uint8_t *)pair.key, (uint8_t *)pair.value, strlen(pair.key),
                        strlen(pair.value), NGHTTP2_NV_FLAG_NONE};
}

static ssize_t read_reply(nghttp2_session *http2, int32_t id, uint8_t *to, size_t room,
                          uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)context;
    stream *self = source->ptr;
    size_t len = TW_MIN(room, self->unsent.len);
    memcpy(to, self->unsent.ptr, len);
    self->unsent = tw_str_skip(self->unsent, len);
    if (self->unsent.len) return (ssize_t)len;
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    nghttp2_nv trailer = field_of((tw_pair){"grpc-status", "0"});
    return nghttp2_submit_trailer(http2, id, &trailer, 1) == 0 ? (ssize_t)len
                                                               : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static void send_reply(stream *self, tw_grpc_code code, const tw_error *err)
{
    tw_grpc_reply reply;
    nghttp2_nv fields[TW_GRPC_MAX_FIELDS];
    tw_grpc_reply_build(&reply, &self->arena, &self->call, code, err->message);
    for (size_t i = 0; i < reply.header_count; i++) fields[i] = field_of(reply.headers[i]);
    self->unsent = reply.message;
    nghttp2_data_provider message = {.source.ptr = self, .read_callback = read_reply};
    nghttp2_submit_response(self->session->http2, self->id, fields, reply.header_count,
                            code == TW_GRPC_OK ? &message : NULL);
    settle(self, code);
}

static void answer(stream *self)
{
    const tw_inbound *request = &self->call.request;
    if (request->error.kind && self->call.method)
        tw_inbound_log_refusal(request, "otlp", self->call.method);
    send_reply(self, tw_grpc_call_code(&self->call), &request->error);
}

void tw_grpc_session_flush_soon(tw_grpc_session *self)
{
    event_active(self->writable, EV_WRITE, 0);
}

static void on_complete(void *request)
{
    stream *self = request;
    if (!self->session) {
        free(self);
        return;
    }
    if (!self->answered) answer(self);
    self->in_pipeline = false;
    tw_grpc_session_flush_soon(self->session);
}

/* A request that is with the pipeline by now is still stored; sending it again changes nothing. */
static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    stream *self = context;
    send_reply(self, TW_GRPC_DEADLINE_EXCEEDED,
               &(tw_error){TW_TIMEOUT, "the call was not finished in time"});
    tw_grpc_session_flush_soon(self->session);
}

static void dispatch(stream *self)
{
    const tw_grpc_call *call = &self->call;
    int64_t spent_ms = (int64_t)(1000 * (tw_clock_seconds() - call->request.started_seconds));
    if (call->timeout_ms == TW_NEVER)
        event_del(self->deadline);
    else
        tw_event_after(self->deadline, TW_MAX(call->timeout_ms - spent_ms, 0));
    self->in_pipeline = true;
    self->session->awaited++;
    tw_grpc_session_set_deadline(self->session);
    tw_inbound_dispatch(&self->call.request, call->request.is_metrics ? tw_inbound_pass_metrics
                                                                      : tw_inbound_ingest_otlp);
}

/* NULL unless the stream still expects input. */
static stream *receiving_stream(nghttp2_session *http2, int32_t id)
{
    stream *self = nghttp2_session_get_stream_user_data(http2, id);
    return self && !self->answered && !self->in_pipeline ? self : NULL;
}

static bool opens_stream(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin_headers(nghttp2_session *http2, const nghttp2_frame *frame, void *context)
{
    if (!opens_stream(frame)) return 0;
    stream *self = tw_alloc(1, sizeof *self);
    self->session = context;
    self->id = frame->hd.stream_id;
    tw_net *net = self->session->net;
    self->deadline = evtimer_new(tw_loop_base(net->loop), on_deadline, self);
    tw_grpc_call_init(&self->call, net, on_complete);
    DL_APPEND(self->session->streams, self);
    tw_grpc_session_set_deadline(self->session);
    return nghttp2_session_set_stream_user_data(http2, self->id, self);
}

static int on_header(nghttp2_session *http2, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_len, const uint8_t *value, size_t value_len, uint8_t flags,
                     void *context)
{
    (void)flags, (void)context;
    stream *self = receiving_stream(http2, frame->hd.stream_id);
    if (!self || !opens_stream(frame)) return 0;
    tw_grpc_call_header(&self->call, (tw_str){(const char *)name, name_len},
                        (tw_str){(const char *)value, value_len});
    self->header_bytes += name_len + value_len;
    if (self->header_bytes > TW_GRPC_MAX_HEADER_BYTES)
        tw_error_set(&self->call.request.error, TW_TOO_LARGE,
                     "the headers are larger than the limit of %zu KiB",
                     TW_GRPC_MAX_HEADER_BYTES / TW_KIB);
    return 0;
}

static int on_data(nghttp2_session *http2, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t len, void *context)
{
    (void)flags, (void)context;
    stream *self = receiving_stream(http2, id);
    if (!self) return 0;
    tw_grpc_call_data(&self->call, (tw_str){(const char *)bytes, len});
    if (self->call.request.error.kind) answer(self);
    return 0;
}

static bool ends_stream(const nghttp2_frame *frame)
{
    return (frame->hd.type == NGHTTP2_DATA || frame->hd.type == NGHTTP2_HEADERS)
           && frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
}

static int on_frame(nghttp2_session *http2, const nghttp2_frame *frame, void *context)
{
    (void)context;
    stream *self = receiving_stream(http2, frame->hd.stream_id);
    if (!self) return 0;
    tw_grpc_call *call = &self->call;
    if (opens_stream(frame)) {
        tw_grpc_call_end_headers(call);
        tw_event_after(self->deadline,
                       TW_MIN(call->timeout_ms, call->request.net->limits.body_timeout_ms));
    }
    if (ends_stream(frame)) tw_grpc_call_end_data(call);
    if (call->request.error.kind)
        answer(self);
    else if (ends_stream(frame))
        dispatch(self);
    return 0;
}

/* After an early answer, tells the client to stop sending. */
static int on_frame_sent(nghttp2_session *http2, const nghttp2_frame *frame, void *context)
{
    (void)context;
    int32_t id = frame->hd.stream_id;
    if (!ends_stream(frame) || nghttp2_session_get_stream_remote_close(http2, id)) return 0;
    return nghttp2_submit_rst_stream(http2, NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
}

static int on_stream_close(nghttp2_session *http2, int32_t id, uint32_t code, void *context)
{
    (void)code, (void)context;
    stream *self = nghttp2_session_get_stream_user_data(http2, id);
    if (self) detach_stream(self);
    return 0;
}

nghttp2_session_callbacks *tw_grpc_session_callbacks(void)
{
    nghttp2_session_callbacks *callbacks;
    TW_ASSERT(nghttp2_session_callbacks_new(&callbacks) == 0);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    return callbacks;
}

void tw_grpc_session_fini(tw_grpc_session *self)
{
    nghttp2_session_del(self->http2);
    for (stream *one = self->streams, *next; one; one = next) {
        next = one->next;
        detach_stream(one);
    }
}
