#include "net/clients.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "core/base/check.h"

enum { LINGER_MS = 5000, RESERVED_DESCRIPTORS = 512 };

void tw_clients_init(tw_clients *clients, struct event_base *base, size_t max_count)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    getrlimit(RLIMIT_NOFILE, &files);
    size_t usable = files.rlim_cur - TW_MIN(files.rlim_cur / 2, RESERVED_DESCRIPTORS);
    *clients = (tw_clients){.base = base, .max_count = TW_MIN(max_count, usable)};
}

static void drop_client(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    tw_client *client = context;
    tw_client_is_owed(client);
    client->drop(client->context);
}

bool tw_clients_drop_one(tw_clients *clients)
{
    if (!clients->owing) return false;
    drop_client(-1, 0, clients->owing);
    return true;
}

bool tw_clients_make_room(tw_clients *clients)
{
    return clients->count < clients->max_count || tw_clients_drop_one(clients);
}

void tw_client_init(tw_client *client, tw_clients *clients, tw_task_fn *drop, void *context)
{
    *client = (tw_client){clients, drop, context,
                          .deadline = evtimer_new(clients->base, drop_client, client)};
    clients->count++;
}

void tw_client_fini(tw_client *client)
{
    tw_client_is_owed(client);
    event_free(client->deadline);
    client->all->count--;
}

void tw_client_owes_within(tw_client *client, int64_t timeout_ms)
{
    tw_client_is_owed(client);
    DL_APPEND(client->all->owing, client);
    tw_event_after(client->deadline, timeout_ms);
}

void tw_client_is_owed(tw_client *client)
{
    if (!client->prev) return;
    DL_DELETE(client->all->owing, client);
    client->prev = NULL;
    event_del(client->deadline);
}

typedef struct {
    tw_client client;
    struct event *readable;
} lingerer;

static void stop_lingering(void *context)
{
    lingerer *self = context;
    int fd = event_get_fd(self->readable);
    event_free(self->readable);
    close(fd);
    tw_client_fini(&self->client);
    free(self);
}

static void discard_input(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    char discarded[64 * TW_KIB];
    ssize_t got = recv(fd, discarded, sizeof discarded, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN)) stop_lingering(context);
}

void tw_clients_linger(tw_clients *clients, int fd)
{
    if (fd < 0) return;
    shutdown(fd, SHUT_WR);
    lingerer *self = tw_alloc(1, sizeof *self);
    self->readable = event_new(clients->base, fd, EV_READ | EV_PERSIST, discard_input, self);
    event_add(self->readable, NULL);
    tw_client_init(&self->client, clients, stop_lingering, self);
    tw_client_owes_within(&self->client, LINGER_MS);
}
