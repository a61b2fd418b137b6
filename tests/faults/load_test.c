/* Too much traffic, too many clients, and a long time. */
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/e2e/receivers.h"
#include "tests/faults/harness.h"

enum { MOST_ANON_KIB = 64 * 1024 };

Test(load, ten_times_what_is_taken_is_refused_in_bounded_memory)
{
    tw_rig *rig =
        tw_rig_start(tw_size(0, 1) ? "queue: {max_bytes: 16MiB}" : "queue: {max_messages: 50}",
                     TW_RIG_SCRIPTED_JUDGE);
    tw_test_ledger ledger = tw_test_ledger_of(rig);
    tw_mock_hold(rig->judge, 0);
    while (ledger.refused <= 9 * ledger.acknowledged) {
        tw_test_ledger_load(&ledger, 100, NULL);
        cr_assert(!ledger.unanswered && tw_engine_kib(rig, "RssAnon") < MOST_ANON_KIB);
    }
    tw_figure("%zu requests taken and %zu refused, in %zu MiB", ledger.acknowledged, ledger.refused,
              tw_engine_kib(rig, "RssAnon") / TW_KIB);
    tw_mock_release(rig->judge);
    tw_test_ledger_settle(&ledger);
    tw_test_ledger_load(&ledger, 20, NULL);
    tw_test_ledger_settle(&ledger);
    tw_rig_stop(rig);
}

Test(load, a_thousand_idle_clients_and_few_descriptors_hold_up_no_one)
{
    enum { CLIENTS = 1000, DESCRIPTORS = 256 };
    tw_rig *rig = tw_rig_open(TW_QUICK_RETRIES, TW_RIG_SCRIPTED_JUDGE);
    struct rlimit own;
    TW_ASSERT(getrlimit(RLIMIT_NOFILE, &own) == 0);
    TW_ASSERT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){own.rlim_max, own.rlim_max}) == 0);
    rig->limits[RLIMIT_NOFILE] = DESCRIPTORS;
    tw_rig_launch(rig);
    const char *addrs[] = {rig->api_addr, rig->otlp_http_addr, rig->otlp_grpc_addr};
    int clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++) {
        clients[i] = tw_socket_open(addrs[i % TW_COUNT(addrs)]);
        if (i % 2) tw_socket_send(clients[i], TW_STR("P"));
    }
    tw_test_ledger ledger = tw_test_ledger_of(rig);
    tw_test_ledger_load(&ledger, 50, NULL);
    tw_test_ledger_settle(&ledger);
    double start = tw_engine_cpu_seconds(rig);
    sleep(1);
    double spent = tw_engine_cpu_seconds(rig) - start;
    tw_figure("%.3f s of CPU in an idle second", spent);
    cr_assert_lt(spent, 0.25, "the engine spins");
    for (size_t i = 0; i < CLIENTS; i++) close(clients[i]);
    tw_rig_stop(rig);
}

/* On a new connection: runs of new agents with new tools, a quarter of which never get a root. */
static void send_strangers(tw_rig *rig, uint64_t first, size_t count)
{
    tw_arena arena = {0};
    tw_buf spans = {0};
    for (uint64_t trace = first; trace < first + count; trace++) {
        const char *name = tw_test_trace_hex(&arena, trace);
        tw_test_span_add(&spans,
                         (tw_test_span){trace, 2, 1, name, name, "TOOL", name, .output = name});
        if (trace % 4)
            tw_test_span_add(
                &spans, (tw_test_span){trace, 1, 0, name, name, "AGENT", name, .output = name});
    }
    tw_socket_reply reply = tw_socket_ask(&arena, rig->otlp_http_addr, "POST /v1/traces",
                                          TW_AS_PROTOBUF, tw_buf_str(&spans));
    cr_assert_eq(reply.status, 200, "%s", reply.body.ptr);
    tw_buf_fini(&spans);
    tw_arena_fini(&arena);
}

typedef struct {
    size_t anon_kib, descriptors, file_kib;
} footprint;

Test(load, memory_descriptors_and_disk_level_off)
{
    enum { RUNS_AT_ONCE = 20, PAUSE_MS = 100, SLACK_KIB = 2048, SLACK_DESCRIPTORS = 16 };
    tw_rig *rig = tw_rig_start("otlp: {idle_timeout: 100ms, max_wait: 200ms, root_wait: 300ms, "
                               "late_window: 300ms, span_max_age: 1s}\nreview: {max_age: 1s}",
                               TW_RIG_LOCAL_JUDGE);
    size_t rounds = tw_size(4, 15 * 60) * 1000 / PAUSE_MS;
    footprint halves[2];
    uint64_t runs = 0;
    for (footprint *half = halves; half < halves + TW_COUNT(halves); half++) {
        for (size_t i = 0; i < rounds; i++, runs += RUNS_AT_ONCE) {
            send_strangers(rig, runs + 1, RUNS_AT_ONCE);
            poll(NULL, 0, PAUSE_MS);
        }
        struct stat file;
        TW_ASSERT(stat(tw_store_file(rig), &file) == 0);
        *half = (footprint){tw_engine_kib(rig, "RssAnon"), tw_engine_descriptors(rig),
                            (size_t)file.st_size / TW_KIB};
        tw_figure("after %zu runs: %zu KiB of memory, %zu descriptors, %zu KiB of disk",
                  (size_t)runs, half->anon_kib, half->descriptors, half->file_kib);
    }
    cr_assert_lt(halves[1].anon_kib, halves[0].anon_kib * 5 / 4 + SLACK_KIB);
    cr_assert_lt(halves[1].file_kib, halves[0].file_kib * 5 / 4 + SLACK_KIB);
    cr_assert_lt(halves[1].descriptors, halves[0].descriptors + SLACK_DESCRIPTORS);
    tw_rig_await_metric(rig, "tailwise_decisions_total", NULL, (double)runs);
    tw_rig_stop(rig);
}
