/* What one run shows, before it is compared with any other. Pure, and linear in the run's size. */
#pragma once

#include "core/trace/run.h"
#include "score/local/signs.h"
#include "score/local/words.h"

enum { TW_TERM_BITS = 15, TW_MAX_TERMS = 160 };

typedef enum { TW_TERMS_AGENT, TW_TERMS_STEPS, TW_TERMS_RESULT, TW_TERMS_ANSWER } tw_term_group;
enum { TW_TERM_GROUPS = TW_TERMS_ANSWER + 1 };

/* Hashed names and words, for labels to put weights on. Each group follows the one before. */
typedef struct {
    uint8_t counts[TW_TERM_GROUPS];
    uint16_t slots[TW_MAX_TERMS];
} tw_terms;

/* What is compared between runs of one request. */
typedef struct {
    uint64_t request; /* 0 when the run cannot be compared */
    uint64_t trace;   /* 0 without a trace id */
    tw_sketch answer, tools;
    size_t calls;
} tw_outline;

typedef struct {
    uint64_t agent;
    double values[TW_SIGN_COUNT];   /* NAN where the run does not tell */
    tw_str subjects[TW_SIGN_COUNT]; /* the tool or words behind an event, borrowed from the run */
    double size_emphasis; /* above 1 when a few sizes stand in for the text that is missing */
    tw_outline outline;
    tw_terms terms;
} tw_reading;

/* `scratch` holds nothing that the reading needs. */
void tw_reading_take(tw_reading *reading, tw_arena *scratch, const tw_run *run);
