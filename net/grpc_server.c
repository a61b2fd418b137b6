#include "net/grpc_server.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "net/grpc_session.h"

/* Windows never hold a sender back: the budget for bodies is what bounds memory. */
enum {
    MAX_STREAMS = 256,
    STREAM_WINDOW_BYTES = 16 * TW_MIB,
    CONNECTION_WINDOW_BYTES = 64 * TW_MIB,
    MAX_FRAME_BYTES = TW_MIB,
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
    tw_grpc_session session;
    struct connection *prev, *next;
    tw_grpc_server *server;
    int fd;
    struct event *readable;
    tw_buf output;
} connection;

/* Writes what the socket takes. False if the connection has failed. */
static bool flush(connection *self)
{
    for (;;) {
        const uint8_t *frame;
        ssize_t len = 0;
        while (self->output.len < IO_BYTES
               && (len = nghttp2_session_mem_send(self->session.http2, &frame)) > 0)
            tw_buf_put(&self->output, frame, (size_t)len);
        if (len < 0 || self->output.len == 0) return len == 0;
        ssize_t sent = send(self->fd, self->output.ptr, self->output.len, MSG_NOSIGNAL);
        if (sent < 0) return errno == EAGAIN && event_add(self->session.writable, NULL) == 0;
        self->output.len -= (size_t)sent;
        memmove(self->output.ptr, self->output.ptr + sent, self->output.len);
    }
}

static void close_connection(connection *self, bool linger)
{
    tw_grpc_server *server = self->server;
    tw_grpc_session_fini(&self->session);
    event_free(self->readable);
    event_free(self->session.writable);
    tw_client_fini(&self->session.client);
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
    nghttp2_session_terminate_session(self->session.http2, NGHTTP2_NO_ERROR);
    flush(self);
    close_connection(self, false);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    connection *self = context;
    if (!flush(self))
        close_connection(self, false);
    else if (!self->output.len && !nghttp2_session_want_read(self->session.http2)
             && !nghttp2_session_want_write(self->session.http2))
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
    ssize_t used = len > 0 ? nghttp2_session_mem_recv(self->session.http2, input, (size_t)len) : -1;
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
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, TW_GRPC_MAX_HEADER_BYTES},
    };
    tw_grpc_server *server = context;
    struct event_base *base = tw_loop_base(server->net->loop);
    connection *self = tw_alloc(1, sizeof *self);
    *self = (connection){
        .server = server,
        .fd = fd,
        .readable = event_new(base, fd, EV_READ | EV_PERSIST, on_readable, self),
        .session = {server->net, .writable = event_new(base, fd, EV_WRITE, on_writable, self)}};
    TW_ASSERT(nghttp2_session_server_new2(&self->session.http2, server->callbacks, &self->session,
                                          server->options)
              == 0);
    /* These go out after the client's first bytes, which may show that it does not speak HTTP/2. */
    nghttp2_submit_settings(self->session.http2, NGHTTP2_FLAG_NONE, settings, TW_COUNT(settings));
    nghttp2_session_set_local_window_size(self->session.http2, NGHTTP2_FLAG_NONE, 0,
                                          CONNECTION_WINDOW_BYTES);
    DL_APPEND(server->connections, self);
    tw_client_init(&self->session.client, &server->net->clients, say_goodbye, self);
    tw_grpc_session_set_deadline(&self->session);
    event_add(self->readable, NULL);
}

tw_grpc_server *tw_grpc_server_open(tw_net *net)
{
    tw_grpc_server *server = tw_alloc(1, sizeof *server);
    server->net = net;
    server->callbacks = tw_grpc_session_callbacks();
    TW_ASSERT(nghttp2_option_new(&server->options) == 0);
    nghttp2_option_set_no_closed_streams(server->options, 1);
    return server;
}

void tw_grpc_server_quiesce(tw_grpc_server *server)
{
    for (connection *one = server->connections; one; one = one->next) {
        nghttp2_submit_goaway(one->session.http2, NGHTTP2_FLAG_NONE,
                              nghttp2_session_get_last_proc_stream_id(one->session.http2),
                              NGHTTP2_NO_ERROR, NULL, 0);
        tw_grpc_session_flush_soon(&one->session);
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
