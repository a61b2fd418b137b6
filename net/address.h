/* Listen addresses as people write them. */
#pragma once

#include "core/base/str.h"

typedef struct {
    tw_str host; /* empty for all interfaces; an IPv6 address has no brackets here */
    uint16_t port;
} tw_address;

/* From HOST:PORT, [IPV6]:PORT or :PORT. The host borrows from `text`. */
bool tw_address_parse(const char *text, tw_address *address);
