#include "net/grpc_server.h"

#include <errno.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "core/base/metrics.h"
#include "net/grpc_call.h"

/* Windows never hold a sender back: the budget for bodies is what bounds memory. */
enum {
    MAX_STREAMS = 256,
    STREAM_WINDOW_BYTES = 16 * TW_MIB,
    CONNECTION_WINDOW_BYTES = 64 * TW_MIB,
    MAX_FRAME_BYTES = TW_MIB,
    MAX_HEADER_BYTES = 64 * TW_KIB,
    IO_BYTES = 256 * TW_KIB,
};

struct tw_grpc_server {
    tw_net *net;
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;
    struct connection *connections;
    uint8_t input[IO_BYTES];
};

typedef struct connection {
    struct connection *prev, *next;
    tw_grpc_server *server;
    tw_client client;
    int fd;
    struct event *readable, *writable;
    nghttp2_session *session;
    tw_buf output;
    struct stream *streams;
    size_t awaited; /* streams that wait for the pipeline */
} connection;

/* Freed once HTTP/2 and the pipeline are both done with it. */
typedef struct stream {
    tw_grpc_call call;
    struct stream *prev, *next;
    connection *connection; /* NULL once the client is gone */
    int32_t id;
    struct event *deadline;
    size_t header_bytes;
    bool in_pipeline, answered;
    tw_arena arena;
    tw_str unsent;
} stream;

static void set_deadline(connection *self)
{
    if (self->awaited)
        tw_client_is_owed(&self->client);
    else
        tw_client_owes_within(&self->client, self->server->net->limits.idle_timeout_ms);
}

/* Each call is settled once: by its answer, its deadline or its client's leaving. */
static void settle(stream *self, tw_grpc_code code, const char *error_type)
{
    char status[12];
    snprintf(status, sizeof status, "%d", code);
    TW_METRIC_OBSERVE(TW_METRIC_RPC_DURATION,
                      tw_clock_seconds() - self->call.request.started_seconds, "otlp", "grpc",
                      self->call.method ? self->call.method : "_OTHER", status, error_type);
    self->answered = true;
    event_del(self->deadline);
    if (self->in_pipeline)
        self->connection->awaited--;
    else
        tw_request_fini(&self->call.request);
    set_deadline(self->connection);
}

static void detach_stream(stream *self)
{
    if (!self->answered) settle(self, TW_GRPC_CANCELLED, "cancelled");
    DL_DELETE(self->connection->streams, self);
    self->connection = NULL;
    event_free(self->deadline);
    tw_arena_fini(&self->arena);
    if (!self->in_pipeline) free(self);
}

static nghttp2_nv field_of(tw_pair pair)
{
    return (nghttp2_nv){(uint8_t *)pair.key, (uint8_t *)pair.value, strlen(pair.key),
                        strlen(pair.value), NGHTTP2_NV_FLAG_NONE};
}

static ssize_t read_reply(nghttp2_session *session, int32_t id, uint8_t *to, size_t room,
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
    return nghttp2_submit_trailer(session, id, &trailer, 1) == 0 ? (ssize_t)len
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
    nghttp2_submit_response(self->connection->session, self->id, fields, reply.header_count,
                            code == TW_GRPC_OK ? &message : NULL);
    settle(self, code, err->kind ? tw_error_kind_name(err->kind) : NULL);
}

static void answer(stream *self)
{
    const tw_request *request = &self->call.request;
    if (request->error.kind && self->call.method)
        tw_request_log_refusal(request, "otlp", self->call.method);
    send_reply(self, tw_grpc_call_code(&self->call), &request->error);
}

/* Answers that become ready together then share one write. */
static void flush_soon(connection *self)
{
    event_active(self->writable, EV_WRITE, 0);
}

static void on_complete(void *request)
{
    stream *self = request;
    if (!self->connection) {
        free(self);
        return;
    }
    if (!self->answered) answer(self);
    self->in_pipeline = false;
    flush_soon(self->connection);
}

