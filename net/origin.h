/* Keeps web pages from using a browser to reach the engine. */
#pragma once

#include <sys/socket.h>

#include "core/base/str.h"

/* False when there is no Origin header (`origin` is NULL), or it is a page that we served. */
bool tw_origin_is_foreign(const char *origin, const char *host, const struct sockaddr *peer);
