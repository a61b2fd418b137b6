/* The `observability` section, and where OTLP metrics pass through to. Text is never NULL. */
#pragma once

#include "core/base/str.h"

/* An OTLP/HTTP receiver. */
typedef struct {
    const char *endpoint; /* "" is off */
    const char *ca_file, *headers_env;
    tw_pairs headers; /* with those of `headers_env` merged in */
} tw_otlp_peer;

typedef enum { TW_SINK_STDOUT, TW_SINK_FILE, TW_SINK_OTLP } tw_sink_kind;

typedef struct {
    int kind; /* a tw_sink_kind */
    const char *path;
    tw_otlp_peer peer;
} tw_sink_options;

typedef struct {
    tw_sink_options *sinks;
    size_t sink_count;
    tw_otlp_peer metrics;
    tw_pairs resource_attributes;
    int64_t interval_ms;
} tw_telemetry_options;