/* A request that is with the pipeline by now is still stored; sending it again changes nothing. */
static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    stream *self = context;
    send_reply(self, TW_GRPC_DEADLINE_EXCEEDED,
               &(tw_error){TW_TIMEOUT, "the call was not finished in time"});
    flush_soon(self->connection);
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
    self->connection->awaited++;
    set_deadline(self->connection);
    tw_request_dispatch(&self->call.request, tw_request_ingest_otlp);
}

/* NULL unless the stream still expects input. */
static stream *receiving_stream(nghttp2_session *session, int32_t id)
{
    stream *self = nghttp2_session_get_stream_user_data(session, id);
    return self && !self->answered && !self->in_pipeline ? self : NULL;
}

static bool opens_stream(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    if (!opens_stream(frame)) return 0;
    stream *self = tw_alloc(1, sizeof *self);
    self->connection = context;
    self->id = frame->hd.stream_id;
    tw_net *net = self->connection->server->net;
    self->deadline = evtimer_new(tw_loop_base(net->loop), on_deadline, self);
    tw_grpc_call_init(&self->call, net, on_complete);
    DL_APPEND(self->connection->streams, self);
    set_deadline(self->connection);
    return nghttp2_session_set_stream_user_data(session, self->id, self);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_len, const uint8_t *value, size_t value_len, uint8_t flags,
                     void *context)
{
    (void)flags, (void)context;
    stream *self = receiving_stream(session, frame->hd.stream_id);
    if (!self || !opens_stream(frame)) return 0;
    tw_grpc_call_header(&self->call, (tw_str){(const char *)name, name_len},
                        (tw_str){(const char *)value, value_len});
    self->header_bytes += name_len + value_len;
    if (self->header_bytes > MAX_HEADER_BYTES)
        tw_error_set(&self->call.request.error, TW_TOO_LARGE,
                     "the headers are larger than the limit of %zu KiB", MAX_HEADER_BYTES / TW_KIB);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t len, void *context)
{
    (void)flags, (void)context;
    stream *self = receiving_stream(session, id);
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

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)context;
    stream *self = receiving_stream(session, frame->hd.stream_id);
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
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)context;
    int32_t id = frame->hd.stream_id;
    if (!ends_stream(frame) || nghttp2_session_get_stream_remote_close(session, id)) return 0;
    return nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
}

static int on_stream_close(nghttp2_session *session, int32_t id, uint32_t code, void *context)
{
    (void)code, (void)context;
    stream *self = nghttp2_session_get_stream_user_data(session, id);
    if (self) detach_stream(self);
    return 0;
}

/* Writes what the socket takes. False if the connection has failed. */
static bool flush(connection *self)
{
    for (;;) {
        const uint8_t *frame;
        ssize_t len = 0;
        while (self->output.len < IO_BYTES
               && (len = nghttp2_session_mem_send(self->session, &frame)) > 0)
            tw_buf_put(&self->output, frame, (size_t)len);
        if (len < 0 || self->output.len == 0) return len == 0;
        ssize_t sent = send(self->fd, self->output.ptr, self->output.len, MSG_NOSIGNAL);
        if (sent < 0) return errno == EAGAIN && event_add(self->writable, NULL) == 0;
        self->output.len -= (size_t)sent;
        memmove(self->output.ptr, self->output.ptr + sent, self->output.len);
    }
}

static void close_connection(connection *self, bool linger)
{
    tw_grpc_server *server = self->server;
    nghttp2_session_del(self->session);
    for (stream *one = self->streams, *next; one; one = next) {
        next = one->next;
        detach_stream(one);
    }
    event_free(self->readable);
    event_free(self->writable);
    tw_client_fini(&self->client);
    if (linger)
        tw_clients_linger(&server->net->clients, self->fd);
    else
        close(self->fd);
    tw_buf_fini(&self->output);
    DL_DELETE(server->connections, self);
    free(self);
}

