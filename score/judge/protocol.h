/* The wire formats of remote judges: questions into a request, and a reply into findings. Pure. */
#pragma once

#include "score/judge/judge.h"

/* A judge's answer to one question. */
typedef struct {
    double yes;             /* NAN unless it answered a yes/no question */
    const cJSON *choice;    /* the chosen option among the question's criteria, or NULL */
    const cJSON *runner_up; /* the likeliest other option, or NULL */
} tw_finding;

typedef struct {
    tw_finding *findings; /* one for each question asked */
    tw_str model;
    double latency_ms; /* as the judge reports it; NAN if it does not */
    int64_t input_tokens;
    bool truncated; /* it did not read the whole state */
} tw_reply;

typedef struct {
    const tw_judge *judge;
    tw_str state;
    tw_questions questions; /* at most the kind's questions_per_request */
    unsigned refused_extras;
} tw_request;

typedef struct {
    cJSON *(*encode)(tw_arena *arena, const tw_request *request);
    /* Fills in `reply`, whose findings start unanswered. */
    bool (*decode)(tw_arena *arena, const tw_request *request, const cJSON *body, tw_reply *reply,
                   tw_error *err);
} tw_protocol;

extern const tw_protocol tw_system_one, tw_logprobs;

/* Of the optional fields that tw_logprobs sends, those that an error message names. */
unsigned tw_logprobs_extras_named(tw_str message);
