/* Keeps web pages from using a browser to reach the engine. */
#pragma once

#include <sys/socket.h>

#include "core/base/str.h"

bool tw_is_loopback(const struct sockaddr *address);
/* True for a Host header whose name a site could have pointed at this machine. The name in
 * `own_address`, the listener's HOST:PORT, is not such a one. */
bool tw_host_is_foreign(const char *host, const char *own_address);
/* False when there is no Origin header (`origin` is NULL), or it is a page that we served. */
bool tw_origin_is_foreign(const char *origin, const char *host, const char *own_address,
                          const struct sockaddr *peer);
