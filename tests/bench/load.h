/* A seeded load, encoded ahead of time so that sending it costs little. */
#pragma once

#include "core/base/id_map.h"
#include "tests/bench/spans.h"

typedef enum { VIA_PROTOBUF, VIA_GZIP, VIA_JSON, VIA_GRPC } load_transport;

typedef struct {
    span_shape shape;
    load_transport transport;
    tw_str *requests;
    size_t request_count, traces, spans, protobuf_bytes;
    tw_id_map numbers; /* of the traces, by load_key */
    bool *should_keep; /* by number */
    size_t should_keep_count;
} bench_load;

/* About `traces`, fewer with --quick, in batches of 512 spans that mix many traces. */
const bench_load *load_make(span_shape shape, size_t traces, load_transport transport);
uint64_t load_key(tw_trace_id id);
