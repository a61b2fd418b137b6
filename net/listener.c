#include "net/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/log.h"
#include "net/address.h"
#include "net/origin.h"

enum { MAX_SOCKETS = 8, ACCEPTS_PER_TURN = 8, PAUSE_MS = 100 };

struct tw_listener {
    tw_arena arena;
    const char *address;
    bool is_public;
    tw_clients *clients;
    tw_accept_fn *accept;
    void *context;
    struct event *sockets[MAX_SOCKETS], *resume;
    size_t socket_count;
    tw_log_limit log_limit;
};

static void resume(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    tw_listener *self = context;
    for (size_t i = 0; i < self->socket_count; i++) event_add(self->sockets[i], NULL);
}

/* The connection stays in the backlog, so trying again at once would spin. */
static void pause_for_resources(tw_listener *self)
{
    tw_error err;
    tw_error_set(&err, TW_FULL, "%s", strerror(errno));
    if (tw_log_limit_pass(&self->log_limit, tw_mono_now()))
        TW_REPORT(TW_LOG_WARN, "server", "accept a connection", &err,
                  TW_TEXT("addr", self->address));
    for (size_t i = 0; i < self->socket_count; i++) event_del(self->sockets[i]);
    tw_event_after(self->resume, tw_clients_drop_one(self->clients) ? 1 : PAUSE_MS);
}

static void accept_some(evutil_socket_t listening, short what, void *context)
{
    (void)what;
    tw_listener *self = context;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        struct sockaddr_storage peer;
        socklen_t len = sizeof peer;
        int fd = accept4(listening, (struct sockaddr *)&peer, &len, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            /* These come before the backlog is looked at: only at first is it known to hold one. */
            bool starved =
                errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM;
            if (starved && i == 0) pause_for_resources(self);
            return;
        }
        if (tw_clients_make_room(self->clients))
            self->accept(self->context, fd, (struct sockaddr *)&peer, len);
        else
            close(fd);
    }
}

static in_port_t *port_of(struct sockaddr *address)
{
    return address->sa_family == AF_INET6 ? &((struct sockaddr_in6 *)address)->sin6_port
                                          : &((struct sockaddr_in *)address)->sin_port;
}

/* Returns 0 or an errno. `one` ends up holding the port that was bound. */
static int add_socket(tw_listener *self, struct addrinfo *one, bool ipv6_only)
{
    int fd = socket(one->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (one->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ipv6_only}, sizeof(int));
    if (bind(fd, one->ai_addr, one->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0
        || getsockname(fd, one->ai_addr, &one->ai_addrlen) != 0) {
        int failure = errno;
        close(fd);
        return failure;
    }
    self->sockets[self->socket_count++] =
        event_new(self->clients->base, fd, EV_READ | EV_PERSIST, accept_some, self);
    return 0;
}

/* A hosts file may list one address twice. */
static bool repeats_earlier(const struct addrinfo *first, const struct addrinfo *one)
{
    for (; first != one; first = first->ai_next)
        if (first->ai_addrlen == one->ai_addrlen
            && memcmp(first->ai_addr, one->ai_addr, one->ai_addrlen) == 0)
            return true;
    return false;
}

static bool bind_all(tw_listener *self, struct addrinfo *found, in_port_t *port, tw_error *err)
{
    int failure = 0;
    for (struct addrinfo *one = found; one && self->socket_count < MAX_SOCKETS;
         one = one->ai_next) {
        *port_of(one->ai_addr) = *port;
        if (repeats_earlier(found, one)) continue;
        failure = add_socket(self, one, found->ai_next != NULL);
        if (failure == EADDRINUSE) return tw_fail(err, TW_UNAVAILABLE, "address already in use");
        *port = *port_of(one->ai_addr);
        self->is_public |= !tw_is_loopback(one->ai_addr);
    }
    /* One family is enough: many machines have no IPv6. */
    return self->socket_count || tw_fail(err, TW_INVALID, "%s", strerror(failure));
}

static bool bind_address(tw_listener *self, const char *address, tw_error *err)
{
    tw_address parts;
    if (!tw_address_parse(address, &parts)) return tw_fail(err, TW_INVALID, "expected HOST:PORT");
    tw_str host = parts.host, written = {address, (size_t)(strrchr(address, ':') - address)};
    struct addrinfo *found, hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
    int failure =
        getaddrinfo(host.len ? tw_str_copy(&self->arena, host).ptr : NULL, "0", &hints, &found);
    if (failure) return tw_fail(err, TW_INVALID, "%s", gai_strerror(failure));
    in_port_t port = htons(parts.port);
    bool ok = bind_all(self, found, &port, err);
    freeaddrinfo(found);
    self->address = tw_str_format(&self->arena, "%.*s:%u", TW_FMT(written), ntohs(port)).ptr;
    return ok;
}

tw_listener *tw_listener_open(const char *address, tw_clients *clients, tw_accept_fn *accept,
                              void *context, tw_error *err)
{
    tw_listener *self = tw_alloc(1, sizeof *self);
    *self = (tw_listener){.clients = clients,
                          .accept = accept,
                          .context = context,
                          .resume = evtimer_new(clients->base, resume, self)};
    if (!bind_address(self, address, err)) {
        tw_listener_close(self);
        return NULL;
    }
    resume(-1, 0, self);
    return self;
}

const char *tw_listener_address(const tw_listener *listener)
{
    return listener->address;
}

bool tw_listener_is_loopback(const tw_listener *listener)
{
    return !listener->is_public;
}

void tw_listener_stop(tw_listener *listener)
{
    while (listener && listener->socket_count) {
        struct event *socket = listener->sockets[--listener->socket_count];
        int fd = event_get_fd(socket);
        event_free(socket);
        close(fd);
    }
}

void tw_listener_close(tw_listener *listener)
{
    if (!listener) return;
    tw_listener_stop(listener);
    event_free(listener->resume);
    tw_arena_fini(&listener->arena);
    free(listener);
}
