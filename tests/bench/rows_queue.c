#include "core/base/buf.h"
#include "tests/bench/queue_load.h"
#include "tests/bench/report.h"
#include "tests/bench/rows.h"

typedef enum { ON_STORE, ON_JETSTREAM, ON_SYNCED_JETSTREAM } queue_kind;

typedef struct {
    double waiting, best;
} queue_rates;

/* Every side is tried with publishers that wait for each confirmation, and with ones that do not.
 */
static queue_rates try_both_ways(queue_load load, queue_kind kind)
{
    double rates[2];
    for (size_t no_wait = 0; no_wait < TW_COUNT(rates); no_wait++) {
        load.no_wait = no_wait;
        rates[no_wait] = kind == ON_STORE ? queue_on_store(&load)
                                          : queue_on_jetstream(&load, kind == ON_SYNCED_JETSTREAM);
    }
    return (queue_rates){rates[0], TW_MAX(rates[0], rates[1])};
}

void row_queue(int message_bytes)
{
    tw_buf text = {0};
    for (size_t offset = 0; text.len < 32 * TW_MIB;)
        tw_buf_add(&text, text_take(&offset, 64 * TW_KIB));
    queue_load load = {tw_buf_finish(&text, &bench_arena), (size_t)message_bytes,
                       .publish_ms = 1500 / (int64_t)bench.shrink};
    measure fastest = {
        .name = "messages per second, against JetStream unsynced", RATIO_AT_LEAST, 2};
    measure synced = {.name = "the same, against sync_interval: always", RATIO_AT_LEAST, 5};
    measure waiting = {.name = "against unsynced, each publisher waiting for its confirmation"};
    for (size_t round = 0; round < bench.rounds; round++) {
        for (bench_side side = OURS; side < SIDES; side++) {
            if (!side_runs(side)) continue;
            queue_rates rates = try_both_ways(load, side == OURS ? ON_STORE : ON_JETSTREAM);
            samples_add(&fastest.of[side], rates.best);
            samples_add(&waiting.of[side], rates.waiting);
        }
        if (side_runs(PEER))
            samples_add(&synced.of[PEER], try_both_ways(load, ON_SYNCED_JETSTREAM).best);
    }
    synced.of[OURS] = fastest.of[OURS];
    report(&fastest);
    if (side_runs(PEER)) report(&synced);
    report(&waiting);
}
