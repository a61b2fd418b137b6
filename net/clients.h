/* The open connections of all listeners, on the loop's thread: how many, and for how long.
 *
 * At any time either the client owes us bytes, within a deadline, or we owe it an answer. Only a
 * client of the first kind is ever dropped: at its deadline, or to make room for a new one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "net/loop.h"

typedef struct {
    struct event_base *base;
    size_t count, max_count;
    struct tw_client *owing; /* longest first */
} tw_clients;

typedef struct tw_client {
    tw_clients *all;
    tw_task_fn *drop;
    void *context;
    struct event *deadline;
    struct tw_client *prev, *next;
} tw_client;

/* Raises the process's limit on descriptors, and leaves some of them to the other layers. */
void tw_clients_init(tw_clients *clients, struct event_base *base, size_t max_count);
/* Drops the client that has owed us the longest; false if there is none. */
bool tw_clients_drop_one(tw_clients *clients);
/* Drops a client if one more would be too many; false if none could be dropped. */
bool tw_clients_make_room(tw_clients *clients);
/* Takes a socket that is finished with, and discards input until the client closes too, or for a
 * few seconds. Closing on unread input resets the connection, which can destroy the last answer. */
void tw_clients_linger(tw_clients *clients, int fd);

/* `drop(context)` must end the connection, at once or soon. */
void tw_client_init(tw_client *client, tw_clients *clients, tw_task_fn *drop, void *context);
void tw_client_fini(tw_client *client);
void tw_client_owes_within(tw_client *client, int64_t timeout_ms);
void tw_client_is_owed(tw_client *client);
