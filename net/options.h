/* Where the engine listens, and what it grants its clients. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Shared by all listeners. Zero picks the default. */
typedef struct {
    int64_t idle_timeout_ms; /* from one request to the end of the next one's headers */
    int64_t body_timeout_ms; /* from there to the end of its body */
    int64_t stall_ms;        /* a body that barely grows for this long gives way to others */
    size_t max_clients;
    size_t max_held_bytes; /* of request bodies, from their first byte until their answer */
} tw_net_limits;

/* Each is HOST:PORT, with no host for all interfaces and port 0 for any free one; "" is off. */
typedef struct {
    const char *api_addr, *otlp_http_addr, *otlp_grpc_addr;
    tw_net_limits limits;
    const char *ingest_token_env;
    const char *ingest_token;    /* a secret, from that variable; NULL leaves ingest open */
    const char *prometheus_addr; /* serves only /metrics */
} tw_net_options;
