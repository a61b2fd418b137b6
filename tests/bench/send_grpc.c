#include <nghttp2/nghttp2.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/bench/send.h"

enum { GRPC_OK = 0, GRPC_UNAVAILABLE = 14, NO_STATUS = -1 };
/* The write buffer of the Collector's own gRPC exporter. */
#define WRITE_BYTES (512 * TW_KIB)

typedef struct {
    int fd;
    nghttp2_session *session;
    tw_buf outgoing;
    tw_str unsent;
    int64_t status;
    bool ended;
} connection;

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_len, const uint8_t *value, size_t value_len, uint8_t flags,
                     void *context)
{
    (void)session, (void)frame, (void)flags;
    connection *self = context;
    if (tw_str_is((tw_str){(const char *)name, name_len}, "grpc-status"))
        tw_str_to_i64((tw_str){(const char *)value, value_len}, &self->status);
    return 0;
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t error, void *context)
{
    (void)session, (void)stream, (void)error;
    ((connection *)context)->ended = true;
    return 0;
}

static ssize_t read_body(nghttp2_session *session, int32_t stream, uint8_t *out, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)session, (void)stream, (void)source;
    connection *self = context;
    tw_str part = tw_str_head(self->unsent, room);
    memcpy(out, part.ptr, part.len);
    self->unsent = tw_str_skip(self->unsent, part.len);
    if (self->unsent.len == 0) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)part.len;
}

static void *open_grpc(int port, load_transport transport)
{
    (void)transport;
    connection *self = tw_alloc(1, sizeof *self);
    if ((self->fd = bench_connect(port)) < 0) bench_fail("cannot connect for gRPC: %m");
    struct timeval patience = {.tv_sec = 60};
    setsockopt(self->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    nghttp2_session_callbacks *callbacks;
    TW_ASSERT(nghttp2_session_callbacks_new(&callbacks) == 0);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    TW_ASSERT(nghttp2_session_client_new(&self->session, callbacks, self) == 0);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(self->session, NGHTTP2_FLAG_NONE, NULL, 0);
    return self;
}

static void write_all_that_may_go(connection *self)
{
    for (ssize_t len = 1; len > 0;) {
        const uint8_t *bytes;
        len = nghttp2_session_mem_send(self->session, &bytes);
        if (len > 0) tw_buf_put(&self->outgoing, bytes, (size_t)len);
        if (self->outgoing.len < (len > 0 ? WRITE_BYTES : 1)) continue;
        if (send(self->fd, self->outgoing.ptr, self->outgoing.len, MSG_NOSIGNAL)
            != (ssize_t)self->outgoing.len)
            bench_fail("a gRPC write failed: %m");
        self->outgoing.len = 0;
    }
}

#define HEADER(name, value)                                                         \
    {                                                                               \
        (uint8_t *)(name), (uint8_t *)(value), sizeof(name) - 1, sizeof(value) - 1, \
            NGHTTP2_NV_FLAG_NONE                                                    \
    }

static bool call_grpc(void *context, tw_str body)
{
    static const nghttp2_nv headers[] = {
        HEADER(":method", "POST"),
        HEADER(":scheme", "http"),
        HEADER(":authority", "127.0.0.1"),
        HEADER(":path", "/opentelemetry.proto.collector.trace.v1.TraceService/Export"),
        HEADER("content-type", "application/grpc"),
        HEADER("te", "trailers"),
    };
    connection *self = context;
    self->unsent = body;
    self->status = NO_STATUS;
    self->ended = false;
    nghttp2_data_provider provider = {.read_callback = read_body};
    nghttp2_submit_request(self->session, NULL, headers, TW_COUNT(headers), &provider, NULL);
    while (!self->ended) {
        uint8_t incoming[4096];
        write_all_that_may_go(self);
        ssize_t len = read(self->fd, incoming, sizeof incoming);
        if (len <= 0 || nghttp2_session_mem_recv(self->session, incoming, (size_t)len) < 0)
            bench_fail("the gRPC connection ended or stalled during a call");
    }
    if (self->status != GRPC_OK && self->status != GRPC_UNAVAILABLE)
        bench_fail("an export ended with grpc-status %d", (int)self->status);
    return self->status == GRPC_OK;
}

static void close_grpc(void *context)
{
    connection *self = context;
    nghttp2_session_del(self->session);
    close(self->fd);
    tw_buf_fini(&self->outgoing);
    free(self);
}

const send_client send_grpc = {open_grpc, call_grpc, close_grpc};
