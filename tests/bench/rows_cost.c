/* Rows that send a load and wait until all of it is decided and exported. */
#include "tests/bench/rows.h"
#include "tests/bench/sampler.h"

typedef struct {
    send_result sent;
    double cpu_seconds, kept_percent, commit_ms;
} trial;

static trial run_trial(sampler_options options, const bench_load *load, size_t senders)
{
    bench_sampler sampler = sampler_start(options, load);
    double cpu_before = process_cpu_seconds(&sampler.process);
    trial result = {.sent = sampler_send(&sampler, senders)};
    result.kept_percent = (double)sampler_await_decided(&sampler) * 100 / (double)load->traces;
    result.cpu_seconds = process_cpu_seconds(&sampler.process) - cpu_before;
    if (options.side == OURS) {
        result.commit_ms =
            sampler_metric(&sampler, "tailwise_store_commit_duration_seconds_sum", "")
            / sampler_metric(&sampler, "tailwise_store_commit_duration_seconds_count", "") * 1000;
        double judged = sampler_metric(&sampler, "tailwise_decisions_total", "_threshold\"")
                        + sampler_metric(&sampler, "tailwise_decisions_total", "\"random_floor\"");
        if (options.judge && judged != (double)(load->traces - load->should_keep_count))
            bench_fail("the judge read %.0f runs, not the %zu that no policy keeps", judged,
                       load->traces - load->should_keep_count);
    }
    sampler_stop(&sampler);
    return result;
}

static void against_collector(const bench_load *load, bool judge, double target)
{
    measure speed = {.name = BENCH_FORMAT("spans per CPU-second, %zu B each",
                                          load->protobuf_bytes / load->spans),
                     RATIO_AT_LEAST,
                     target};
    measure p50 = {.name = "ack p50, ms"}, p99 = {.name = "ack p99, ms"};
    measure kept = {.name = "traces kept, %"},
            refusals = {.name = "requests refused and sent again"};
    size_t refused = 0;
    for (size_t round = 0; round < bench.rounds; round++) {
        for (bench_side side = OURS; side < SIDES; side++) {
            if (!side_runs(side)) continue;
            sampler_options options = {side, .judge = judge && side == OURS};
            trial result = run_trial(options, load, USUAL_SENDERS);
            samples_add(&speed.of[side], (double)load->spans / result.cpu_seconds);
            samples_add(&p50.of[side], result.sent.ack_p50_ms);
            samples_add(&p99.of[side], result.sent.ack_p99_ms);
            samples_add(&kept.of[side], result.kept_percent);
            samples_add(&refusals.of[side], (double)result.sent.refusals);
            refused += result.sent.refusals;
        }
    }
    report(&speed);
    report(&p50);
    report(&p99);
    if (judge) report(&kept);
    if (refused) report(&refusals);
}

void row_agent(int transport)
{
    against_collector(load_make(AGENT_SPANS, AGENT_TRACES, (load_transport)transport), false, 2);
}

void row_small(int transport)
{
    against_collector(load_make(SMALL_SPANS, SMALL_TRACES, (load_transport)transport), false, 3);
}

void row_judge(int unused)
{
    (void)unused;
    against_collector(load_make(AGENT_SPANS, AGENT_TRACES, VIA_PROTOBUF), true, 1);
}

void row_article(int unused)
{
    (void)unused;
    span_shape shape = AGENT_SPANS;
    shape.as_article = true;
    against_collector(load_make(shape, AGENT_TRACES, VIA_PROTOBUF), false, 2);
}

static void against_plain_sync(const char *what, const bench_load *load)
{
    enum { SENDERS = 64 };
    measure speed = {.name = BENCH_FORMAT("%s spans acknowledged per second, 64 senders, 10 ms "
                                          "added to each sync against none",
                                          what),
                     RATIO_AT_LEAST,
                     0.5};
    measure commit = {.name = "mean commit, ms"};
    for (size_t round = 0; round < bench.rounds; round++) {
        for (bench_side column = OURS; column < SIDES; column++) {
            trial result =
                run_trial((sampler_options){OURS, .slow_sync = column == OURS}, load, SENDERS);
            samples_add(&speed.of[column], (double)load->spans / result.sent.seconds);
            samples_add(&commit.of[column], result.commit_ms);
        }
    }
    report(&speed);
    report(&commit);
}

void row_slow_sync(int unused)
{
    (void)unused;
    against_plain_sync("agent", load_make(AGENT_SPANS, 2 * AGENT_TRACES, VIA_PROTOBUF));
}

static void against_smaller(const char *what, const bench_load *larger, const bench_load *smaller)
{
    measure cost = {.name = BENCH_FORMAT("CPU µs per span, %s", what), RATIO_AT_MOST, 1.5};
    for (size_t round = 0; round < bench.rounds; round++) {
        for (bench_side column = OURS; column < SIDES; column++) {
            const bench_load *load = column == OURS ? larger : smaller;
            trial result = run_trial((sampler_options){.side = OURS}, load, USUAL_SENDERS);
            samples_add(&cost.of[column], result.cpu_seconds * 1e6 / (double)load->spans);
        }
    }
    report(&cost);
}

void row_more_spans(int unused)
{
    (void)unused;
    span_shape longer = AGENT_SPANS;
    longer.spans_per_trace *= 10;
    against_smaller("60 spans a trace against 6",
                    load_make(longer, AGENT_TRACES / 10, VIA_PROTOBUF),
                    load_make(AGENT_SPANS, AGENT_TRACES, VIA_PROTOBUF));
}

/* 300 attributes do not fit in 3 KB. Both loads get the size that they need, or the row would
 * measure the extra bytes too. */
void row_more_attributes(int unused)
{
    (void)unused;
    span_shape narrow = AGENT_SPANS;
    narrow.span_bytes = 10000;
    span_shape wide = narrow;
    wide.attributes *= 10;
    against_smaller("300 attributes against 30, both in 10 KB spans",
                    load_make(wide, AGENT_TRACES / 3, VIA_PROTOBUF),
                    load_make(narrow, AGENT_TRACES / 3, VIA_PROTOBUF));
}
