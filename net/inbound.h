/* A request on its way from a socket to the pipeline and back, the same for HTTP and gRPC.
 *
 * A transport appends the body and dispatches it. Someone then completes it, on any thread, and
 * `answer` runs on the loop's. A refused request drops its body and ignores the rest of it. */
#pragma once

#include "core/pipeline/admin/admin.h"
#include "net/body.h"
#include "net/clients.h"
#include "net/options.h"

/* What the listeners share. */
typedef struct {
    tw_pipeline *pipeline;
    tw_net_limits limits;
    tw_admin *admin;
    tw_net_options options; /* with the addresses as bound */
    tw_loop *loop;
    tw_bodies bodies;
    _Atomic size_t expanded_bytes;
    tw_clients clients;
    struct tw_inbound *receiving; /* those with part of a body, the longest stalled first */
    bool quiescing;
} tw_net;

typedef struct tw_inbound {
    tw_net *net;
    tw_task_fn *answer; /* is given the request */
    tw_task task;
    double started_seconds;

    size_t most_bytes; /* the limit, or the length that was declared */
    tw_body body;
    tw_buf expanded;
    tw_otlp_body content; /* `bytes` is set by the dispatch */
    bool is_metrics;      /* an export that is passed on, not stored */
    tw_mono progressed;
    struct tw_inbound *prev, *next;

    tw_error error;
    size_t rejected_spans;
} tw_inbound;

void tw_inbound_init(tw_inbound *request, tw_net *net, tw_task_fn *answer);
/* Releases the body. Calling it again does no harm. */
void tw_inbound_fini(tw_inbound *request);

/* Both may set `error`: past `most_bytes`, or when the listeners hold too much already. To make
 * room they may also refuse other requests, whose bodies have stalled. */
void tw_inbound_declare(tw_inbound *request, uint64_t body_bytes);
void tw_inbound_append(tw_inbound *request, tw_str bytes);

/* Runs `handle(request)`: on a worker, unless the body is too small to be worth the trip. */
void tw_inbound_dispatch(tw_inbound *request, tw_task_fn *handle);
/* The same for a handler that may block. */
void tw_inbound_dispatch_slow(tw_inbound *request, tw_task_fn *handle);
/* For a handler: decompresses `content`, if need be. On failure it completes the request. */
TW_MUST_USE bool tw_inbound_expand(tw_inbound *request, size_t max_bytes);
/* A handler: stores the OTLP export in the body. */
void tw_inbound_ingest_otlp(void *request);
/* A tw_outcome_fn. After it the request belongs to the loop again. */
void tw_inbound_complete(void *request, const tw_outcome *outcome);

/* Logs a refusal now and then, since most senders keep quiet about theirs. */
void tw_inbound_log_refusal(const tw_inbound *request, const char *component, const char *route);
