/* Senders: each has one connection, and sends its next request once the last is acknowledged. */
#pragma once

#include "tests/bench/load.h"

typedef struct {
    double seconds; /* from the first byte to the last acknowledgement */
    double ack_p50_ms, ack_p99_ms;
    size_t refusals; /* each was sent again, which counts toward its latency */
} send_result;

send_result send_load(const bench_load *load, int port, size_t senders);

/* A connection of one transport. `call` is true for an acknowledgement and false for "try again".
 */
typedef struct {
    void *(*open)(int port, load_transport transport);
    bool (*call)(void *connection, tw_str body);
    void (*close)(void *connection);
} send_client;

extern const send_client send_http, send_grpc;
