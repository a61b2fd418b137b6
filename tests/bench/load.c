#include "tests/bench/load.h"

#include "core/base/compress.h"
#include "tests/bench/otlp_text.h"

/* A hundred runs under way at once put about 180 traces in a batch. */
enum { BATCH_SPANS = 512, UNDER_WAY = 100 };

typedef struct {
    bench_load *load;
    uint64_t random;
    span_trace open[UNDER_WAY];
    size_t open_count, begun;
} generator;

uint64_t load_key(tw_trace_id id)
{
    uint64_t key;
    memcpy(&key, &id, sizeof key);
    return key;
}

static bool top_up(generator *self)
{
    bench_load *load = self->load;
    for (; self->open_count < UNDER_WAY && self->begun < load->traces; self->begun++) {
        span_trace trace = self->open[self->open_count++] = spans_begin_trace(&self->random);
        tw_id_map_add(&load->numbers, &bench_arena, load_key(trace.id), self->begun);
        load->should_keep[self->begun] = spans_should_be_kept(&trace, &load->shape);
        load->should_keep_count += load->should_keep[self->begun];
    }
    return self->open_count > 0;
}

static void put_batch(generator *self, tw_buf *out)
{
    const span_shape *shape = &self->load->shape;
    size_t resource = tw_wire_open(out, TW_FIELD_RESOURCES);
    spans_put_resource(out);
    size_t scope = tw_wire_open(out, TW_FIELD_CHILDREN);
    spans_put_scope(out, shape);
    for (size_t i = 0; i < BATCH_SPANS && top_up(self); i++) {
        span_trace *trace = &self->open[bench_below(&self->random, self->open_count)];
        size_t span = tw_wire_open(out, TW_FIELD_CHILDREN);
        spans_put_next(out, trace, shape);
        tw_wire_close(out, span);
        if (trace->written == shape->spans_per_trace) *trace = self->open[--self->open_count];
    }
    tw_wire_close(out, scope);
    tw_wire_close(out, resource);
}

static tw_str encode(tw_str protobuf, load_transport transport)
{
    tw_buf body = {0};
    uint32_t length = __builtin_bswap32((uint32_t)protobuf.len);
    switch (transport) {
    case VIA_PROTOBUF: return tw_str_copy(&bench_arena, protobuf);
    case VIA_GZIP: tw_compress(&body, TW_ENCODING_GZIP, protobuf); break;
    case VIA_JSON: otlp_text_put(&body, protobuf); break;
    case VIA_GRPC:
        tw_buf_byte(&body, 0);
        tw_buf_put(&body, &length, sizeof length);
        tw_buf_add(&body, protobuf);
        break;
    }
    return tw_buf_finish(&body, &bench_arena);
}

const bench_load *load_make(span_shape shape, size_t traces, load_transport transport)
{
    bench_load *load = TW_NEW(&bench_arena, bench_load, 1);
    *load = (bench_load){.shape = shape, .transport = transport, .traces = traces / bench.shrink};
    load->spans = load->traces * shape.spans_per_trace;
    load->should_keep = TW_NEW(&bench_arena, bool, load->traces);
    generator source = {.load = load};
    tw_buf batch = {0};
    for (; top_up(&source); batch.len = 0) {
        put_batch(&source, &batch);
        load->protobuf_bytes += batch.len;
        tw_str request = encode(tw_buf_str(&batch), transport);
        *TW_PUSH(&bench_arena, load->requests, load->request_count) = request;
    }
    tw_buf_fini(&batch);
    return load;
}
