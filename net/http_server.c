#include "net/http_server.h"

#include <fcntl.h>
#include <limits.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/metrics.h"
#include "net/exchange.h"
#include "net/origin.h"
#include "net/page.h"
#include "net/reply.h"

/* Holds the headers and each piece of the body. It is wiped after every request. */
#define CONNECTION_BYTES (64 * TW_KIB)
enum { ROUNDS_PER_TURN = 32 };

struct tw_http_server {
    tw_net *net;
    tw_service service;
    tw_listener *const *listener;
    struct MHD_Daemon *daemon;
    struct event *has_io, *has_more;
    bool closing;
};

typedef struct {
    tw_exchange exchange; /* of the request in progress */
    enum { BETWEEN_REQUESTS, RECEIVING, COMPLETE } stage;
    tw_client client;
    tw_http_server *server;
    struct MHD_Connection *mhd;
    int fd;
} connection;

/* One round reads once from each connection. Returns true while there is more to do. */
static bool run_rounds(tw_http_server *server)
{
    for (int i = 0; i < ROUNDS_PER_TURN; i++) {
        MHD_UNSIGNED_LONG_LONG wait_ms;
        MHD_run(server->daemon);
        if (MHD_get_timeout(server->daemon, &wait_ms) == MHD_NO) return false;
    }
    return true;
}

static void take_turn(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    tw_http_server *server = context;
    if (run_rounds(server)) tw_event_after(server->has_more, 0);
}

static const char *header_of(const connection *self, const char *name)
{
    return MHD_lookup_connection_value(self->mhd, MHD_HEADER_KIND, name);
}

static void count_request(const tw_exchange *exchange, const char *method)
{
    static const char *const known[] = {"GET", "POST", "HEAD", "PUT", "DELETE", "PATCH", "OPTIONS"};
    static const char *const services[] = {[TW_SERVICE_API] = "api",
                                           [TW_SERVICE_OTLP] = "otlp",
                                           [TW_SERVICE_PROMETHEUS] = "prometheus"};
    const tw_inbound *request = &exchange->request;
    const char *label = "_OTHER";
    for (size_t i = 0; i < TW_COUNT(known); i++)
        if (strcmp(method, known[i]) == 0) label = known[i];
    char status[12];
    snprintf(status, sizeof status, "%u", exchange->status);
    TW_METRIC_OBSERVE(TW_METRIC_HTTP_DURATION, tw_clock_seconds() - request->started_seconds,
                      services[exchange->service], label, exchange->route.path, status,
                      exchange->status >= 500 ? status : NULL);
}

static void add_browser_headers(struct MHD_Response *response)
{
    MHD_add_response_header(response, "Content-Security-Policy", TW_PAGE_POLICY);
    MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");
    MHD_add_response_header(response, "Cross-Origin-Opener-Policy", "same-origin");
    MHD_add_response_header(response, "Referrer-Policy", "same-origin");
    MHD_add_response_header(response, "Cache-Control", "no-store");
}

static enum MHD_Result respond(connection *self, const char *method)
{
    tw_exchange *exchange = &self->exchange;
    const tw_net *net = self->server->net;
    tw_exchange_finish_reply(exchange);
    count_request(exchange, method);
    tw_client_owes_within(&self->client, net->limits.idle_timeout_ms);

