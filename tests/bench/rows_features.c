/* Rows that set tailwise with a feature against tailwise without it. */
#include "tests/bench/rows.h"
#include "tests/bench/sampler.h"
#include "tests/support/mock_server.h"

typedef struct {
    const char *name, *yaml_with, *yaml_without;
    /* A counter that must reach this share of the spans with the feature, and stay 0 without. */
    const char *metric;
    double least_share;
} feature;

/* Sends some of the load's requests, and returns about how many spans they hold. */
static double send_part(const bench_sampler *sampler, size_t first, size_t end)
{
    bench_load part = *sampler->load;
    part.requests += first;
    part.request_count = end - first;
    send_load(&part, sampler->http_port, USUAL_SENDERS);
    size_t bytes = 0;
    for (size_t i = 0; i < part.request_count; i++) bytes += part.requests[i].len;
    return (double)part.spans * (double)bytes / (double)part.protobuf_bytes;
}

/* The first third of the load fills any cache, and is decided before the rest is measured. */
static double cpu_microseconds(const feature *tried, bool is_on, const bench_load *load)
{
    enum { DECIDED_MS = 3000 };
    bench_sampler sampler = sampler_start(
        (sampler_options){OURS, .more_yaml = is_on ? tried->yaml_with : tried->yaml_without}, load);
    send_part(&sampler, 0, load->request_count / 3);
    bench_pause_ms(DECIDED_MS);
    process_await_rest(&sampler.process);
    double count_before = sampler_metric(&sampler, tried->metric, "");
    double cpu_before = process_cpu_seconds(&sampler.process);
    double spans = send_part(&sampler, load->request_count / 3, load->request_count);
    sampler_await_decided(&sampler);
    double seconds = process_cpu_seconds(&sampler.process) - cpu_before;
    double count = sampler_metric(&sampler, tried->metric, "") - count_before;
    if (is_on ? count < tried->least_share * spans : count > 0)
        bench_fail("%s rose by %.0f over %.0f spans %s %s", tried->metric, count, spans,
                   is_on ? "with" : "without", tried->name);
    sampler_stop(&sampler);
    return seconds * 1e6 / spans;
}

static void against_without(feature tried, span_shape shape)
{
    const bench_load *load =
        load_make(shape, shape.agent ? AGENT_TRACES : SMALL_TRACES, VIA_PROTOBUF);
    measure cost = {.name = BENCH_FORMAT("CPU µs per span of %zu B, with %s against without",
                                         load->protobuf_bytes / load->spans, tried.name),
                    RATIO_AT_MOST,
                    4.0 / 3};
    for (size_t round = 0; round < bench.rounds; round++)
        for (bench_side column = OURS; column < SIDES; column++)
            samples_add(&cost.of[column], cpu_microseconds(&tried, column == OURS, load));
    report(&cost);
}

void row_redact(int is_agent)
{
    span_shape shape = is_agent ? AGENT_SPANS : SMALL_SPANS;
    shape.has_email = true;
    against_without((feature){"the four built-ins",
                              "redact:\n"
                              "  - {builtin: email, action: mask}\n"
                              "  - {builtin: card, action: mask}\n"
                              "  - {builtin: iban, action: mask}\n"
                              "  - {builtin: secret, action: mask}\n",
                              .metric = "tailwise_redactions_total", .least_share = 0.1},
                    shape);
}

static tw_mock_reply assess(void *context, tw_arena *arena, const tw_mock_request *request)
{
    (void)context, (void)arena, (void)request;
#define LOW "{\"type\":\"noul\",\"noul\":0.05}"
    return (tw_mock_reply){200,
                           .body = TW_STR("{\"answers\":{\"diagnostic_value\":" LOW
                                          ",\"business_criticality\":" LOW ",\"keep\":" LOW "}}")};
}

/* With no pause between assessments and no span too slow, most spans are given scores, which is
 * the most work that annotation does. */
void row_jevtraces(int is_agent)
{
    tw_mock *judge = tw_mock_start(assess, NULL);
    against_without(
        (feature){"annotation",
                  BENCH_FORMAT("jevtraces: {base_url: '%s', min_inference_interval: 1ms, "
                               "slow_span_threshold: 1m, queue_size: 10000}\n",
                               tw_mock_url(judge, "")),
                  .metric = "jevtraces_spans_annotated", .least_share = 0.5},
        is_agent ? AGENT_SPANS : SMALL_SPANS);
    tw_mock_stop(judge);
}

void row_traffic_metrics(int unused)
{
    (void)unused;
    against_without((feature){"metrics per operation",
                              .yaml_without = "traffic: {metrics: false}\n",
                              .metric = "tailwise_operation_requests_total", .least_share = 0.15},
                    SMALL_SPANS);
}
