/* The part of the OpenTelemetry Transformation Language that `ottl_condition` takes: paths,
 * literals, comparisons, and/or/not, IsMatch and Len. Private to this folder. */
#pragma once

#include "score/policy/policy.h"

/* The message that a path starts from. */
typedef enum { TW_OTTL_SPAN, TW_OTTL_EVENT, TW_OTTL_RESOURCE, TW_OTTL_SCOPE } tw_ottl_context;

typedef enum {
    TW_OTTL_TEXT,
    TW_OTTL_NUMBER,
    TW_OTTL_HEX,
    TW_OTTL_KIND_NAME,
    TW_OTTL_MAP,
    TW_OTTL_LIST,
} tw_ottl_form;

typedef struct {
    const char *name;
    tw_ottl_context context;
    tw_ottl_form form;
    uint32_t field, inner_field; /* the second is 0 unless the first is a message that holds it */
} tw_ottl_path;

/* NULL for a path that is not supported. */
const tw_ottl_path *tw_ottl_find_path(tw_ottl_context context, tw_str name);

typedef enum {
    TW_OTTL_LITERAL,
    TW_OTTL_PATH,
    TW_OTTL_INDEX,
    TW_OTTL_LEN,
    TW_OTTL_IS_MATCH,
    TW_OTTL_COMPARE,
    TW_OTTL_NOT,
    TW_OTTL_AND,
    TW_OTTL_OR,
} tw_ottl_operation;

/* How two values stand. A comparison is the set of these for which it holds. */
enum { TW_OTTL_LESS = 1, TW_OTTL_EQUAL = 2, TW_OTTL_GREATER = 4, TW_OTTL_UNLIKE = 8 };

typedef struct tw_ottl_node {
    tw_ottl_operation operation;
    struct tw_ottl_node *operands, *next;
    tw_value literal; /* also the key or position of an index */
    const tw_ottl_path *path;
    const tw_regex *pattern;
    unsigned holds_when;
} tw_ottl_node;

/* `context` is what a bare path means. NULL with TW_INVALID, naming what is wrong or unsupported.
 */
const tw_ottl_node *tw_ottl_parse(tw_arena *arena, tw_str condition, tw_ottl_context context,
                                  tw_error *err);
/* `event` is the bytes of one of the span's events, or empty. */
tw_match tw_ottl_test(const tw_ottl_node *condition, const tw_span *span, tw_str event);
