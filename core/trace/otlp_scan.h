/* An OTLP export request, checked and split by trace without unpacking or copying its spans. */
#pragma once

#include "core/base/compress.h"
#include "core/trace/span.h"

#define TW_OTLP_MAX_BODY_BYTES (64 * TW_MIB) /* before and after decompression */
enum { TW_OTLP_MAX_ITEMS = 500000 };         /* spans or log records in one request */

typedef struct {
    tw_signal signal;
    bool is_json;
    tw_encoding encoding;
    tw_str bytes;
} tw_otlp_body;

/* The body as plain protobuf, not yet checked. It borrows from `body` or lives in `arena`. Fails
 * with TW_INVALID or TW_TOO_LARGE. */
TW_MUST_USE bool tw_otlp_decode(tw_arena *arena, const tw_otlp_body *body, tw_str *protobuf,
                                tw_error *err);

/* Neighbouring spans of one trace. */
typedef struct tw_otlp_stretch {
    struct tw_otlp_stretch *next;
    const struct tw_otlp_scope *scope;
    tw_str items;
} tw_otlp_stretch;

typedef struct tw_otlp_scope {
    size_t index, resource_index; /* each counts from 0 in order of first use */
    tw_str resource, scope;       /* as in tw_group */
} tw_otlp_scope;

/* What one request holds of one trace. */
typedef struct {
    tw_trace_id id;
    tw_otlp_stretch *first, *last;
    bool completes; /* one of its spans completes its run */
} tw_otlp_fragment;

typedef struct {
    tw_signal signal;
    tw_otlp_fragment *fragments; /* in order of first appearance */
    size_t fragment_count;
    tw_otlp_scope **scopes;
    size_t scope_count, resource_count;
    size_t accepted, accepted_bytes;
    /* Spans with a malformed id; log records that are not GenAI messages of some trace. */
    size_t skipped;
} tw_otlp_request;

/* The result borrows from `protobuf`. Fails with TW_INVALID or TW_TOO_LARGE. */
TW_MUST_USE bool tw_otlp_scan(tw_arena *arena, tw_signal signal, tw_str protobuf,
                              tw_otlp_request *request, tw_error *err);
