/* A trace: its distinct spans and GenAI log records, in order of arrival, as views. */
#pragma once

#include "core/base/id_map.h"
#include "core/trace/otlp_scan.h"

typedef struct {
    tw_trace_id id;
    tw_span *spans;
    size_t span_count;
    tw_log_record *logs;
    size_t log_count;
    tw_id_map seen; /* the key of every item offered so far */
    size_t log_groups;
    bool is_mixed; /* its spans may be of many traces, so that equal ids are no repeats */
} tw_trace;

/* What tells one item from another: a span's id, a hash of a log record. */
uint64_t tw_log_record_key(const tw_log_record *record);

/* Adds the items of `group`, which must outlive the trace. The first copy of an item wins. */
void tw_trace_add_group(tw_trace *trace, tw_arena *arena, const tw_group *group);

/* Traces gathered from whole requests in memory, in order of first appearance. Zeroed is empty. */
typedef struct {
    tw_trace *traces;
    size_t count;
    tw_id_map by_hash;
} tw_trace_set;

/* Files the request's items, whose bytes must outlive the set, under their traces. */
void tw_trace_set_file(tw_trace_set *set, tw_arena *arena, const tw_otlp_request *request);
/* The same, after decoding and scanning `body`. */
TW_MUST_USE bool tw_trace_set_add(tw_trace_set *set, tw_arena *arena, const tw_otlp_body *body,
                                  tw_error *err);

/* A bundle is a trace as one protobuf message: an OTLP traces request, with any log records in a
 * further field. `marked`, if not NULL, is one of the trace's spans; it gains `attributes`, a run
 * of span attribute fields, in place of any it has under those keys. */
void tw_bundle_encode(tw_buf *out, const tw_trace *trace, const tw_span *marked, tw_str attributes);
/* `bundle` came from tw_bundle_encode and must outlive the trace. */
void tw_bundle_decode(tw_trace *trace, tw_arena *arena, tw_str bundle);

/* Appends `message` with `attributes`, fields numbered `field`, replacing those of the same key. */
void tw_attributes_merge(tw_buf *out, tw_str message, uint32_t field, tw_str attributes);
