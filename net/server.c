#include "net/server.h"

#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>

#include "net/grpc_server.h"
#include "net/http_server.h"

/* Idle time is longer than Go's 90 s, so that it is the client that closes an unused connection.
 * The budget lets the largest request through with as much again in progress. */
static const tw_net_limits defaults = {.idle_timeout_ms = 120000,
                                       .body_timeout_ms = 60000,
                                       .stall_ms = 3000,
                                       .max_clients = 4096,
                                       .max_held_bytes = 2 * TW_OTLP_MAX_BODY_BYTES};

struct tw_server {
    tw_net net;
    tw_http_server *api, *otlp_http, *prometheus;
    tw_grpc_server *otlp_grpc;
    tw_listener *listeners[4];
    sem_t quiesced;
};

static tw_net_limits with_defaults(tw_net_limits limits)
{
    if (!limits.idle_timeout_ms) limits.idle_timeout_ms = defaults.idle_timeout_ms;
    if (!limits.body_timeout_ms) limits.body_timeout_ms = defaults.body_timeout_ms;
    if (!limits.stall_ms) limits.stall_ms = defaults.stall_ms;
    if (!limits.max_clients) limits.max_clients = defaults.max_clients;
    if (!limits.max_held_bytes) limits.max_held_bytes = defaults.max_held_bytes;
    return limits;
}

static bool open_listeners(tw_server *server, tw_error *err)
{
    const struct {
        const char **address, *setting, *variable;
        tw_accept_fn *accept;
        void *context;
    } wanted[] = {
        {&server->net.options.api_addr, "server.addr", "TAILWISE_SERVER_ADDR",
         tw_http_server_accept, server->api},
        {&server->net.options.otlp_http_addr, "otlp.http_addr", "TAILWISE_OTLP_HTTP_ADDR",
         tw_http_server_accept, server->otlp_http},
        {&server->net.options.otlp_grpc_addr, "otlp.grpc_addr", "TAILWISE_OTLP_GRPC_ADDR",
         tw_grpc_server_accept, server->otlp_grpc},
        {&server->net.options.prometheus_addr, "observability.prometheus_addr",
         "TAILWISE_PROMETHEUS_ADDR", tw_http_server_accept, server->prometheus},
    };
    for (size_t i = 0; i < TW_COUNT(wanted); i++) {
        const char *address = *wanted[i].address;
        tw_error cause;
        if (!address || !address[0]) continue;
        server->listeners[i] = tw_listener_open(address, &server->net.clients, wanted[i].accept,
                                                wanted[i].context, &cause);
        if (!server->listeners[i])
            return tw_fail(err, cause.kind, "listen on %s: %s; choose another with %s or %s",
                           address, cause.message, wanted[i].setting, wanted[i].variable);
        *wanted[i].address = tw_listener_address(server->listeners[i]);
    }
    return true;
}

static bool open_admin(tw_server *server, tw_error *err)
{
    tw_net *net = &server->net;
    if (!net->pipeline) return true;
    net->admin = tw_admin_attach(net->pipeline, err);
    return net->admin
           && (!server->listeners[0]
               || tw_admin_announce(net->admin, server->net.options.api_addr, err));
}

tw_server *tw_server_open(const tw_net_options *options, tw_pipeline *pipeline, tw_error *err)
{
    /* Neither a client nor a reader of the log may end the process by leaving. */
    signal(SIGPIPE, SIG_IGN);
    tw_server *server = tw_alloc(1, sizeof *server);
    tw_net *net = &server->net;
    *net = (tw_net){pipeline, with_defaults(options->limits), .options = *options,
                    .loop = tw_loop_open()};
    tw_bodies_init(&net->bodies, tw_loop_base(net->loop), net->limits.max_held_bytes);
    tw_clients_init(&net->clients, tw_loop_base(net->loop), net->limits.max_clients);
    sem_init(&server->quiesced, 0, 0);
    server->api = tw_http_server_open(net, TW_SERVICE_API, &server->listeners[0]);
    server->otlp_http = tw_http_server_open(net, TW_SERVICE_OTLP, &server->listeners[1]);
    server->otlp_grpc = tw_grpc_server_open(net);
    server->prometheus = tw_http_server_open(net, TW_SERVICE_PROMETHEUS, &server->listeners[3]);
    if (!open_listeners(server, err) || !open_admin(server, err)) {
        tw_server_close(server);
        return NULL;
    }
    tw_loop_start(net->loop);
    return server;
}

const tw_net_options *tw_server_addresses(const tw_server *server)
{
    return &server->net.options;
}

const char *tw_server_admin_token(const tw_server *server)
{
    return tw_admin_token(server->net.admin);
}

static void quiesce(void *context)
{
    tw_server *server = context;
    server->net.quiescing = true;
    for (size_t i = 0; i < TW_COUNT(server->listeners); i++) tw_listener_stop(server->listeners[i]);
    tw_grpc_server_quiesce(server->otlp_grpc);
    sem_post(&server->quiesced);
}

void tw_server_quiesce(tw_server *server)
{
    tw_task task = {.run = quiesce, .context = server};
    tw_loop_post(server->net.loop, &task);
    while (sem_wait(&server->quiesced) != 0) continue;
}

void tw_server_close(tw_server *server)
{
    if (!server) return;
    tw_net *net = &server->net;
    tw_loop_stop(net->loop);
    for (size_t i = 0; i < TW_COUNT(server->listeners); i++)
        tw_listener_close(server->listeners[i]);
    tw_http_server_close(server->api);
    tw_http_server_close(server->otlp_http);
    tw_http_server_close(server->prometheus);
    tw_grpc_server_close(server->otlp_grpc);
    while (tw_clients_drop_one(&net->clients)) continue;
    if (net->admin) tw_admin_close(net->admin);
    tw_bodies_fini(&net->bodies);
    tw_loop_close(net->loop);
    sem_destroy(&server->quiesced);
    free(server);
}
