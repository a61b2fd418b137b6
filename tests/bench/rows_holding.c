/* Rows in which traces wait undecided, or there are none. */
#include "tests/bench/rows.h"
#include "tests/bench/sampler.h"

static void expect_all_open(const bench_sampler *sampler)
{
    double open = sampler_metric(sampler, "tailwise_traces_open", "");
    if (open != (double)sampler->load->traces)
        bench_fail("tailwise holds %.0f open traces, not %zu", open, sampler->load->traces);
}

static bench_sampler start_holding(bench_side side, const bench_load *load)
{
    bench_sampler sampler = sampler_start((sampler_options){side, .hold = true}, load);
    sampler_send(&sampler, USUAL_SENDERS);
    if (side == OURS) expect_all_open(&sampler);
    return sampler;
}

/* Proves that nothing held was lost: with a short wait, the same store must yield every trace that
 * the policies keep. Returns the CPU seconds that took, the start included. */
static double decide_what_was_held(const bench_load *load)
{
    bench_sampler sampler = sampler_start((sampler_options){OURS, .resume = true}, load);
    sampler_await_decided(&sampler);
    double cpu_seconds = process_cpu_seconds(&sampler.process);
    sampler_stop(&sampler);
    return cpu_seconds;
}

static void measure_memory(const bench_load *load, measure anonymous, size_t rounds, bool with_peer)
{
    enum { SETTLE_MS = 2000 };
    measure busy = {.name = "anonymous MB at the last acknowledgement"};
    measure total = {.name = "total RSS, MB"};
    for (size_t round = 0; round < rounds; round++) {
        for (bench_side side = OURS; side < SIDES; side++) {
            if (!side_runs(side) || (side == PEER && !with_peer)) continue;
            bench_sampler sampler = start_holding(side, load);
            samples_add(&busy.of[side], process_megabytes(&sampler.process, "RssAnon"));
            bench_pause_ms(SETTLE_MS);
            samples_add(&anonymous.of[side], process_megabytes(&sampler.process, "RssAnon"));
            samples_add(&total.of[side], process_megabytes(&sampler.process, "VmRSS"));
            sampler_stop(&sampler);
        }
    }
    report(&anonymous);
    report(&busy);
    report(&total);
}

void row_memory(int unused)
{
    (void)unused;
    const bench_load *load = load_make(AGENT_SPANS, 50000, VIA_PROTOBUF);
    measure anonymous = {.name =
                             BENCH_FORMAT("anonymous MB holding %zu agent traces", load->traces),
                         RATIO_AT_MOST,
                         0.1};
    measure_memory(load, anonymous, bench.rounds, true);
}

void row_open(int unused)
{
    (void)unused;
    const bench_load *load = load_make(SMALL_SPANS, 500000, VIA_PROTOBUF);
    measure anonymous = {
        .name = BENCH_FORMAT("anonymous MB holding %zu traces of 6 small spans", load->traces),
        AT_MOST,
        128};
    measure_memory(load, anonymous, 1, false);
    decide_what_was_held(load);
}

void row_restart(int unused)
{
    (void)unused;
    const bench_load *load = load_make(AGENT_SPANS, 112000, VIA_PROTOBUF);
    measure ready = {.name = BENCH_FORMAT("seconds until ready after a kill with %.2f GB pending",
                                          (double)load->protobuf_bytes / 1e9),
                     AT_MOST,
                     1};
    bench_sampler sampler = start_holding(OURS, load);
    for (size_t round = 0; round < bench.rounds; round++) {
        sampler_stop(&sampler);
        sampler = sampler_start((sampler_options){OURS, .hold = true, .resume = true}, load);
        samples_add(&ready.of[OURS], sampler.ready_seconds);
        process_await_rest(&sampler.process);
        expect_all_open(&sampler);
    }
    sampler_stop(&sampler);
    report(&ready);
    decide_what_was_held(load);
}

void row_backlog(int unused)
{
    (void)unused;
    const bench_load *loads[] = {load_make(SMALL_SPANS, 300000, VIA_PROTOBUF),
                                 load_make(SMALL_SPANS, 30000, VIA_PROTOBUF)};
    measure cost = {.name = BENCH_FORMAT("CPU µs per span to hold, restart and decide %zu traces "
                                         "against %zu",
                                         loads[0]->traces, loads[1]->traces),
                    RATIO_AT_MOST,
                    1.5};
    for (size_t round = 0; round < bench.rounds; round++) {
        for (bench_side column = OURS; column < SIDES; column++) {
            bench_sampler sampler = start_holding(OURS, loads[column]);
            process_await_rest(&sampler.process);
            double cpu_seconds = process_cpu_seconds(&sampler.process);
            sampler_stop(&sampler);
            cpu_seconds += decide_what_was_held(loads[column]);
            samples_add(&cost.of[column], cpu_seconds * 1e6 / (double)loads[column]->spans);
        }
    }
    report(&cost);
}

void row_idle(int unused)
{
    (void)unused;
    enum { SETTLE_MS = 1000, WATCH_MS = 5000 };
    const bench_load *nothing = load_make(SMALL_SPANS, 0, VIA_PROTOBUF);
    measure total = {.name = "total RSS, MB", AT_MOST, 15}, anonymous = {.name = "anonymous MB"};
    measure wakes = {.name = "wake-ups in 5 s", AT_MOST, 0};
    for (bench_side side = OURS; side < SIDES; side++) {
        if (!side_runs(side)) continue;
        bench_sampler sampler = sampler_start((sampler_options){side, .judge = true}, nothing);
        bench_pause_ms(SETTLE_MS);
        double sleeps_before = process_sleeps(&sampler.process);
        bench_pause_ms(WATCH_MS);
        samples_add(&wakes.of[side], process_sleeps(&sampler.process) - sleeps_before);
        samples_add(&total.of[side], process_megabytes(&sampler.process, "VmRSS"));
        samples_add(&anonymous.of[side], process_megabytes(&sampler.process, "RssAnon"));
        sampler_stop(&sampler);
    }
    report(&total);
    report(&anonymous);
    report(&wakes);
}
