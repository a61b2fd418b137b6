/* What an outcome looks like to a client: status codes, and OTLP's replies in both encodings. */
#pragma once

#include "core/base/buf.h"
#include "core/base/error.h"

/* Short, since an SDK gives up on a batch after ten seconds. */
#define TW_RETRY_AFTER_SECONDS 1
#define TW_RETRY_AFTER_TEXT "1"

typedef enum {
    TW_GRPC_OK = 0,
    TW_GRPC_CANCELLED = 1,
    TW_GRPC_INVALID_ARGUMENT = 3,
    TW_GRPC_DEADLINE_EXCEEDED = 4,
    TW_GRPC_PERMISSION_DENIED = 7,
    TW_GRPC_RESOURCE_EXHAUSTED = 8,
    TW_GRPC_UNIMPLEMENTED = 12,
    TW_GRPC_UNAVAILABLE = 14,
    TW_GRPC_UNAUTHENTICATED = 16,
} tw_grpc_code;

typedef struct {
    unsigned http;
    tw_grpc_code grpc;
} tw_status_codes;

/* Whatever does not blame the request is 503 and UNAVAILABLE, which every sender retries. */
tw_status_codes tw_status_codes_of(tw_error_kind kind);

/* Appends an export response: empty, or a partial success. */
void tw_reply_export(tw_buf *out, bool as_json, size_t rejected_spans);
/* Appends a google.rpc.Status. In protobuf, UNAVAILABLE carries a RetryInfo. */
void tw_reply_status(tw_buf *out, bool as_json, tw_grpc_code code, const char *message);
/* Appends a google.rpc.RetryInfo. */
void tw_reply_retry_info(tw_buf *out);
