/* From JetStream to the work queue, as loans. */
#include <inttypes.h>

#include "core/base/metrics.h"
#include "core/pipeline/dead_letter.h"
#include "net/bridge/loans.h"
#include "net/bridge/payloads.h"
#include "net/bridge/shuttle.h"

enum {
    MAX_RETRYING = 1024,
    MIN_PROBE_MS = 1000,
    MAX_PROBE_MS = 30000,
    LOOK_FOR_LETTERS_MS = 500,
    TRIES_FOR_PARTS = 10,
    GIVEN_BACK_PER_WRITE = 1024,
};

/* Messages that wait for a retry must not idle the workers. While the peer is failing, though, only
 * one more now and then is spent on finding out whether it is back. */
size_t tw_shuttle_room(tw_shuttle *self)
{
    size_t queued = tw_queue_depth(self->queues->work);
    if (queued < self->window) return self->window - queued;
    if (queued >= self->window + MAX_RETRYING || tw_queue_wait_ms(self->queues->work) == 0)
        return 0;
    tw_consumer_health health = tw_consumer_check(self->consumer);
    if (!health.failed_at.unix_ms) return 0;
    if (!health.failing) return self->window / 3 + 1;
    if (tw_mono_now().ms < self->probe_at_ms) return 0;
    self->probe_at_ms = tw_mono_now().ms + MIN_PROBE_MS;
    return 1;
}

typedef struct {
    tw_shuttle *shuttle;
    tw_write write;
    tw_names acks;
} lending;

static void add_header(tw_arena *arena, tw_publication *out, tw_pair header)
{
    *TW_PUSH(arena, out->headers.items, out->headers.count) = header;
}

/* Replaces the payload with what the consumer reads. */
static bool translate(tw_shuttle *self, natsMsg *message, tw_js_origin origin, tw_publication *out,
                      tw_error *err)
{
    tw_arena *arena = &self->worker.link.arena;
    tw_str trace_id = tw_str_of(tw_nats_header(message, TW_HEADER_TRACE_ID));
    tw_verdict verdict;
    bool has_spans = !self->is_export
                     && tw_str_unhex(tw_str_of(tw_nats_header(message, TW_HEADER_VERDICT)),
                                     &verdict, sizeof verdict);
    if (!self->is_export && !has_spans && !tw_nats_header(message, TW_HEADER_CHECKED))
        trace_id = tw_payload_admit(
            self->worker.pipeline, arena,
            tw_str_format(arena, "%s:%" PRIu64, origin.stream, origin.sequence), &out->payload);
    add_header(arena, out, tw_trace_id_header(arena, trace_id));
    if (!self->is_export && !has_spans) return true;
    tw_str bundle;
    if (!tw_payload_read_spans(arena, out->payload, self->is_export, &bundle, err)) return false;
    out->payload = bundle;
    if (!has_spans) return true;
    verdict.notes[TW_NOTE_FLAGS] |= TW_IS_SHARED;
    add_header(arena, out,
               (tw_pair){TW_HEADER_VERDICT, tw_str_hex(arena, &verdict, sizeof verdict).ptr});
    return true;
}

static void condemn(tw_shuttle *self, tw_js_origin origin, const tw_error *why, tw_publication *out)
{
    tw_arena *arena = &self->worker.link.arena;
    tw_dead_letter letter = {tw_str_of(out->headers.items[0].value),
                             "invalid_payload",
                             why,
                             origin.stream,
                             tw_consumer_settings(self->consumer)->exporter,
                             origin.sequence,
                             origin.deliveries};
    tw_pairs headers = tw_dead_letter_headers(arena, &letter);
    for (size_t i = 0; i < headers.count; i++) add_header(arena, out, headers.items[i]);
    tw_dead_letter_log(&letter, self->queues->dead);
    TW_METRIC_ADD(TW_METRIC_DEAD_LETTERS, 1, tw_consumer_name(self->consumer), letter.reason);
}

