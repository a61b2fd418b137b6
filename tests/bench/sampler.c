#include "tests/bench/sampler.h"

#include <signal.h>
#include <stdlib.h>

#include "core/base/http_client.h"
#include "core/base/json.h"

enum { PATIENCE_SECONDS = 120 };

/* Room for every trace, so that the Collector evicts none; tailwise ignores the hints. */
static const char *sampling_block(const bench_sampler *self)
{
    return BENCH_FORMAT("    decision_wait: %s\n"
                        "    num_traces: %zu\n"
                        "    sample_on_first_match: %s\n%s",
                        self->options.hold ? "30m" : "2s", self->load->traces + 1,
                        self->load->shape.as_article ? "false" : "true",
                        spans_policies(&self->load->shape, self->options.side == PEER));
}

static void start_collector(bench_sampler *self)
{
    static const char path[] = BENCH_WORK_DIR "/otelcol.yaml";
    self->http_port = bench_free_port();
    do self->grpc_port = bench_free_port();
    while (self->grpc_port == self->http_port);
    bench_write_file(
        path, tw_str_format(&bench_arena,
                            "receivers:\n"
                            "  otlp:\n"
                            "    protocols:\n"
                            "      http: {endpoint: '127.0.0.1:%d'}\n"
                            "      grpc: {endpoint: '127.0.0.1:%d'}\n"
                            "processors:\n"
                            "  tail_sampling:\n%s"
                            "exporters:\n"
                            "  otlp_http:\n"
                            "    traces_endpoint: %s\n"
                            "    compression: none\n"
                            "    sending_queue:\n"
                            "      queue_size: 100000\n"
                            "      block_on_overflow: true\n"
                            "      batch: {sizer: items, min_size: 512, flush_timeout: 200ms}\n"
                            "service:\n"
                            "  telemetry: {logs: {level: warn}, metrics: {level: none}}\n"
                            "  pipelines:\n"
                            "    traces: {receivers: [otlp], processors: [tail_sampling], "
                            "exporters: [otlp_http]}\n",
                            self->http_port, self->grpc_port, sampling_block(self),
                            sink_url(self->sink)));
    const char *argv[] = {BENCH_PEERS_DIR "/otelcol", "--config", path, NULL};
    /* Collecting garbage less often saves it up to a third of its CPU, and costs memory. */
    self->process = process_start("otelcol", argv, self->options.hold ? NULL : "GOGC=400");
    process_await_port(&self->process, self->http_port);
    process_await_port(&self->process, self->grpc_port);
}

static int port_in(const cJSON *line, const char *key)
{
    const char *address = cJSON_GetStringValue(tw_json_get(line, key));
    const char *colon = address ? strrchr(address, ':') : NULL;
    if (!colon) bench_fail("tailwise did not log its %s", key);
    return (int)strtol(colon + 1, NULL, 10);
}

static const cJSON *find_start_line(const char *log)
{
    for (tw_str rest = bench_read_file(log); rest.len;) {
        const cJSON *line = tw_json_parse(&bench_arena, tw_str_split(&rest, TW_STR("\n")), NULL);
        if (tw_json_text_is(tw_json_get(line, "msg"), "tailwise starting")) return line;
    }
    return NULL;
}

static void start_tailwise(bench_sampler *self)
{
    static const char path[] = BENCH_WORK_DIR "/tailwise.yaml";
    bench_write_file(path,
                     tw_str_format(&bench_arena,
                                   "server: {addr: '127.0.0.1:0'}\n"
                                   "otlp: {http_addr: '127.0.0.1:0', grpc_addr: '127.0.0.1:0'}\n"
                                   "queue: {store_dir: '" BENCH_STORE_DIR "'}\n"
                                   "scorer: {kind: %s}\n"
                                   "exporters: [{name: sink, endpoint: '%s'}]\n"
                                   "tail_sampling:\n%s%s",
                                   self->options.judge ? "local" : "none", sink_url(self->sink),
                                   sampling_block(self),
                                   self->options.more_yaml ? self->options.more_yaml : ""));
    const char *argv[] = {TW_BINARY_DIR "/tailwise", "-config", path, NULL};
    double start = tw_clock_seconds();
    self->process = process_start(
        "tailwise", argv,
        self->options.slow_sync ? "LD_PRELOAD=" TW_BINARY_DIR "/libslow_sync.so" : NULL);
    const cJSON *line;
    while (!(line = find_start_line(self->process.log))) {
        process_expect_alive(&self->process, start + PATIENCE_SECONDS);
        bench_pause_ms(2);
    }
    self->ready_seconds = tw_clock_seconds() - start;
    self->api_port = port_in(line, "addr");
    self->http_port = port_in(line, "otlp_http_addr");
    self->grpc_port = port_in(line, "otlp_grpc_addr");
}

bench_sampler sampler_start(sampler_options options, const bench_load *load)
{
    bench_sampler self = {.options = options, .load = load, .sink = sink_start(load)};
    if (!options.resume) bench_clear_store();
    if (options.side == PEER) {
        start_collector(&self);
        return self;
    }
    start_tailwise(&self);
    process_profile_begin(self.process.pid);
    return self;
}

send_result sampler_send(const bench_sampler *sampler, size_t senders)
{
    bool grpc = sampler->load->transport == VIA_GRPC;
    return send_load(sampler->load, grpc ? sampler->grpc_port : sampler->http_port, senders);
}

/* What a judge keeps is not known ahead, so the back end cannot tell when it has finished. */
static void await_judge(const bench_sampler *self)
{
    double deadline = tw_clock_seconds() + PATIENCE_SECONDS;
    while (sampler_metric(self, "tailwise_decisions_total", "") < (double)self->load->traces
           || sampler_metric(self, "tailwise_queue_depth", "") > 0) {
        process_expect_alive(&self->process, deadline);
        bench_pause_ms(200);
    }
}

size_t sampler_await_decided(const bench_sampler *sampler)
{
    sink_await_kept(sampler->sink, sampler->process.name);
    if (sampler->options.judge) await_judge(sampler);
    process_await_rest(&sampler->process);
    return sink_check(sampler->sink, sampler->process.name, sampler->options.judge);
}

void sampler_stop(const bench_sampler *sampler)
{
    process_profile_end();
    process_end(&sampler->process, SIGKILL);
    sink_stop(sampler->sink);
}

double sampler_metric(const bench_sampler *sampler, const char *name, const char *label)
{
    tw_http *http = tw_http_open();
    tw_http_request request = {.url =
                                   BENCH_FORMAT("http://127.0.0.1:%d/metrics", sampler->api_port),
                               .timeout_ms = 10000,
                               .max_reply_bytes = 16 * TW_MIB};
    tw_http_reply reply = tw_http_call(http, &bench_arena, &request);
    tw_http_close(http);
    if (reply.status != 200)
        bench_fail("/metrics answered %ld %s", reply.status, reply.error.message);
    double sum = 0;
    while (reply.body.len) {
        tw_str line = tw_str_split(&reply.body, TW_STR("\n"));
        if (tw_str_starts(line, tw_str_of(name))
            && (!label[0] || tw_str_find(line, tw_str_of(label))))
            sum += strtod(memrchr(line.ptr, ' ', line.len), NULL);
    }
    return sum;
}
