/* Seeded OTLP messages for property tests, written as protobuf and as OTLP/JSON side by side. */
#pragma once

#include "core/trace/otlp_schema.h"

typedef struct {
    uint64_t state; /* the seed */
    tw_buf protobuf, json;
} tw_generator;

/* From 0 to `bound` - 1. */
uint64_t tw_generator_below(tw_generator *generator, uint64_t bound);
/* Replaces both buffers with one request. Its fields come in any order, its items belong to a few
 * traces, and some have ids that are missing or malformed. */
void tw_generator_request(tw_generator *generator, tw_signal signal);
void tw_generator_fini(tw_generator *generator);
