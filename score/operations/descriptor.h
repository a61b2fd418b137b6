/* What may be said about a span's operation, and which spans are never asked about. Pure.
 *
 * Reading a span costs one pass and no memory. The JSON that a model sees is made only for the few
 * spans that lead to a request. */
#pragma once

#include "core/trace/span.h"
#include "score/operations/options.h"

enum { TW_FIELD_SCOPE_NAME = 1, TW_FIELD_SCOPE_VERSION = 2 };

/* In order of precedence. */
typedef enum {
    TW_PROTECTED_ERROR,
    TW_PROTECTED_NAME,
    TW_PROTECTED_TIMING,
    TW_PROTECTED_SLOW,
    TW_UNPROTECTED,
} tw_protection;

tw_protection tw_operation_protection(const tw_operations_options *options, const tw_span *span);

/* The values under an allow-list's keys. */
typedef struct {
    uint64_t present;   /* a bit for each key */
    tw_str *any_values; /* one for each bit that is set */
} tw_allowed_values;

/* A running account of a descriptor's parts. */
typedef struct {
    uint64_t key;           /* equal for equal descriptors, within this process */
    size_t most_json_bytes; /* its state is never longer */
    bool is_unfit;          /* some part is too long, or not a scalar */
} tw_descriptor_sum;

/* The part that the spans of one resource, or of one scope in it, share. */
typedef struct {
    const tw_operations_options *options;
    tw_str scope_name, scope_version;
    tw_allowed_values resource;
    tw_descriptor_sum sum;
} tw_descriptor_context;

/* It borrows from the span and the context. */
typedef struct {
    const tw_descriptor_context *context;
    tw_str name;
    uint8_t kind, status;
    tw_allowed_values attributes;
    tw_str room[TW_OPERATION_MAX_KEYS]; /* for their values */
    tw_descriptor_sum sum;
    bool has_reserved_attributes; /* of the span, under TW_OPERATION_PREFIX */
} tw_descriptor;

/* `resource` and `scope` are as in tw_group, and are borrowed from. */
tw_descriptor_context
tw_descriptor_of_resource(tw_arena *arena, const tw_operations_options *options, tw_str resource);
tw_descriptor_context tw_descriptor_of_scope(const tw_descriptor_context *of_resource,
                                             tw_str scope);
void tw_descriptor_read(tw_descriptor *descriptor, const tw_descriptor_context *context,
                        const tw_span *span);

/* False for an operation that is `skipped`. */
bool tw_descriptor_fits(const tw_descriptor *descriptor);
/* The request's `state`, with credentials and card numbers masked. */
tw_str tw_descriptor_state(tw_arena *arena, const tw_descriptor *descriptor);

/* The state's words for a span's kind and status, by number. Each list ends in NULL. */
extern const char *const tw_descriptor_kinds[], *const tw_descriptor_statuses[];
