/* Reading the traces that markers ask for from JetStream, all in step, one round trip a message. */
#pragma once

#include "net/bridge/fragments.h"
#include "net/bridge/verdicts.h"

typedef struct {
    char ack[256];
    tw_trace_id id;
    uint64_t sequence; /* a message of the trace that is known to be stored */
    uint64_t deliveries;
    int64_t at_ms;
} tw_marker;

typedef struct {
    tw_js_stored stored;
    tw_decoded_fragment fragment;
    size_t bytes;
} tw_span_message;

typedef struct {
    tw_marker marker;
    tw_shared_verdict shared;
    /* Every message that is still stored, in order; none if the verdict covers them all. */
    tw_span_message *messages;
    size_t count;
    bool was_put_off; /* for want of memory or time, so `messages` says nothing */

    tw_ticket ticket;
    uint64_t from;
} tw_marked_trace;

/* Fills in each from its marker, for as long as the link's arena. Returns the bytes read. */
size_t tw_marked_traces_read(tw_worker *worker, tw_marked_trace *traces, size_t count);
/* Joins and checks the messages. A bad one is reported, and left empty. */
void tw_marked_trace_decode(tw_worker *worker, tw_marked_trace *trace);
