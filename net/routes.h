/* The HTTP routes, apart from any socket: one table, and what each of its rows answers. */
#pragma once

#include "net/inbound.h"

typedef enum { TW_SERVICE_API, TW_SERVICE_OTLP } tw_service;

typedef struct tw_route tw_route;

/* One HTTP request and its reply. */
typedef struct {
    tw_inbound request;
    tw_service service;
    const tw_route *route; /* NULL for an unknown path */
    tw_buf expanded;       /* a compressed run, as the pipeline takes it */

    unsigned status; /* 0 takes it from the request's error */
    const char *content_type;
    tw_pair header; /* one more */
    tw_buf reply;
} tw_exchange;

/* Absent headers are NULL. */
typedef struct {
    const char *method, *path, *content_type, *content_encoding;
    bool has_foreign_origin;
} tw_request_head;

/* Finds the route and checks the headers against it. A refusal sets the request's error. */
void tw_exchange_route(tw_exchange *exchange, const tw_request_head *head);
/* Hands the whole request to its route, which completes it. */
void tw_exchange_dispatch(tw_exchange *exchange);
/* Once it is refused or complete: fills in whatever of the reply its route has not. */
void tw_exchange_finish_reply(tw_exchange *exchange);
void tw_exchange_fini(tw_exchange *exchange);

/* NULL when no route matched. */
const char *tw_exchange_path(const tw_exchange *exchange);
