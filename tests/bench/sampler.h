/* tailwise or the Collector, started on loopback with the same tail_sampling block. */
#pragma once

#include "tests/bench/process.h"
#include "tests/bench/report.h"
#include "tests/bench/send.h"
#include "tests/bench/sink.h"

typedef struct {
    bench_side side;
    bool judge;            /* tailwise: the local judge reads the runs that no policy keeps */
    bool slow_sync;        /* tailwise: each sync takes 10 ms more */
    bool resume;           /* tailwise: on the store that the last one left */
    bool hold;             /* waits so long that nothing is decided */
    const char *more_yaml; /* tailwise: further lines of its configuration, or NULL */
} sampler_options;

typedef struct {
    sampler_options options;
    const bench_load *load;
    bench_sink *sink;
    bench_process process;
    int api_port, http_port, grpc_port;
    double ready_seconds; /* from its start until it listened */
} bench_sampler;

enum { USUAL_SENDERS = 4 };

bench_sampler sampler_start(sampler_options options, const bench_load *load);
send_result sampler_send(const bench_sampler *sampler, size_t senders);
/* Waits until every trace is decided and exported, and fails unless the right ones were kept.
 * Returns how many were. */
size_t sampler_await_decided(const bench_sampler *sampler);
/* With SIGKILL. */
void sampler_stop(const bench_sampler *sampler);
/* The sum of tailwise's series that start with `name` and contain `label`, which may be "". */
double sampler_metric(const bench_sampler *sampler, const char *name, const char *label);
