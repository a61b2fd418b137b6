/* The HTTP routes, apart from any socket: one table, and what each of its rows answers. */
#pragma once

#include "net/inbound.h"

typedef enum { TW_SERVICE_API, TW_SERVICE_OTLP, TW_SERVICE_PROMETHEUS } tw_service;

typedef enum {
    TW_TAKES_NOTHING,
    TW_TAKES_RUN,
    TW_TAKES_SPANS,
    TW_TAKES_LOGS,
    TW_TAKES_OPERATION, /* behind the admin token, and free to block */
} tw_route_input;

typedef struct {
    tw_service service;
    tw_route_input takes;
    const char *method, *path; /* a last segment in braces stands for any rest */
    tw_task_fn *handle;        /* is given the exchange, and sees to tw_inbound_complete */
} tw_route;

/* All but tw_admin_operations. A NULL method ends the table. */
extern const tw_route tw_routes[];

/* Prefers the row with `method`. Zeroed for an unknown path. */
tw_route tw_route_find(tw_service service, const char *method, const char *path);
bool tw_route_is_ingest(const tw_route *route);
/* Of a body, before or after decompression. */
size_t tw_route_most_bytes(const tw_route *route);
