/* The calls of one HTTP/2 connection, apart from its socket: from frames to the pipeline and back.
 * On the loop's thread. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "net/inbound.h"

enum { TW_GRPC_MAX_HEADER_BYTES = 64 * TW_KIB };

/* The connection sets up the first four. */
typedef struct {
    tw_net *net;
    nghttp2_session *http2; /* its user data is this struct */
    struct event *writable; /* sends what `http2` has queued */
    tw_client client;
    struct tw_grpc_stream *streams;
    size_t awaited; /* streams that wait for the pipeline */
} tw_grpc_session;

/* For any number of sessions. The caller deletes them. */
nghttp2_session_callbacks *tw_grpc_session_callbacks(void);
/* Starts the idle time anew, unless a call is with the pipeline. */
void tw_grpc_session_set_deadline(tw_grpc_session *self);
/* Has `writable` run later in this turn, so that answers which are ready together share a write. */
void tw_grpc_session_flush_soon(tw_grpc_session *self);
/* Deletes `http2` and cancels every call. One that is with the pipeline is still stored. */
void tw_grpc_session_fini(tw_grpc_session *self);
