/* One HTTP request and its reply, apart from any socket. */
#pragma once

#include "net/routes.h"

typedef struct {
    tw_inbound request;
    tw_service service;
    const char *path; /* as asked, percent-decoded */
    tw_pairs query;   /* `items` is on the heap */
    tw_route route;   /* zeroed for an unknown path */

    unsigned status; /* 0 takes it from the request's error */
    const char *content_type;
    tw_pair header; /* one more */
    tw_buf reply;
} tw_exchange;

/* Absent headers are NULL. */
typedef struct {
    const char *method, *content_type, *content_encoding, *authorization;
    bool has_foreign_origin, has_foreign_host;
} tw_request_head;

/* Finds the route and checks the headers against it. A refusal sets the request's error. */
void tw_exchange_route(tw_exchange *exchange, const tw_request_head *head);
/* Hands the whole request to its route, which completes it. */
void tw_exchange_dispatch(tw_exchange *exchange);
/* Once it is refused or complete: fills in whatever of the reply its route has not. */
void tw_exchange_finish_reply(tw_exchange *exchange);
void tw_exchange_fini(tw_exchange *exchange);

/* For the routes. Either member of the fields may be left out. */
void tw_exchange_reply_json(tw_exchange *exchange, tw_arena *arena, const cJSON *object);
void tw_exchange_reply_fields(tw_exchange *exchange, const char *key, tw_str text,
                              const char *error);
