/* A gRPC client for tests, on one connection and the test's own thread. Nothing is sent until
 * tw_grpc_flush or a wait, so that a test decides what shares a write. */
#pragma once

#include "core/base/compress.h"

#define TW_GRPC_TRACES "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
#define TW_GRPC_LOGS "/opentelemetry.proto.collector.logs.v1.LogsService/Export"

typedef struct tw_grpc_client tw_grpc_client;

typedef struct {
    const char *path; /* NULL for TW_GRPC_TRACES */
    tw_str message;   /* framed and compressed for sending */
    tw_encoding encoding;
    tw_str raw;     /* sent as it is, in place of `message` */
    tw_pair header; /* one more, or another content-type */
    bool left_open; /* the stream does not end until tw_grpc_finish */
} tw_grpc_request;

/* Lasts until the client closes. */
typedef struct tw_grpc_stream {
    int32_t id;
    bool closed;
    tw_pairs fields; /* headers, then trailers */
    tw_buf received;
    tw_str unsent;
    bool left_open;
    struct tw_grpc_stream *next;
} tw_grpc_stream;

tw_grpc_client *tw_grpc_connect(const char *address);
/* Closes the socket without a word. */
void tw_grpc_disconnect(tw_grpc_client *client);

tw_grpc_stream *tw_grpc_begin(tw_grpc_client *client, tw_grpc_request request);
void tw_grpc_finish(tw_grpc_client *client, tw_grpc_stream *stream);
/* Sends what is queued, and RST_STREAM in the same write. */
void tw_grpc_cancel(tw_grpc_client *client, const tw_grpc_stream *stream);
/* Sends what flow control allows. */
void tw_grpc_flush(tw_grpc_client *client);
/* Returns the grpc-status once the stream closes; -1 if it had none. */
int tw_grpc_await(tw_grpc_client *client, const tw_grpc_stream *stream);
/* "" if the reply had no such header or trailer. */
const char *tw_grpc_field(const tw_grpc_stream *stream, const char *name);

/* Sends everything queued, then a ping. True once that is acknowledged: the server has then read
 * all that came before. */
bool tw_grpc_ping(tw_grpc_client *client);
/* False if the connection ends with no GOAWAY, or with one that reports an error. */
bool tw_grpc_await_goaway(tw_grpc_client *client);
