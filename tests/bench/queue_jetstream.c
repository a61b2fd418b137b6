#include <signal.h>
#include <stdlib.h>

#include "tests/bench/process.h"
#include "tests/bench/queue_load.h"

double queue_on_jetstream(const queue_load *load, bool sync_always)
{
    static const char config[] = BENCH_WORK_DIR "/nats.conf", text[] = BENCH_WORK_DIR "/text";
    int port = bench_free_port();
    bench_clear_store();
    bench_write_file(text, load->text);
    bench_write_file(config, tw_str_format(&bench_arena,
                                           "listen: '127.0.0.1:%d'\nmax_pending: 512MB\n"
                                           "jetstream {store_dir: '" BENCH_STORE_DIR "'%s}\n",
                                           port, sync_always ? ", sync_interval: always" : ""));
    const char *serve[] = {BENCH_PEERS_DIR "/nats-server", "-c", config, NULL};
    bench_process server = process_start("nats-server", serve, NULL);
    process_await_port(&server, port);

    const char *drive[] = {(BENCH_PEERS_DIR "/jetstream-load"),
                           BENCH_FORMAT("-port=%d", port),
                           BENCH_FORMAT("-text=%s", text),
                           BENCH_FORMAT("-bytes=%zu", load->message_bytes),
                           BENCH_FORMAT("-publishers=%d", QUEUE_PUBLISHERS),
                           BENCH_FORMAT("-backlog=%d", QUEUE_BACKLOG),
                           BENCH_FORMAT("-for=%dms", (int)load->publish_ms),
                           BENCH_FORMAT("-no-wait=%d", load->no_wait),
                           BENCH_FORMAT("-lazy=%d", !sync_always),
                           NULL};
    bench_process client = process_start("jetstream-load", drive, NULL);
    if (process_end(&client, 0) != 0) bench_fail("jetstream-load failed; see %s", client.log);
    process_end(&server, SIGKILL);
    return strtod(bench_read_file(client.log).ptr, NULL);
}
