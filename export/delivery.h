/* One attempt at sending kept traces to one OTLP/HTTP back end.
 *
 * Traces share requests of at most TW_DELIVERY_MAX_BYTES, sent one after another. A request that is
 * refused for its size or content is split, by trace and then by span, so that only what the back
 * end cannot take fails. Retrying is the queue's job. */
#pragma once

#include "core/base/http_client.h"
#include "export/options.h"

#define TW_DELIVERY_MAX_BYTES (4 * TW_MIB)

typedef struct {
    tw_str bundle; /* see core/trace/trace.h; its log records are not sent */
    /* Set by the delivery. Retryable unless the back end refused this very trace. */
    tw_error error;
} tw_parcel;

typedef struct {
    bool answered;          /* the back end gave some HTTP answer */
    int64_t retry_after_ms; /* its own request; 0 if it made none */
} tw_delivery_result;

typedef void tw_delivered_fn(void *context, const tw_delivery_result *result);

/* `parcels` must last until `done`, which runs exactly once, inside tw_http_wait or tw_http_close.
 */
void tw_delivery_start(tw_http *http, const tw_exporter_options *exporter, tw_parcel *parcels,
                       size_t count, tw_delivered_fn *done, void *context);