static void lend(lending *all, natsMsg *message, const char *parts_stream)
{
    tw_shuttle *self = all->shuttle;
    tw_link *link = &self->worker.link;
    const char *ack = natsMsg_GetReply(message);
    tw_js_origin origin = tw_js_origin_of(&link->arena, ack);
    tw_publication out = {.past_limit = true};
    bool is_whole = tw_js_body(link, message, parts_stream, &out.payload);
    if (!tw_link_ok(link) || (!is_whole && origin.deliveries < TRIES_FOR_PARTS)) {
        tw_js_nak(link, ack, MIN_PROBE_MS);
        return;
    }
    tw_error err;
    bool is_valid = translate(self, message, origin, &out, &err);
    if (!is_valid) condemn(self, origin, &err, &out);
    add_header(
        &link->arena, &out,
        tw_loan_header(&link->arena, (tw_loan){ack, tw_nats_header(message, TW_HEADER_PARTS)}));
    tw_write_publish(&all->write, is_valid ? self->queues->work : self->queues->dead, &out);
    *TW_PUSH(&link->arena, all->acks.items, all->acks.count) = ack;
}

/* Every queue sees every letter, and passes over those that are not its own to replay. */
static bool lend_letters(lending *all, size_t room)
{
    tw_shuttle *self = all->shuttle;
    tw_link *link = &self->worker.link;
    int64_t now_ms = tw_mono_now().ms;
    bool failing = tw_consumer_check(self->consumer).failing;
    if (!failing && self->failing_since_ms) self->failing_since_ms = self->replay_at_ms = 0;
    if (failing && !self->failing_since_ms) self->failing_since_ms = now_ms;
    if (now_ms < self->replay_at_ms) return false;
    tw_deliveries got =
        tw_link_pull(link, self->letters->name, self->replay_durable, failing ? 1 : room);
    for (size_t i = 0; i < got.count; i++) {
        if (tw_str_is(tw_str_of(tw_nats_header(got.items[i], TW_HEADER_REPLAY_TO)), self->subject))
            lend(all, got.items[i], self->letters->name);
        else
            tw_link_tell(link, natsMsg_GetReply(got.items[i]), "+ACK");
    }
    if (all->acks.count)
        TW_METRIC_ADD(TW_METRIC_REPLAYS, all->acks.count, tw_consumer_name(self->consumer));
    if (!got.count)
        self->replay_at_ms = now_ms + LOOK_FOR_LETTERS_MS;
    else if (failing && all->acks.count)
        self->replay_at_ms =
            now_ms
            + TW_MIN(TW_MAX((now_ms - self->failing_since_ms) / 8, MIN_PROBE_MS), MAX_PROBE_MS);
    return got.count;
}

tw_pace tw_shuttle_borrow(tw_shuttle *self)
{
    tw_worker *worker = &self->worker;
    size_t room = tw_shuttle_room(self);
    if (!room) return TW_WORKED;
    lending all = {self, .write.store = worker->pipeline->store};
    bool saw_letters = lend_letters(&all, (room + 1) / 2);
    room -= all.acks.count;
    tw_deliveries got = {0};
    if (room) got = tw_link_pull(&worker->link, self->stream.name, self->durable, room);
    for (size_t i = 0; i < got.count; i++) lend(&all, got.items[i], worker->bridge->parts.name);
    for (size_t i = 0; i < all.acks.count; i++)
        tw_loans_add(worker->bridge->loans, all.acks.items[i]);
    if (tw_bridge_commit(&all.write))
        return got.count == room ? TW_HAS_MORE : got.count || saw_letters ? TW_WORKED : TW_IDLE;
    for (size_t i = 0; i < all.acks.count; i++) {
        tw_loans_remove(worker->bridge->loans, all.acks.items[i]);
        tw_js_nak(&worker->link, all.acks.items[i], 0);
    }
    return TW_IDLE;
}

tw_pace tw_shuttle_give_back(tw_shuttle *self)
{
    tw_worker *worker = &self->worker;
    tw_fetch fetch = tw_bridge_fetch(worker, self->queues->work, GIVEN_BACK_PER_WRITE);
    tw_write write = {.store = worker->pipeline->store};
    for (size_t i = 0; i < fetch.count; i++) {
        const tw_message *message = &fetch.messages[i];
        const char *ack = tw_loan_of(&fetch.arena, message).ack;
        if (ack) {
            tw_loans_remove(worker->bridge->loans, ack);
            tw_js_nak(&worker->link, ack, 0);
            tw_write_discard(&write, message);
        } else if (!tw_message_header(message, TW_HEADER_VERDICT)) {
            tw_write_move(&write, message, self->queues->entry, (tw_pairs){0}, false);
        }
    }
    bool moved = tw_bridge_commit(&write) && fetch.count;
    tw_arena_fini(&fetch.arena);
    return moved ? TW_HAS_MORE : TW_IDLE;
}