static void say_goodbye(void *context)
{
    connection *self = context;
    flush(self);
    nghttp2_session_terminate_session(self->session, NGHTTP2_NO_ERROR);
    flush(self);
    close_connection(self, false);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    connection *self = context;
    if (!flush(self))
        close_connection(self, false);
    else if (!self->output.len && !nghttp2_session_want_read(self->session)
             && !nghttp2_session_want_write(self->session))
        close_connection(self, true);
}

/* The usual mistake is an OTLP/HTTP exporter with the wrong port. */
static void refuse_other_protocol(int fd)
{
    static const char advice[] =
        "This port takes OTLP/gRPC without TLS. Send OTLP/HTTP to the port of otlp.http_addr.\n";
    tw_buf reply = {0};
    tw_buf_format(&reply,
                  "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Type: text/plain\r\n"
                  "Content-Length: %zu\r\n\r\n%s",
                  strlen(advice), advice);
    send(fd, reply.ptr, reply.len, MSG_NOSIGNAL);
    tw_buf_fini(&reply);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    connection *self = context;
    uint8_t *input = self->server->input;
    ssize_t len = recv(fd, input, IO_BYTES, 0);
    if (len < 0 && errno == EAGAIN) return;
    ssize_t used = len > 0 ? nghttp2_session_mem_recv(self->session, input, (size_t)len) : -1;
    if (used == NGHTTP2_ERR_BAD_CLIENT_MAGIC) refuse_other_protocol(fd);
    if (used < 0)
        close_connection(self, len > 0);
    else
        on_writable(fd, what, self);
}

void tw_grpc_server_accept(void *context, int fd, const struct sockaddr *peer, socklen_t peer_len)
{
    (void)peer, (void)peer_len;
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW_BYTES},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, MAX_FRAME_BYTES},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, MAX_HEADER_BYTES},
    };
    tw_grpc_server *server = context;
    struct event_base *base = tw_loop_base(server->net->loop);
    connection *self = tw_alloc(1, sizeof *self);
    *self = (connection){.server = server,
                         .fd = fd,
                         .readable = event_new(base, fd, EV_READ | EV_PERSIST, on_readable, self),
                         .writable = event_new(base, fd, EV_WRITE, on_writable, self)};
    TW_ASSERT(nghttp2_session_server_new2(&self->session, server->callbacks, self, server->options)
              == 0);
    /* These go out after the client's first bytes, which may show that it does not speak HTTP/2. */
    nghttp2_submit_settings(self->session, NGHTTP2_FLAG_NONE, settings, TW_COUNT(settings));
    nghttp2_session_set_local_window_size(self->session, NGHTTP2_FLAG_NONE, 0,
                                          CONNECTION_WINDOW_BYTES);
    DL_APPEND(server->connections, self);
    tw_client_init(&self->client, &server->net->clients, say_goodbye, self);
    set_deadline(self);
    event_add(self->readable, NULL);
}

tw_grpc_server *tw_grpc_server_open(tw_net *net)
{
    tw_grpc_server *server = tw_alloc(1, sizeof *server);
    server->net = net;
    TW_ASSERT(nghttp2_session_callbacks_new(&server->callbacks) == 0);
    TW_ASSERT(nghttp2_option_new(&server->options) == 0);
    nghttp2_option_set_no_closed_streams(server->options, 1);
    nghttp2_session_callbacks *callbacks = server->callbacks;
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    return server;
}

void tw_grpc_server_quiesce(tw_grpc_server *server)
{
    for (connection *one = server->connections; one; one = one->next) {
        nghttp2_submit_goaway(one->session, NGHTTP2_FLAG_NONE,
                              nghttp2_session_get_last_proc_stream_id(one->session),
                              NGHTTP2_NO_ERROR, NULL, 0);
        flush_soon(one);
    }
}

void tw_grpc_server_close(tw_grpc_server *server)
{
    for (connection *one = server->connections, *next; one; one = next) {
        next = one->next;
        say_goodbye(one);
    }
    nghttp2_session_callbacks_del(server->callbacks);
    nghttp2_option_del(server->options);
    free(server);
}
