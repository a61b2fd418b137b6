#include "tests/bench/send.h"

#include <stdatomic.h>

#include "core/base/clock.h"
#include "tests/bench/report.h"

enum { RETRY_MS = 50, GIVE_UP_SECONDS = 60 };

typedef struct {
    const bench_load *load;
    int port;
    double *latencies_ms;
    atomic_size_t next, refusals;
} sending;

static void *run_sender(void *context)
{
    sending *job = context;
    const bench_load *load = job->load;
    const send_client *client = load->transport == VIA_GRPC ? &send_grpc : &send_http;
    void *connection = client->open(job->port, load->transport);
    for (size_t i; (i = job->next++) < load->request_count;) {
        double start = tw_clock_seconds();
        while (!client->call(connection, load->requests[i])) {
            if (tw_clock_seconds() - start > GIVE_UP_SECONDS)
                bench_fail("request %zu was refused for %d s", i, GIVE_UP_SECONDS);
            job->refusals++;
            bench_pause_ms(RETRY_MS);
        }
        job->latencies_ms[i] = (tw_clock_seconds() - start) * 1000;
    }
    client->close(connection);
    return NULL;
}

send_result send_load(const bench_load *load, int port, size_t senders)
{
    sending job = {load, port, .latencies_ms = TW_NEW(&bench_arena, double, load->request_count)};
    double seconds = bench_in_parallel(senders, run_sender, &job);
    return (send_result){seconds, quantile_of(job.latencies_ms, load->request_count, 0.5),
                         quantile_of(job.latencies_ms, load->request_count, 0.99), job.refusals};
}
