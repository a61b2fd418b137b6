/* The `queue` settings that the store itself obeys. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { TW_COMPRESS_AUTO, TW_COMPRESS_ALWAYS, TW_COMPRESS_NEVER } tw_compression;

typedef struct {
    const char *dir;
    int64_t max_bytes;
    int compression; /* a tw_compression */
    int64_t kept_max_age_ms;
    bool shared;    /* a bridge replicates it; see replica.h */
    bool preserves; /* for a command: nothing expires, is shed or is salvaged */
} tw_store_options;

/* The `otlp` settings that say when a trace is looked at, and how long it is remembered. */
typedef struct {
    int64_t idle_timeout_ms, max_wait_ms, root_wait_ms, late_window_ms, span_max_age_ms;
    int64_t after_root_ms; /* a look this soon after the root arrives; 0 is off */
} tw_trace_timing;
