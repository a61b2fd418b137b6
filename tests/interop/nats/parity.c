/* Usage: nats_parity URL STORE_DIR
 * Runs one seeded script on the store and on JetStream, and fails where they first differ. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "net/bridge/jetstream.h"
#include "net/bridge/login.h"
#include "store/queue.h"

/* A round is quick, and is followed by a wait in which its leases and short delays run out. */
enum { ROUNDS = 6, STEPS = 80, LIMIT = 24, ACK_WAIT_MS = 3000, MARGIN_MS = 1500 };
enum { SHORT_MS = ACK_WAIT_MS, LONG_MS = 3600000 };

typedef struct {
    tw_message ours;
    const char *ack;
} lease;

static tw_arena arena;
static tw_link link_to_nats, *const nats = &link_to_nats;
static tw_store *store;
static tw_queue *queue;
static lease leases[LIMIT];
static size_t lease_count, deliveries, redeliveries, refusals, duplicates;
static unsigned seed = 8;
static int64_t store_clock_ms = 1;

static tw_mono store_clock(void)
{
    return (tw_mono){store_clock_ms};
}

static size_t below(size_t bound)
{
    return (size_t)rand_r(&seed) % bound;
}

static void expect_same(const char *what, uint64_t ours, uint64_t theirs)
{
    if (ours == theirs && tw_link_ok(nats)) return;
    fprintf(stderr, "%s: %" PRIu64 " in the store, %" PRIu64 " in JetStream. %s\n", what, ours,
            theirs, nats->failure.message);
    exit(1);
}

static void commit(tw_write *write)
{
    TW_ASSERT(tw_write_commit(write, &(tw_error){0}));
    tw_write_fini(write);
}

static void publish(void)
{
    tw_str id = tw_str_format(&arena, "id%zu", below(300));
    tw_write write = {.store = store};
    const tw_receipt *receipt =
        tw_write_publish(&write, queue, &(tw_publication){.payload = id, .id = id});
    bool stored = tw_write_commit(&write, &(tw_error){0});
    tw_ticket ticket =
        tw_link_ask(nats, "parity", (tw_pairs){&(tw_pair){"Nats-Msg-Id", id.ptr}, 1}, id);
    expect_same("sequence", stored ? receipt->sequence : 0,
                tw_js_confirmed(nats, ticket, TW_JS_FULL));
    expect_same("duplicate", receipt->duplicate,
                tw_str_find(tw_nats_body(tw_link_reply(nats, ticket)), TW_STR("duplicate"))
                    != NULL);
    refusals += !stored;
    duplicates += receipt->duplicate;
    tw_write_fini(&write);
}

/* Messages that come due together may be redelivered in any order. */
static void fetch(size_t most, bool in_order)
{
    tw_fetch ours = {0};
    tw_write write = {.store = store};
    tw_write_fetch(&write, queue, most, SIZE_MAX, &ours);
    commit(&write);
    tw_deliveries theirs = tw_link_pull(nats, "PARITY", "parity", most);
    expect_same("messages fetched", ours.count, theirs.count);
    for (size_t i = 0; i < theirs.count; i++) {
        const char *ack = natsMsg_GetReply(theirs.items[i]);
        tw_js_origin origin = tw_js_origin_of(&arena, ack);
        size_t at = in_order ? i : 0;
        while (!in_order && at + 1 < ours.count && ours.messages[at].sequence != origin.sequence)
            at++;
        const tw_message *message = &ours.messages[at];
        tw_str payload;
        expect_same("sequence delivered", message->sequence, origin.sequence);
        expect_same("delivery count", message->deliveries, origin.deliveries);
        TW_ASSERT(tw_message_payload(message, &arena, &payload, &(tw_error){0}));
        expect_same("payload", tw_str_hash(payload, 0),
                    tw_str_hash(tw_nats_body(theirs.items[i]), 0));
        leases[lease_count++] = (lease){{queue, .sequence = message->sequence}, ack};
        deliveries++;
        redeliveries += message->deliveries > 1;
    }
    tw_arena_fini(&ours.arena);
}

static uint64_t their_depth(void)
{
    const cJSON *state = tw_json_get(tw_js_call(nats, "STREAM.INFO", "PARITY", ""), "state");
    return (uint64_t)tw_json_real(tw_json_get(state, "messages"), -1);
}

static void answer(void)
{
    size_t chosen = below(lease_count), kind = below(20);
    lease taken = leases[chosen];
    leases[chosen] = leases[--lease_count];
    tw_write write = {.store = store};
    const char *text = kind < 11 ? "+ACK" : kind < 14 ? "+TERM" : "+WPI";
    int64_t delay_ms = kind == 19 ? LONG_MS : SHORT_MS;
    if (kind < 14) {
        tw_write_ack(&write, &taken.ours);
    } else if (kind < 16) {
        tw_write_in_progress(&write, &taken.ours);
    } else {
        tw_write_nak(&write, &taken.ours, delay_ms);
        text = TW_TEXT_ON(nats, "-NAK {\"delay\":%" PRId64 "000000}", delay_ms);
    }
    commit(&write);
    tw_link_reply(nats, tw_link_ask(nats, taken.ack, (tw_pairs){0}, tw_str_of(text)));
    /* A server may answer an acknowledgement before it removes the message. */
    for (int i = 0; i < 100 && their_depth() != tw_queue_depth(queue); i++) usleep(10000);
    expect_same("depth", tw_queue_depth(queue), their_depth());
}

static void play_round(void)
{
    lease_count = 0;
    fetch(LIMIT, false);
    for (int step = 0; step < STEPS; step++) {
        size_t choice = below(10);
        if (choice < 5)
            publish();
        else if (choice < 7 || !lease_count)
            fetch(1 + below(3), true);
        else
            answer();
    }
    usleep((ACK_WAIT_MS + MARGIN_MS) * 1000);
    store_clock_ms += ACK_WAIT_MS + MARGIN_MS;
}

int main(int argc, char **argv)
{
    TW_ASSERT(argc == 3);
    tw_error err;
    tw_bridge_options options = {argv[1], 0, 1, "", "", "", "", "", "", "", ""};
    natsOptions *login = tw_login_prepare(&options, &err);
    store = tw_store_open(&(tw_store_options){argv[2], .max_bytes = 64 * TW_MIB},
                          &(tw_trace_timing){0}, store_clock, &err);
    TW_ASSERT(login && store);
    queue =
        tw_queue_open(store, &(tw_queue_options){"PARITY", NULL, LIMIT, .ack_wait_ms = ACK_WAIT_MS,
                                                 .duplicate_window_ms = 120000});
    tw_link_open(nats, login, options.url);
    tw_js_ensure_stream(
        nats, &(tw_js_stream){"PARITY", {"parity"}, .is_work_queue = true, .max_messages = LIMIT},
        1);
    tw_js_ensure_consumer(nats, "PARITY", "parity", "parity", ACK_WAIT_MS);
    for (int round = 0; round < ROUNDS; round++) play_round();
    printf("the same in both: %zu deliveries, %zu of them again; %zu refusals; %zu duplicates\n",
           deliveries, redeliveries, refusals, duplicates);
    tw_store_close(store);
    tw_link_close(nats);
    natsOptions_Destroy(login);
    return !(redeliveries && refusals && duplicates);
}
