/* Where the engine listens. */
#pragma once

/* Each is HOST:PORT, with no host for all interfaces and port 0 for any free one; "" is off. */
typedef struct {
    const char *api_addr, *otlp_http_addr, *otlp_grpc_addr;
} tw_net_options;
