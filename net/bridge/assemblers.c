/* Deciding the traces in JetStream. Each worker takes a hand of markers and holds it until their
 * traces should be quiet.
 *
 * Nothing of a decision is stored or logged until its compare-and-set has won. A drop is final at
 * that. Anything with results only claims the trace; its receipt settles the verdict and the marker
 * once the results are in JetStream, so if this engine is lost first, another decides again. */
#include <semaphore.h>

#include "net/bridge/claim.h"
#include "net/bridge/loans.h"

enum {
    SMALLEST_HAND = 16,
    LARGEST_HAND = 256,
    MAX_SLACK_MS = 100,
    RETRY_STEP_MS = 250,
    LONGEST_RETRY_MS = 10000,
    TRIES_FOR_REPLICAS = 10,
    MAX_UNFINISHED = 4096,
};
#define HAND_BYTES (16 * TW_MIB)

typedef struct {
    tw_worker worker;
    const char *durable;
    tw_marker hand[LARGEST_HAND];
    size_t held, hand_size;
} assembler;

typedef struct {
    tw_settlement settlement;
    const tw_marked_trace *trace;
    tw_ticket ticket;
    sem_t *ended;
    bool committed;
} attempt;

static void try_later(tw_link *link, const tw_marker *marker)
{
    tw_js_nak(link, marker->ack,
              TW_MIN((int64_t)marker->deliveries * RETRY_STEP_MS, LONGEST_RETRY_MS));
}

/* Silence counts only once this engine has sent what it stored while it was cut off. */
static int64_t silent_since_ms(const tw_bridge *bridge, int64_t last_ms)
{
    int64_t caught_up_at_ms = bridge->caught_up_at_ms;
    return TW_MAX(last_ms, TW_MIN(caught_up_at_ms, tw_server_ms(bridge)));
}

/* Whether the trace is to be looked at now, and if so when it stops waiting for its root. If not,
 * the marker has been answered. */
static bool is_due(tw_worker *worker, const tw_marked_trace *trace, int64_t *patience_ms)
{
    tw_link *link = &worker->link;
    const tw_trace_timing *timing = &worker->pipeline->options->timing;
    const tw_marker *marker = &trace->marker;
    const tw_verdict *verdict = &trace->shared.verdict;
    int64_t now_ms = tw_server_ms(worker->bridge);
    const tw_span_message *first = trace->messages, *end = first + trace->count;
    uint64_t last = TW_MAX(trace->count ? end[-1].stored.sequence : 0, verdict->covers);
    bool may_lag = last < marker->sequence && marker->deliveries < TRIES_FOR_REPLICAS;
    if (!trace->was_put_off && !may_lag && last == verdict->covers) {
        tw_link_tell(link, marker->ack, "+ACK");
        return false;
    }
    if (trace->was_put_off || may_lag || verdict->kind == TW_VERDICT_JUDGING
        || trace->shared.claimed_until_ms > now_ms) {
        try_later(link, marker);
        return false;
    }
    while (first->stored.sequence <= verdict->covers) first++;
    int64_t opened_ms = tw_js_stored_at_ms(first->stored.message);
    int64_t since_ms = silent_since_ms(worker->bridge, tw_js_stored_at_ms(end[-1].stored.message));
    int64_t wait_ms =
        TW_MIN(since_ms + timing->idle_timeout_ms, opened_ms + timing->max_wait_ms) - now_ms;
    /* Whoever has the marker of the last message goes first. */
    bool gives_way = marker->sequence && last > marker->sequence && marker->deliveries == 1;
    if (wait_ms > 0 || gives_way) {
        tw_js_nak(link, marker->ack, TW_MAX(wait_ms, 0) + (gives_way ? RETRY_STEP_MS : 0));
        return false;
    }
    *patience_ms = TW_MIN(since_ms + timing->root_wait_ms, opened_ms + timing->span_max_age_ms);
    return true;
}

static bool is_final(const attempt *one)
{
    return one->settlement.shared.kind == TW_VERDICT_DROP;
}

