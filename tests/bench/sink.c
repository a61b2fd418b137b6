#include "tests/bench/sink.h"

#include <stdatomic.h>

#include "core/trace/trace.h"
#include "tests/support/mock_server.h"

struct bench_sink {
    const bench_load *load;
    tw_mock *server;
    atomic_size_t *spans_of;
    atomic_size_t whole; /* of the traces that should be kept */
    size_t awaited;
};

static void count_trace(bench_sink *self, const tw_trace *trace)
{
    const bench_load *load = self->load;
    size_t number;
    if (!tw_id_map_get(&load->numbers, load_key(trace->id), &number))
        bench_fail("the back end got a trace that was never sent");
    size_t spans = atomic_fetch_add(&self->spans_of[number], trace->span_count) + trace->span_count;
    self->whole += load->should_keep[number] && spans == load->shape.spans_per_trace;
}

static tw_mock_reply receive(void *context, tw_arena *lasting, const tw_mock_request *request)
{
    (void)lasting;
    tw_arena arena = {0};
    tw_error err;
    tw_trace_set set = {0};
    tw_otlp_body body = {.bytes = request->body};
    const char *encoding = tw_mock_header(request, "Content-Encoding");
    bench_require((!encoding || tw_encoding_parse(tw_str_of(encoding), &body.encoding, &err))
                      && tw_trace_set_add(&set, &arena, &body, &err),
                  &err);
    for (size_t i = 0; i < set.count; i++) count_trace(context, &set.traces[i]);
    tw_arena_fini(&arena);
    return (tw_mock_reply){.status = 200, .content_type = "application/x-protobuf"};
}

bench_sink *sink_start(const bench_load *load)
{
    bench_sink *self = TW_NEW(&bench_arena, bench_sink, 1);
    self->load = load;
    self->spans_of = TW_NEW(&bench_arena, atomic_size_t, load->traces);
    self->server = tw_mock_start(receive, self);
    return self;
}

void sink_stop(bench_sink *sink)
{
    tw_mock_stop(sink->server);
}

const char *sink_url(bench_sink *sink)
{
    return tw_mock_url(sink->server, "/v1/traces");
}

static bool has_advanced(void *context)
{
    bench_sink *self = context;
    return self->whole > self->awaited;
}

void sink_await_kept(bench_sink *sink, const char *who)
{
    while ((sink->awaited = sink->whole) < sink->load->should_keep_count)
        if (!tw_mock_await_that(sink->server, has_advanced, sink))
            bench_fail("%s exported only %zu of the %zu traces that the policies keep", who,
                       sink->awaited, sink->load->should_keep_count);
}

size_t sink_check(bench_sink *sink, const char *who, bool others_allowed)
{
    const bench_load *load = sink->load;
    size_t kept = 0, unwanted = 0, damaged = 0;
    for (size_t i = 0; i < load->traces; i++) {
        if (sink->spans_of[i] == 0) continue;
        kept++;
        unwanted += !load->should_keep[i] && !others_allowed;
        damaged += sink->spans_of[i] != load->shape.spans_per_trace;
    }
    if (unwanted || damaged)
        bench_fail("%s exported %zu traces that no policy keeps, and %zu with spans missing or "
                   "repeated",
                   who, unwanted, damaged);
    return kept;
}
