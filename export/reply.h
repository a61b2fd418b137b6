/* What an OTLP/HTTP receiver's answer means. Its body may be protobuf, JSON or plain text. */
#pragma once

#include "core/base/http_client.h"

/* True for a 2xx. Otherwise the kind says what to do: TW_TOO_LARGE and TW_REJECTED blame what was
 * sent, and every other kind is retryable. `peer` starts the message. */
TW_MUST_USE bool tw_otlp_reply_ok(const tw_http_reply *reply, const char *peer, tw_error *err);

typedef struct {
    int64_t rejected_spans;
    tw_str message; /* printable; with no rejected spans, a warning */
} tw_partial_success;

/* From the body of a 2xx; zeroed when it states none, or cannot be read. */
tw_partial_success tw_otlp_reply_partial(tw_arena *arena, tw_str body);
