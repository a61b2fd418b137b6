/* One unary gRPC call to an OTLP service, apart from HTTP/2: its headers, its framed message and
 * its reply. A refusal at any step sets the request's error, and later input is then ignored. */
#pragma once

#include "net/inbound.h"
#include "net/reply.h"

enum { TW_GRPC_PREFIX_BYTES = 5, TW_GRPC_MAX_FIELDS = 8 };

typedef struct {
    tw_inbound request;
    const char *method; /* NULL for an unknown one */
    int64_t timeout_ms; /* the client's, or TW_NEVER */
    tw_grpc_code code;  /* OK takes it from the request's error */
    bool is_post, is_grpc, has_token;
    uint8_t prefix[TW_GRPC_PREFIX_BYTES];
    size_t prefix_len;
} tw_grpc_call;

/* An error is `headers` alone. */
typedef struct {
    tw_pair headers[TW_GRPC_MAX_FIELDS];
    size_t header_count;
    tw_str message; /* framed */
} tw_grpc_reply;

void tw_grpc_call_init(tw_grpc_call *call, tw_net *net, tw_task_fn *answer);
void tw_grpc_call_header(tw_grpc_call *call, tw_str name, tw_str value);
void tw_grpc_call_end_headers(tw_grpc_call *call);
/* The stream's bytes, split anywhere. */
void tw_grpc_call_data(tw_grpc_call *call, tw_str bytes);
void tw_grpc_call_end_data(tw_grpc_call *call);

/* Adds the reply's first headers, with its status too if `code` is an error. */
void tw_grpc_reply_build(tw_grpc_reply *reply, tw_arena *arena, const tw_grpc_call *call,
                         tw_grpc_code code, const char *message);
tw_grpc_code tw_grpc_call_code(const tw_grpc_call *call);
