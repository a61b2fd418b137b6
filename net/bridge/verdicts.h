/* What the engines agree on about a trace: one key of the bucket, changed by compare-and-set, and
 * the marker that asks for the trace to be looked at. */
#pragma once

#include "core/pipeline/kept_parts.h"
#include "net/bridge/internal.h"

typedef struct {
    /* It covers the trace's messages up to a sequence. Those of a keep have been exported. */
    tw_verdict verdict;
    uint64_t looked;          /* the furthest that any verdict has covered */
    int64_t claimed_until_ms; /* an engine has decided, and is shipping the result */
    tw_kept_summary first_part;
    uint64_t revision; /* 0 while there is no key */
} tw_shared_verdict;

tw_ticket tw_shared_get(tw_worker *worker, tw_trace_id id);
/* It borrows from the link. */
tw_shared_verdict tw_shared_got(tw_worker *worker, tw_ticket ticket, tw_trace_id id);
/* Is refused with TW_JS_CHANGED unless the key is still at `shared->revision`. */
tw_ticket tw_shared_put(tw_worker *worker, const tw_shared_verdict *shared);

/* A keep beats a drop; otherwise the verdict that has seen more wins, and then the later kind. */
tw_shared_verdict tw_shared_merge(tw_shared_verdict held, const tw_verdict *offered,
                                  const tw_kept_summary *first_part);

/* Replaces the trace's marker. `sequence` is that of a message of the trace. */
tw_ticket tw_marker_publish(tw_worker *worker, tw_trace_id id, uint64_t sequence);
/* False for a message that is no marker. */
bool tw_marker_read(const tw_bridge *bridge, natsMsg *marker, tw_trace_id *id, uint64_t *sequence);

/* The stream's subject, with `last` in place of its wildcard. */
const char *tw_subject_in(tw_link *link, const tw_js_stream *stream, tw_str last);
const char *tw_trace_subject(tw_link *link, const tw_js_stream *stream, tw_trace_id id);
