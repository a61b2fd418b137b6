/* HTTP/1.1 for one set of routes: libmicrohttpd, driven by the loop's thread. */
#pragma once

#include "net/listener.h"
#include "net/routes.h"

typedef struct tw_http_server tw_http_server;

/* `*listener` is set before the first connection comes. */
tw_http_server *tw_http_server_open(tw_net *net, tw_service service, tw_listener *const *listener);
/* Its context is the server. */
tw_accept_fn tw_http_server_accept;
/* Sends the answers that are ready and closes. No request may still be with the pipeline. */
void tw_http_server_close(tw_http_server *server);
