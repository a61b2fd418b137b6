/* Spans and log records as views over their wire bytes.
 *
 * Every view borrows from bytes that otlp_scan.h has already checked, so reading cannot fail. Text
 * is as sent: it may hold NULs or bad UTF-8. */
#pragma once

#include "core/trace/wire.h"

typedef struct {
    uint8_t bytes[16];
} tw_trace_id;

typedef enum { TW_SIGNAL_SPANS, TW_SIGNAL_LOGS } tw_signal;

/* Spans, or log records, that share a resource and a scope. Each part is a run of wire fields. */
typedef struct {
    tw_signal signal;
    tw_str resource; /* a ResourceSpans without its scope_spans */
    tw_str scope;    /* a ScopeSpans without its spans */
    tw_str items;    /* its `spans` or `log_records` fields */
} tw_group;

/* Field numbers that the wire paths name. */
enum {
    TW_FIELD_RESOURCES = 1, /* of a request */
    TW_FIELD_ENVELOPE = 1,  /* the resource of a ResourceSpans, the scope of a ScopeSpans */
    TW_FIELD_CHILDREN = 2,  /* the scope_spans of the one, the spans of the other */
    TW_FIELD_RESOURCE_ATTRIBUTES = 1,
    TW_FIELD_SPAN_ATTRIBUTES = 9,
    TW_FIELD_SPAN_EVENTS = 11,
    TW_FIELD_EVENT_ATTRIBUTES = 3,
    TW_FIELD_LOG_ATTRIBUTES = 6,
};

typedef enum { TW_STATUS_UNSET, TW_STATUS_OK, TW_STATUS_ERROR } tw_status;

typedef struct {
    const tw_group *group;
    tw_str bytes;           /* the whole Span message */
    tw_str attributes;      /* the part of it from its first attribute to its last */
    uint64_t id, parent_id; /* the eight bytes as sent; 0 for no parent */
    uint64_t start_ns, end_ns;
    tw_str name, trace_state, status_message;
    tw_status status;
    uint32_t kind, flags, dropped_attributes;
} tw_span;

typedef struct {
    const tw_group *group;
    tw_str bytes; /* the whole LogRecord message */
} tw_log_record;

/* Reads the next span of `rest`, which starts as `group->items`. */
bool tw_span_next(const tw_group *group, tw_str *rest, tw_span *span);
bool tw_span_has_remote_parent(const tw_span *span);

/* The numbers are AnyValue's fields. */
typedef enum {
    TW_VALUE_NONE,
    TW_VALUE_STRING,
    TW_VALUE_BOOL,
    TW_VALUE_INT,
    TW_VALUE_DOUBLE,
    TW_VALUE_ARRAY,
    TW_VALUE_KVLIST,
    TW_VALUE_BYTES,
} tw_value_kind;

typedef struct {
    tw_value_kind kind;
    tw_str text;     /* a string, bytes, or the wire fields of an array or list */
    int64_t integer; /* an int or a bool */
    double real;
} tw_value;

/* From the bytes of an AnyValue. */
tw_value tw_value_read(tw_str any_value);

/* A cursor over the attributes of some message. */
typedef struct {
    tw_str rest;
    uint32_t field;
} tw_attributes;

static inline tw_attributes tw_span_attributes(const tw_span *span)
{
    return (tw_attributes){span->attributes, TW_FIELD_SPAN_ATTRIBUTES};
}

tw_attributes tw_resource_attributes(const tw_group *group);

/* `any_value` is for tw_value_read, so that a value costs nothing unless its key matters. */
__attribute__((always_inline)) static inline bool tw_attributes_next(tw_attributes *attributes,
                                                                     tw_str *key, tw_str *any_value)
{
    tw_str pair;
    for (tw_field field; !tw_wire_take(&attributes->rest, attributes->field, &pair);) {
        if (!tw_wire_next(&attributes->rest, &field)) return false;
        pair = field.bytes;
        if (field.number == attributes->field) break;
    }
    *key = *any_value = (tw_str){0};
    tw_wire_take(&pair, 1, key);
    tw_wire_take(&pair, 2, any_value);
    for (tw_field part; tw_wire_next(&pair, &part);) {
        if (part.number == 1) *key = part.bytes;
        if (part.number == 2) *any_value = part.bytes;
    }
    return true;
}

/* The first value under `key`; TW_VALUE_NONE if there is none. */
tw_value tw_attributes_get(tw_attributes attributes, tw_str key);

/* Appends a KeyValue as field `field`. */
void tw_attribute_put(tw_buf *out, uint32_t field, tw_str key, tw_value value);
#define TW_STRING_VALUE(slice) ((tw_value){.kind = TW_VALUE_STRING, .text = (slice)})
#define TW_INT_VALUE(number) ((tw_value){.kind = TW_VALUE_INT, .integer = (number)})
#define TW_BOOL_VALUE(flag) ((tw_value){.kind = TW_VALUE_BOOL, .integer = (flag)})
#define TW_DOUBLE_VALUE(number) ((tw_value){.kind = TW_VALUE_DOUBLE, .real = (number)})