/* Leaves a ticket if there is an outcome to offer. */
static void begin(tw_worker *worker, attempt *one, tw_marked_trace *trace,
                  const tw_rulebook *rulebook)
{
    int64_t patience_ms;
    *one = (attempt){tw_settlement_of(worker->pipeline), .trace = trace};
    if (!is_due(worker, trace, &patience_ms)) return;
    tw_marked_trace_decode(worker, trace);
    int64_t now_ms = tw_server_ms(worker->bridge);
    if (!tw_link_ok(&worker->link)
        || !tw_marked_trace_assemble(trace, patience_ms <= now_ms, rulebook, &one->settlement)) {
        try_later(&worker->link, &trace->marker);
        return;
    }
    if (!one->settlement.shared.kind) {
        tw_js_nak(&worker->link, trace->marker.ack, TW_MAX(patience_ms - now_ms, RETRY_STEP_MS));
        return;
    }
    tw_shared_verdict next = trace->shared;
    next.looked = TW_MAX(next.looked, trace->messages[trace->count - 1].stored.sequence);
    if (is_final(one)) next.verdict = one->settlement.shared;
    next.claimed_until_ms = is_final(one) ? 0 : now_ms + worker->bridge->marker_lease_ms;
    one->ticket = tw_shared_put(worker, &next);
}

static void on_written(tw_write *write, const tw_error *failure)
{
    attempt *one = TW_OWNER(write, attempt, settlement.write);
    one->committed = !failure;
    sem_post(one->ended);
}

/* Returns whether it won, and so submitted its write. */
static bool conclude(tw_worker *worker, attempt *one, sem_t *ended)
{
    const tw_marker *marker = &one->trace->marker;
    if (!one->ticket) return false;
    if (!tw_js_confirmed(&worker->link, one->ticket, TW_JS_CHANGED)) {
        try_later(&worker->link, marker);
        return false;
    }
    if (is_final(one)) {
        tw_link_tell(&worker->link, marker->ack, "+ACK");
    } else {
        tw_loans_add(worker->bridge->loans, marker->ack);
        tw_receipt_write(&one->settlement, TW_FOR_MARKERS, marker->ack, &one->settlement.shared);
    }
    one->ended = ended;
    tw_write_submit(&one->settlement.write, on_written);
    return true;
}

static void decide(tw_worker *worker, tw_marked_trace *traces, size_t count)
{
    attempt *attempts = TW_NEW(&worker->link.arena, attempt, count);
    tw_rulebook *rulebook = tw_rulebook_hold(worker->pipeline);
    for (size_t i = 0; i < count; i++) begin(worker, &attempts[i], &traces[i], rulebook);
    tw_rulebook_release(rulebook);
    sem_t ended;
    sem_init(&ended, 0, 0);
    size_t submitted = 0;
    for (size_t i = 0; i < count; i++) submitted += conclude(worker, &attempts[i], &ended);
    while (submitted) submitted -= sem_wait(&ended) == 0;
    sem_destroy(&ended);
    for (attempt *one = attempts; one < attempts + count; one++) {
        if (one->ended && !one->committed)
            tw_loans_remove(worker->bridge->loans, one->trace->marker.ack);
        tw_settlement_end(&one->settlement, one->committed);
    }
}

static void draw(assembler *self)
{
    tw_link *link = &self->worker.link;
    const tw_bridge *bridge = self->worker.bridge;
    tw_deliveries got = tw_link_pull(link, bridge->pending.name, self->durable, self->hand_size);
    for (size_t i = 0; i < got.count; i++) {
        const char *ack = natsMsg_GetReply(got.items[i]);
        tw_js_origin origin = tw_js_origin_of(&link->arena, ack);
        tw_marker *marker = &self->hand[self->held];
        *marker = (tw_marker){.deliveries = origin.deliveries, .at_ms = origin.at_ms};
        if (strlen(ack) >= sizeof marker->ack)
            tw_link_fail(link, TW_MISCONFIGURED, "queue.prefix is too long");
        else if (tw_marker_read(bridge, got.items[i], &marker->id, &marker->sequence))
            memcpy(self->hand[self->held++].ack, ack, strlen(ack));
        else
            tw_link_tell(link, ack, "+TERM");
    }
}

