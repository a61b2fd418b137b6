/* Accepting connections on one configured address, on the loop's thread. */
#pragma once

#include <sys/socket.h>

#include "core/base/error.h"
#include "net/clients.h"

typedef struct tw_listener tw_listener;

/* Takes over `fd`, which does not block. */
typedef void tw_accept_fn(void *context, int fd, const struct sockaddr *peer, socklen_t peer_len);

/* Binds what `address` (HOST:PORT) resolves to: a name may give both IPv4 and IPv6. Returns NULL
 * with `err` set, to TW_UNAVAILABLE if the port is taken. */
tw_listener *tw_listener_open(const char *address, tw_clients *clients, tw_accept_fn *accept,
                              void *context, tw_error *err);
/* As configured, with the real port in place of 0. */
const char *tw_listener_address(const tw_listener *listener);
bool tw_listener_is_loopback(const tw_listener *listener);
/* Closes the sockets. */
void tw_listener_stop(tw_listener *listener);
void tw_listener_close(tw_listener *listener);
