#include "core/base/buf.h"
#include "tests/bench/queue_load.h"
#include "tests/bench/report.h"
#include "tests/bench/rows.h"

/* Our publishers always wait for the sync. JetStream's get whichever way is faster. */
static double jetstream_at_best(const queue_load *load, bool sync_always)
{
    double waiting = queue_on_jetstream(load, (jetstream_mode){sync_always, .no_wait = false});
    double not_waiting = queue_on_jetstream(load, (jetstream_mode){sync_always, .no_wait = true});
    return TW_MAX(waiting, not_waiting);
}

void row_queue(int message_bytes)
{
    tw_buf text = {0};
    for (size_t offset = 0; text.len < 32 * TW_MIB;)
        tw_buf_add(&text, text_take(&offset, 64 * TW_KIB));
    queue_load load = {tw_buf_finish(&text, &bench_arena), (size_t)message_bytes,
                       1500 / (int64_t)bench.shrink};
    measure fastest = {
        .name = "messages per second, against JetStream unsynced", RATIO_AT_LEAST, 2};
    measure synced = {.name = "the same, against sync_interval: always", RATIO_AT_LEAST, 5};
    for (size_t round = 0; round < bench.rounds; round++) {
        if (side_runs(OURS)) samples_add(&fastest.of[OURS], queue_on_store(&load));
        if (!side_runs(PEER)) continue;
        samples_add(&fastest.of[PEER], jetstream_at_best(&load, false));
        samples_add(&synced.of[PEER], jetstream_at_best(&load, true));
    }
    synced.of[OURS] = fastest.of[OURS];
    report(&fastest);
    if (side_runs(PEER)) report(&synced);
}
