/* One operation put to a System One server: the request, and what its reply means. Pure. */
#pragma once

#include "core/base/http_client.h"
#include "score/operations/options.h"

enum { TW_DIAGNOSTIC_VALUE, TW_BUSINESS_CRITICALITY, TW_KEEP_PROBABILITY, TW_OPERATION_SCORES };

#define TW_OPERATION_STATE_KEY TW_OPERATION_PREFIX "assessment.state"

/* For each score, its question and its span attribute. */
extern const struct tw_operation_score {
    const char *question, *attribute;
} tw_operation_scores[TW_OPERATION_SCORES];

typedef struct {
    double of[TW_OPERATION_SCORES];
} tw_scores;

typedef enum {
    TW_FAULT_NONE,
    TW_FAULT_OF_OPERATION, /* the server refused this request's content */
    TW_FAULT_OF_SERVICE,   /* any request would have failed */
    TW_FAULT_UNCLEAR,
} tw_assessment_fault;

typedef struct {
    tw_assessment_fault fault;
    tw_scores scores;
    int64_t input_tokens;
    tw_error error; /* holds a status or fixed words, never the URL or the reply's text */
    int64_t retry_after_ms;
} tw_assessment;

/* `state` is from tw_descriptor_state. The request's body lives in `arena`. */
tw_http_request tw_assessment_request(tw_arena *arena, const tw_operations_options *options,
                                      tw_str state);
tw_assessment tw_assessment_read(const tw_http_reply *reply);