    struct MHD_Response *response = MHD_create_response_from_buffer(
        exchange->reply.len, exchange->reply.ptr, MHD_RESPMEM_PERSISTENT);
    if (!response) return MHD_NO;
    MHD_add_response_header(response, "Content-Type", exchange->content_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (!tw_route_is_ingest(&exchange->route)) add_browser_headers(response);
    if (exchange->header.key)
        MHD_add_response_header(response, exchange->header.key, exchange->header.value);
    if (exchange->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", TW_RETRY_AFTER_TEXT);
    if (net->quiescing) MHD_add_response_header(response, "Connection", "close");
    enum MHD_Result queued = MHD_queue_response(self->mhd, exchange->status, response);
    MHD_destroy_response(response);
    return queued;
}

static void on_complete(void *request)
{
    connection *self = request;
    self->stage = COMPLETE;
    MHD_resume_connection(self->mhd);
    event_active(self->server->has_more, EV_TIMEOUT, 0);
}

static tw_request_head head_of(const connection *self, const char *method)
{
    const tw_listener *listener = *self->server->listener;
    const char *host = header_of(self, "Host"), *own = tw_listener_address(listener);
    const struct sockaddr *peer =
        MHD_get_connection_info(self->mhd, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    return (tw_request_head){
        method,
        header_of(self, "Content-Type"),
        header_of(self, "Content-Encoding"),
        header_of(self, "Authorization"),
        .has_foreign_origin = tw_origin_is_foreign(header_of(self, "Origin"), host, own, peer),
        .has_foreign_host = tw_listener_is_loopback(listener) && tw_host_is_foreign(host, own)};
}

static enum MHD_Result add_parameter(void *query, enum MHD_ValueKind kind, const char *key,
                                     const char *value)
{
    (void)kind;
    tw_pairs *pairs = query;
    if (key[0]) pairs->items[pairs->count++] = (tw_pair){key, value ? value : ""};
    return MHD_YES;
}

static void read_query(connection *self)
{
    tw_pairs *query = &self->exchange.query;
    int count = MHD_get_connection_values(self->mhd, MHD_GET_ARGUMENT_KIND, NULL, NULL);
    if (count <= 0) return;
    query->items = tw_alloc((size_t)count, sizeof *query->items);
    MHD_get_connection_values(self->mhd, MHD_GET_ARGUMENT_KIND, add_parameter, query);
}

static enum MHD_Result begin_request(connection *self, const char *method, const char *path)
{
    tw_net *net = self->server->net;
    tw_inbound *request = &self->exchange.request;
    tw_request_head head = head_of(self, method);
    self->stage = RECEIVING;
    self->exchange = (tw_exchange){.service = self->server->service, .path = path};
    tw_inbound_init(request, net, on_complete);
    read_query(self);
    tw_exchange_route(&self->exchange, &head);

    uint64_t declared = 0;
    bool is_chunked = header_of(self, "Transfer-Encoding");
    if (!is_chunked && tw_str_to_u64(tw_str_of(header_of(self, "Content-Length")), &declared))
        tw_inbound_declare(request, declared);
    /* Answering before the end of a request costs its connection, so only a body is worth it. */
    if (request->error.kind && (is_chunked || declared)) return respond(self, method);
    tw_client_owes_within(&self->client, net->limits.body_timeout_ms);
    return MHD_YES;
}

static connection *connection_of(struct MHD_Connection *mhd)
{
    return MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* Called after the headers, for each piece of the body, at its end, and after a resume. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *mhd, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_len, void **request_context)
{
    (void)version, (void)request_context;
    const tw_http_server *server = context;
    connection *self = connection_of(mhd);
    tw_inbound *request = &self->exchange.request;
    if (self->stage == BETWEEN_REQUESTS) return begin_request(self, method, path);
    if (*piece_len) {
        tw_inbound_append(request, (tw_str){piece, *piece_len});
        *piece_len = 0;
        return MHD_YES;
    }
    if (self->stage == COMPLETE || request->error.kind) return respond(self, method);
    if (server->closing) return MHD_NO;
    tw_client_is_owed(&self->client);
    MHD_suspend_connection(mhd);
    tw_exchange_dispatch(&self->exchange);
    return MHD_YES;
}

static void end_request(connection *self)
{
    if (self->stage != BETWEEN_REQUESTS) tw_exchange_fini(&self->exchange);
    self->stage = BETWEEN_REQUESTS;
}

static void on_request_end(void *context, struct MHD_Connection *mhd, void **request_context,
                           enum MHD_RequestTerminationCode why)
{
    (void)context, (void)request_context, (void)why;
    end_request(connection_of(mhd));
}

/* libmicrohttpd then sees the end of the stream, and closes. */
static void hang_up(void *context)
{
    const connection *self = context;
    shutdown(self->fd, SHUT_RDWR);
}

static void on_connection(void *context, struct MHD_Connection *mhd, void **socket_context,
                          enum MHD_ConnectionNotificationCode what)
{
    tw_http_server *server = context;
    tw_clients *clients = &server->net->clients;
    connection *self = *socket_context;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        self = *socket_context = tw_alloc(1, sizeof *self);
        self->server = server;
        self->mhd = mhd;
        self->fd = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        tw_client_init(&self->client, clients, hang_up, self);
        tw_client_owes_within(&self->client, server->net->limits.idle_timeout_ms);
        return;
    }
    end_request(self);
    tw_client_fini(&self->client);
    tw_clients_linger(clients, fcntl(self->fd, F_DUPFD_CLOEXEC, 0));
    free(self);
}

tw_http_server *tw_http_server_open(tw_net *net, tw_service service, tw_listener *const *listener)
{
    tw_http_server *server = tw_alloc(1, sizeof *server);
    *server = (tw_http_server){.net = net, .service = service, .listener = listener};
    /* Accepting, deadlines and the limit on connections are shared with gRPC, and not left to it.
     */
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
        on_request, server, MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES,
        MHD_OPTION_CONNECTION_LIMIT, UINT_MAX, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_END);
    TW_ASSERT(server->daemon);
    struct event_base *base = tw_loop_base(net->loop);
    int epoll_fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    server->has_io = event_new(base, epoll_fd, EV_READ | EV_PERSIST, take_turn, server);
    server->has_more = evtimer_new(base, take_turn, server);
    event_add(server->has_io, NULL);
    return server;
}

void tw_http_server_accept(void *context, int fd, const struct sockaddr *peer, socklen_t peer_len)
{
    const tw_http_server *server = context;
    MHD_add_connection(server->daemon, fd, peer, peer_len);
}

void tw_http_server_close(tw_http_server *server)
{
    server->closing = true;
    run_rounds(server);
    event_free(server->has_io);
    event_free(server->has_more);
    MHD_stop_daemon(server->daemon);
    free(server);
}