/* A little is waited past the first, so that traces that ripen together share their round trips. */
static size_t take_ripe(assembler *self, tw_marked_trace **ripe)
{
    const tw_bridge *bridge = self->worker.bridge;
    const tw_trace_timing *timing = &self->worker.pipeline->options->timing;
    int64_t ripe_ms = tw_server_ms(bridge) - TW_MIN(timing->idle_timeout_ms, timing->max_wait_ms);
    int64_t first_ms = TW_NEVER, last_ms = 0;
    for (size_t i = 0; i < self->held; i++) {
        first_ms = TW_MIN(first_ms, self->hand[i].at_ms);
        last_ms = TW_MAX(last_ms, self->hand[i].at_ms);
    }
    int64_t slack_ms = TW_MIN(timing->idle_timeout_ms / 16, MAX_SLACK_MS);
    if (!self->held || bridge->caught_up_at_ms > ripe_ms
        || TW_MIN(first_ms + slack_ms, last_ms) > ripe_ms)
        return 0;
    size_t count = 0, held = self->held;
    *ripe = TW_NEW(&self->worker.link.arena, tw_marked_trace, held);
    self->held = 0;
    for (size_t i = 0; i < held; i++)
        *(self->hand[i].at_ms <= ripe_ms ? &(*ripe)[count++].marker : &self->hand[self->held++]) =
            self->hand[i];
    return count;
}

static void leave(tw_worker *worker)
{
    assembler *self = (assembler *)worker;
    while (self->held) tw_js_nak(&worker->link, self->hand[--self->held].ack, 0);
}

static tw_pace step(tw_worker *worker)
{
    assembler *self = (assembler *)worker;
    if (worker->bridge->caught_up_at_ms == TW_NEVER) {
        leave(worker);
        return TW_IDLE;
    }
    if (!self->held
        && tw_queue_depth(worker->pipeline->sharing->receipts[TW_FOR_MARKERS]) < MAX_UNFINISHED)
        draw(self);
    tw_marked_trace *ripe;
    size_t count = take_ripe(self, &ripe);
    if (!count) return TW_IDLE;
    bool was_full = count == self->hand_size;
    int64_t started_ms = tw_mono_now().ms;
    size_t bytes = tw_marked_traces_read(worker, ripe, count);
    /* A hand that outlasted its leases would be read again by others, and slow the server more. */
    bool was_slow = tw_mono_now().ms - started_ms > worker->bridge->marker_lease_ms / 8;
    self->hand_size = bytes > HAND_BYTES || was_slow
                          ? TW_MAX(self->hand_size / 2, 1)
                          : TW_MIN(self->hand_size + (was_full ? SMALLEST_HAND : 0), LARGEST_HAND);
    if (tw_link_ok(&worker->link)) decide(worker, ripe, count);
    if (!tw_link_ok(&worker->link)) /* the next link gives them back */
        for (size_t i = 0; i < count; i++) self->hand[self->held++] = ripe[i].marker;
    return was_full ? TW_HAS_MORE : TW_WORKED;
}

static void connect(tw_worker *worker)
{
    assembler *self = (assembler *)worker;
    const tw_bridge *bridge = worker->bridge;
    self->hand_size = SMALLEST_HAND;
    tw_worker_ensure(worker, &bridge->spans);
    tw_worker_ensure(worker, &bridge->verdicts);
    tw_worker_ensure(worker, &bridge->pending);
    tw_js_ensure_consumer(
        &worker->link, bridge->pending.name, self->durable, bridge->pending.subjects[0],
        bridge->marker_lease_ms + worker->pipeline->options->timing.idle_timeout_ms);
    leave(worker);
}

void tw_shared_assemblers_add(tw_bridge *bridge)
{
    static const tw_worker_type type = {"nats-assemble", connect, step, .leave = leave,
                                        .ends_early = true};
    for (int64_t i = 0; i < bridge->pipeline->options->assemblers; i++) {
        assembler *self = tw_bridge_add(bridge, &type, sizeof *self);
        self->durable = TW_SUBJECT(bridge, "-workers-assemblers");
    }
}
