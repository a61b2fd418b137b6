/* The queues against a model made of plain arrays, on seeded random scripts with restarts. */
#include <criterion/criterion.h>
#include <inttypes.h>

#include "tests/unit/store/fixture.h"

enum { WORK, OTHER, DEAD, LANES };
enum { LIMIT = 12, ACK_WAIT_MS = 30000, WINDOW_MS = 1234567, IDS = 40, STEPS = 1200, SEEDS = 4 };

typedef struct {
    uint64_t sequence, deliveries;
    tw_str payload;
    int id; /* -1 for none */
    bool moved;
    int64_t due_ms; /* 0 until it has been delivered since the last start */
} model_message;

static struct {
    tw_queue *queue;
    model_message messages[STEPS];
    size_t count;
} lanes[LANES];
static uint64_t sequences[2]; /* the first two lanes share a stream */
static struct {
    uint64_t sequence;
    int64_t until_ms;
} ids[IDS];

static void open_lanes(void)
{
    tw_queue_options options = {"WORK", "a", LIMIT, .ack_wait_ms = ACK_WAIT_MS,
                                .duplicate_window_ms = WINDOW_MS};
    lanes[WORK].queue = tw_queue_open(the.store, &options);
    options.lane = "b";
    lanes[OTHER].queue = tw_queue_open(the.store, &options);
    lanes[DEAD].queue = tw_queue_open(the.store, &(tw_queue_options){.stream = "DEAD"});
}

static uint64_t append(int lane, model_message message)
{
    message.sequence = ++sequences[lane == DEAD];
    message.deliveries = 0;
    message.due_ms = 0;
    lanes[lane].messages[lanes[lane].count++] = message;
    return message.sequence;
}

static model_message take_out(int lane, size_t index)
{
    model_message *at = &lanes[lane].messages[index], message = *at;
    memmove(at, at + 1, (--lanes[lane].count - index) * sizeof *at);
    return message;
}

static void publish(int lane)
{
    size_t len = store_random_below(20) ? store_random_below(900) : store_random_below(200000);
    model_message message = {.payload = store_random_text(&the.arena, len),
                             .id = store_random_below(2) ? (int)store_random_below(IDS) : -1};
    bool overflows = store_random_below(4) == 0;
    const tw_receipt *receipt = tw_write_publish(
        &the.write, lanes[lane].queue,
        &(tw_publication){{&(tw_pair){"Own", "kept"}, 1},
                          message.payload,
                          message.id < 0 ? (tw_str){0}
                                         : tw_str_format(&the.arena, "%d", message.id),
                          .overflow = overflows ? lanes[DEAD].queue : NULL,
                          .overflow_headers = {&(tw_pair){"Added", "yes"}, 1}});
    tw_error err = {0};
    bool stored = tw_write_commit(&the.write, &err), full = lanes[lane].count >= LIMIT;
    if (message.id >= 0 && ids[message.id].until_ms > store_now_ms()) {
        cr_assert(stored && receipt->duplicate && receipt->sequence == ids[message.id].sequence);
    } else if (full && !overflows) {
        cr_assert(!stored && err.kind == TW_FULL);
    } else {
        message.moved = full;
        cr_assert(stored && !receipt->duplicate && receipt->overflowed == full);
        cr_assert_eq(receipt->sequence, append(full ? DEAD : lane, message));
        if (message.id >= 0) ids[message.id].sequence = receipt->sequence;
        if (message.id >= 0) ids[message.id].until_ms = store_now_ms() + WINDOW_MS;
    }
    tw_write_fini(&the.write);
}

/* The earliest deadline that has passed, else the oldest message never delivered. */
static const model_message *next_ready(int lane)
{
    const model_message *due = NULL, *unseen = NULL;
    for (size_t i = lanes[lane].count; i--;) {
        const model_message *one = &lanes[lane].messages[i];
        if (!one->due_ms) unseen = one;
        if (one->due_ms && one->due_ms <= store_now_ms() && (!due || one->due_ms < due->due_ms))
            due = one;
    }
    return due ? due : unseen;
}

