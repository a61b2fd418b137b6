/* Turning receipts into verdicts and acknowledgements, and keeping the other loans alive. A receipt
 * waits until whatever was in the outboxes below it, and so all its results, has been shipped. */
#include <inttypes.h>

#include "net/bridge/loans.h"
#include "net/bridge/verdicts.h"

enum { BATCH_RECEIPTS = 1024 };

typedef struct {
    tw_queue *outbox;
    uint64_t sequence;
} barrier;

typedef struct {
    tw_queue *receipts;
    tw_fetch fetch; /* it outlasts a failed link */
    barrier *barriers;
    size_t barrier_count;
} lane;

typedef struct {
    tw_worker worker;
    lane lanes[TW_RECEIPT_KINDS];
    int64_t renew_at_ms;
} finisher;

typedef struct {
    tw_verdict verdict;
    tw_kept_summary first_part;
    tw_shared_verdict merged;
    tw_ticket ticket;
} offer;

/* Returns how many lost their compare-and-set, which it moves to the front. */
static size_t offer_once(tw_worker *worker, offer *offers, size_t count)
{
    tw_link *link = &worker->link;
    offer *end = offers + count;
    for (offer *one = offers; one < end; one++)
        one->ticket = tw_shared_get(worker, one->verdict.id);
    for (offer *one = offers; one < end; one++)
        one->merged = tw_shared_merge(tw_shared_got(worker, one->ticket, one->verdict.id),
                                      &one->verdict, &one->first_part);
    for (offer *one = offers; one < end; one++) one->ticket = tw_shared_put(worker, &one->merged);
    size_t lost = 0;
    for (offer *one = offers; one < end; one++) {
        const tw_shared_verdict *merged = &one->merged;
        if (!tw_js_confirmed(link, one->ticket, TW_JS_CHANGED)) offers[lost++] = *one;
        /* The keep has not seen everything, and the markers of the rest may be gone. */
        else if (merged->verdict.kind == TW_VERDICT_KEEP && merged->verdict.covers < merged->looked)
            tw_js_confirmed(link, tw_marker_publish(worker, one->verdict.id, merged->looked),
                            TW_JS_NO_REFUSAL);
    }
    return lost;
}

static void settle_verdicts(tw_worker *worker, const tw_fetch *fetch)
{
    enum { MAX_ROUNDS = 100 };
    tw_link *link = &worker->link;
    offer *offers = TW_NEW(&link->arena, offer, fetch->count);
    size_t count = 0;
    for (size_t i = 0; i < fetch->count; i++) {
        offer *one = &offers[count];
        if (!tw_message_verdict(&fetch->messages[i], &one->verdict)) continue;
        count++;
        if (one->verdict.kind == TW_VERDICT_KEEP
            && !tw_kept_summary_read(worker->pipeline->store, &link->arena, one->verdict.value,
                                     &one->first_part, &(tw_error){0}))
            one->first_part = (tw_kept_summary){0};
    }
    for (int round = 0; count && tw_link_ok(link); round++) {
        count = offer_once(worker, offers, count);
        if (round == MAX_ROUNDS) tw_link_fail(link, TW_UNAVAILABLE, "a verdict keeps changing");
    }
}

/* A replayed letter is removed, since its stream keeps what is acknowledged. */
static void tidy_after(tw_worker *worker, tw_loan loan)
{
    tw_link *link = &worker->link;
    tw_js_origin origin = tw_js_origin_of(&link->arena, loan.ack);
    bool is_letter = tw_holds_letters(worker->bridge, origin.stream);
    if (is_letter)
        tw_link_ask(link, TW_TEXT_ON(link, "$JS.API.STREAM.MSG.DELETE.%s", origin.stream),
                    (tw_pairs){0},
                    tw_str_format(&link->arena, "{\"seq\":%" PRIu64 ",\"no_erase\":true}",
                                  origin.sequence));
    tw_js_remove_parts(link, is_letter ? origin.stream : worker->bridge->parts.name, loan.parts);
}

