/* The `jevtraces` block: the settings of the Collector processor of that name, as they are. */
#pragma once

#include "core/base/settings.h"

enum { TW_OPERATION_MAX_KEYS = 64, TW_OPERATION_MAX_TEXT_BYTES = 512 };

/* Span attributes under this prefix are ours to write. */
#define TW_OPERATION_PREFIX "jevtraces."

/* Attribute keys that may be sent. */
typedef struct {
    tw_str keys[TW_OPERATION_MAX_KEYS]; /* sorted, each once */
    size_t count;
    uint64_t by_length[64]; /* a bit for each key, under its length modulo 64 */
} tw_allow_list;

typedef enum { TW_OPERATIONS_ANNOTATE, TW_OPERATIONS_ADAPTIVE } tw_operations_mode;

typedef struct {
    tw_operations_mode mode;
    const char *url, *model;
    tw_pairs headers;
    int64_t timeout_ms, min_interval_ms, score_ttl_ms, slow_span_ms;
    int64_t queue_size, workers, cache_size, max_state_bytes;
    bool include_span_name;
    tw_str *protected_names; /* sorted */
    size_t protected_count;
    tw_allow_list resource_keys, span_keys;
} tw_operations_options;

/* Lives as long as `problems->arena`. NULL when `block` is NULL or has problems. */
const tw_operations_options *tw_operations_options_read(const cJSON *block, tw_problems *problems);

bool tw_operations_protects(const tw_operations_options *options, tw_str span_name);
