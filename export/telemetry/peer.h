/* What sending metrics and log records to an OTLP/HTTP receiver have in common. */
#pragma once

#include "core/base/http_client.h"
#include "export/telemetry/options.h"

/* Shutdown waits for our own telemetry, so this is short. */
enum { TW_TELEMETRY_TIMEOUT_MS = 5000 };

/* A POST of protobuf. It borrows from both arguments. */
tw_http_request tw_peer_request(const tw_otlp_peer *peer, tw_str body);
/* As tw_otlp_reply_ok, for the endpoint of `signal`: "metrics" or "logs". */
TW_MUST_USE bool tw_peer_reply_ok(const tw_http_reply *reply, const char *signal, tw_error *err);

/* Appends an export request from this process. `items` is its metrics or its log records, each as
 * field TW_FIELD_SCOPE_ITEM. */
enum { TW_FIELD_SCOPE_ITEM = 2 };
void tw_own_export_encode(tw_buf *out, tw_pairs resource_attributes, tw_str items);