static bool finish(tw_worker *worker, const tw_fetch *fetch)
{
    tw_link *link = &worker->link;
    settle_verdicts(worker, fetch);
    tw_loan *loans = TW_NEW(&link->arena, tw_loan, fetch->count);
    for (size_t i = 0; i < fetch->count; i++) {
        loans[i] = tw_loan_of(&link->arena, &fetch->messages[i]);
        if (loans[i].ack) tw_link_ask(link, loans[i].ack, (tw_pairs){0}, TW_STR("+ACK"));
    }
    if (!tw_link_await(link)) return false;
    for (size_t i = 0; i < fetch->count; i++) {
        if (!loans[i].ack) continue;
        tw_loans_remove(worker->bridge->loans, loans[i].ack);
        tidy_after(worker, loans[i]);
    }
    if (!tw_link_await(link)) return false;
    tw_write write = {.store = worker->pipeline->store};
    for (size_t i = 0; i < fetch->count; i++) tw_write_ack(&write, &fetch->messages[i]);
    return tw_bridge_commit(&write);
}

static tw_pace step_lane(tw_worker *worker, lane *self)
{
    if (!self->fetch.count) {
        tw_arena_fini(&self->fetch.arena);
        self->fetch = tw_bridge_fetch(worker, self->receipts, BATCH_RECEIPTS);
        if (!self->fetch.count) return TW_IDLE;
        for (size_t i = 0; i < self->barrier_count; i++)
            self->barriers[i].sequence = tw_queue_last_sequence(self->barriers[i].outbox);
    }
    for (size_t i = 0; i < self->barrier_count; i++)
        if (!tw_queue_has_passed(self->barriers[i].outbox, self->barriers[i].sequence))
            return TW_WORKED;
    if (!finish(worker, &self->fetch)) return TW_IDLE;
    bool was_full = self->fetch.count == BATCH_RECEIPTS;
    self->fetch.count = 0;
    return was_full ? TW_HAS_MORE : TW_WORKED;
}

static tw_pace step(tw_worker *worker)
{
    finisher *self = (finisher *)worker;
    int64_t every_ms = worker->bridge->marker_lease_ms / 4;
    if (tw_mono_now().ms >= self->renew_at_ms) {
        tw_loans_renew(worker->bridge->loans, &worker->link, every_ms);
        self->renew_at_ms = tw_mono_now().ms + every_ms;
    }
    tw_pace pace = TW_IDLE;
    for (size_t i = 0; i < TW_RECEIPT_KINDS; i++) {
        tw_pace found = step_lane(worker, &self->lanes[i]);
        pace = TW_MAX(pace, found);
    }
    return pace;
}

static void connect(tw_worker *worker)
{
    tw_worker_ensure(worker, &worker->bridge->verdicts);
}

static void release(void *worker)
{
    for (size_t i = 0; i < TW_RECEIPT_KINDS; i++)
        tw_arena_fini(&((finisher *)worker)->lanes[i].fetch.arena);
}

static void wait_for(tw_bridge *bridge, lane *self, tw_consumer **consumers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TW_PUSH(&bridge->arena, self->barriers, self->barrier_count)->outbox =
            tw_consumer_queues(consumers[i])->entry;
}

void tw_finisher_add(tw_bridge *bridge)
{
    static const tw_worker_type type = {"nats-finish", connect, .step = step};
    const tw_pipeline *pipeline = bridge->pipeline;
    finisher *self = tw_bridge_add(bridge, &type, sizeof *self);
    tw_arena_own(&bridge->arena, self, release);
    for (size_t kind = 0; kind < TW_RECEIPT_KINDS; kind++) {
        lane *one = &self->lanes[kind];
        one->receipts = pipeline->sharing->receipts[kind];
        if (kind < TW_FOR_TRACES)
            wait_for(bridge, one, pipeline->judges, tw_scorer_judge_count(pipeline->scorer));
        if (kind < TW_FOR_EXPORTS)
            wait_for(bridge, one, pipeline->exporters, pipeline->options->exporter_count);
    }
}