static void check_delivery(int lane, const tw_message *got)
{
    const model_message *next = next_ready(lane);
    model_message *want = lanes[lane].messages;
    while (want < lanes[lane].messages + lanes[lane].count && want->sequence != got->sequence)
        want++;
    cr_assert(next && (want == next || (want->due_ms && want->due_ms == next->due_ms)),
              "message %" PRIu64 " came out of turn", got->sequence);
    want->due_ms = store_now_ms() + ACK_WAIT_MS;
    cr_assert_eq(got->deliveries, ++want->deliveries);
    tw_arena arena = {0};
    tw_str payload;
    tw_error err;
    cr_assert(tw_message_payload(got, &arena, &payload, &err) && tw_str_eq(payload, want->payload));
    cr_assert_str_eq(tw_message_header(got, "Own"), "kept");
    cr_assert_eq(tw_message_header(got, "Added") != NULL, want->moved);
    tw_arena_fini(&arena);
}

static void fetch(int lane)
{
    tw_fetch fetched = {0};
    size_t most = 1 + store_random_below(5);
    tw_write_fetch(&the.write, lanes[lane].queue, most, SIZE_MAX, &fetched);
    store_commit();
    for (size_t i = 0; i < fetched.count; i++) check_delivery(lane, &fetched.messages[i]);
    cr_assert(fetched.count == most || !next_ready(lane), "a ready message was left behind");
    tw_arena_fini(&fetched.arena);
}

static void reply(int lane)
{
    if (!lanes[lane].count) return;
    size_t index = store_random_below(lanes[lane].count);
    model_message *one = &lanes[lane].messages[index];
    tw_message message = {lanes[lane].queue, .sequence = one->sequence};
    uint64_t kind = store_random_below(8);
    if (!one->due_ms) return;
    if (kind < 3) {
        tw_write_ack(&the.write, &message);
        tw_write_nak(&the.write, &message, 0); /* too late to matter */
        take_out(lane, index);
    } else if (kind < 5) {
        int64_t delay_ms = (int64_t)store_random_below(MINUTE_MS);
        tw_write_nak(&the.write, &message, delay_ms);
        one->due_ms = store_now_ms() + delay_ms;
    } else if (kind == 5) {
        tw_write_in_progress(&the.write, &message);
        one->due_ms = store_now_ms() + ACK_WAIT_MS;
    } else {
        tw_write_move(&the.write, &message, lanes[DEAD].queue,
                      (tw_pairs){&(tw_pair){"Added", "yes"}, 1}, kind == 7);
        if (kind == 7 && one->id >= 0) ids[one->id].until_ms = 0;
        one->moved = true;
        append(DEAD, take_out(lane, index));
    }
    store_commit();
}

static void replay(int lane)
{
    size_t most = store_random_below(4), moved;
    tw_write_replay(&the.write, lanes[DEAD].queue, lanes[lane].queue, most, &moved);
    store_commit();
    cr_assert_eq(moved, TW_MIN(most, lanes[DEAD].count));
    while (moved--) {
        lanes[DEAD].messages[0].moved = false;
        append(lane, take_out(DEAD, 0));
    }
}

static void restart(void)
{
    the.options.compression = (int)store_random_below(3);
    store_restart();
    open_lanes();
    for (int lane = 0; lane < LANES; lane++)
        for (size_t i = 0; i < lanes[lane].count; i++) lanes[lane].messages[i].due_ms = 0;
}

static void check_gauges(int lane)
{
    int64_t wait_ms = TW_NEVER;
    for (size_t i = 0; i < lanes[lane].count; i++)
        wait_ms = TW_MIN(wait_ms, TW_MAX(lanes[lane].messages[i].due_ms - store_now_ms(), 0));
    cr_assert_eq(tw_queue_depth(lanes[lane].queue), lanes[lane].count);
    cr_assert_eq(tw_queue_wait_ms(lanes[lane].queue), wait_ms);
}

Test(queue_model, seeded_scripts_give_the_same_deliveries)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        memset(lanes, 0, sizeof lanes);
        memset(sequences, 0, sizeof sequences);
        memset(ids, 0, sizeof ids);
        store_prepare();
        the.random = seed << 40;
        store_open();
        open_lanes();
        for (int step = 0; step < STEPS; step++) {
            int lane = (int)store_random_below(2);
            uint64_t choice = store_random_below(100);
            if (choice < 25) publish(lane);
            if (choice >= 25 && choice < 45) fetch(lane);
            if (choice >= 45 && choice < 85) reply(lane);
            if (choice >= 85 && choice < 90) replay(lane);
            if (choice >= 90 && choice < 98) store_advance(5000 * (int64_t)store_random_below(20));
            if (choice >= 98) restart();
            for (lane = 0; lane < LANES; lane++) check_gauges(lane);
        }
        store_remove();
    }
}
