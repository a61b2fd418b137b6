/* From the store to JetStream. A message leaves the store only once it has been confirmed. */
#include <inttypes.h>

#include "core/base/metrics.h"
#include "core/pipeline/dead_letter.h"
#include "net/bridge/loans.h"
#include "net/bridge/payloads.h"
#include "net/bridge/shuttle.h"

enum { BATCH_MESSAGES = 512, FULL_PAUSE_MS = 250, RETRY_MS = 1000, LONGEST_REPLAY_MS = 60000 };

typedef struct {
    const tw_message *message;
    tw_pairs headers;
    tw_str body;
    tw_ticket ticket; /* 0 if it was settled without being sent */
} parcel;

static void add_header(tw_link *link, parcel *self, tw_pair header)
{
    if (header.value && header.value[0])
        *TW_PUSH(&link->arena, self->headers.items, self->headers.count) = header;
}

/* What means something only in this store is left out, or put as JetStream has it. */
static void copy_headers(tw_link *link, parcel *self)
{
    const tw_message *message = self->message;
    tw_verdict verdict;
    bool is_shared =
        tw_message_verdict(message, &verdict) && verdict.notes[TW_NOTE_FLAGS] & TW_IS_SHARED;
    const char *ack = tw_loan_of(&link->arena, message).ack;
    for (size_t i = 0; i < message->headers.count; i++) {
        tw_pair header = message->headers.items[i];
        tw_str name = tw_str_of(header.key);
        if (ack && tw_str_is(name, "Tailwise-Source-Sequence"))
            header.value =
                TW_TEXT_ON(link, "%" PRIu64, tw_js_origin_of(&link->arena, ack).sequence);
        if (!tw_str_is(name, TW_HEADER_LOAN) && (is_shared || !tw_str_is(name, TW_HEADER_VERDICT)))
            add_header(link, self, header);
    }
    add_header(link, self, (tw_pair){TW_HEADER_CHECKED, "true"});
}

static void publish(tw_shuttle *shuttle, parcel *self, bool is_letter, bool replays)
{
    tw_link *link = &shuttle->worker.link;
    if (replays) add_header(link, self, (tw_pair){TW_HEADER_REPLAY_TO, shuttle->subject});
    /* The headers tell one failure of a message from the next. */
    tw_buf name = {0};
    for (size_t i = 0; i < self->headers.count; i++)
        tw_buf_format(&name, "%s\n", self->headers.items[i].value);
    add_header(link, self,
               tw_js_content_id(link, tw_buf_finish(&name, &link->arena).ptr, self->body));
    self->ticket = tw_js_publish(
        link, is_letter ? shuttle->letters->subjects[0] : shuttle->subject, self->headers,
        self->body, is_letter ? &shuttle->letter_parts : &shuttle->worker.bridge->message_parts);
    self->headers.count--;
}

static void overflow(tw_shuttle *shuttle, parcel *self)
{
    tw_link *link = &shuttle->worker.link;
    tw_pairs headers = tw_dead_letter_headers(
        &link->arena,
        &(tw_dead_letter){.reason = "overflow",
                          .error = &(tw_error){TW_FULL, "the exporter's queue_size was reached"},
                          .source = shuttle->stream.name,
                          .exporter = tw_consumer_settings(shuttle->consumer)->exporter});
    for (size_t i = 0; i < headers.count; i++) add_header(link, self, headers.items[i]);
    publish(shuttle, self, true, true);
    TW_METRIC_ADD(TW_METRIC_DEAD_LETTERS, 1, tw_consumer_name(shuttle->consumer), "overflow");
}

/* A letter that failed again stays where it is. A trace that was assembled here while cut off has
 * gone, or will go, as its spans. */
static bool settle_unsent(tw_shuttle *shuttle, tw_write *write, const tw_message *message)
{
    tw_worker *worker = &shuttle->worker;
    const char *ack = tw_loan_of(&worker->link.arena, message).ack;
    tw_js_origin origin = tw_js_origin_of(&worker->link.arena, ack);
    tw_verdict verdict;
    if (ack && tw_holds_letters(worker->bridge, origin.stream)) {
        tw_loans_remove(worker->bridge->loans, ack);
        tw_js_nak(&worker->link, ack,
                  TW_MIN((int64_t)origin.deliveries * RETRY_MS, LONGEST_REPLAY_MS));
        tw_write_discard(write, message);
    } else if (tw_sharing_has_taken(worker->pipeline, message)) {
        tw_write_discard(write, message);
    } else if (tw_message_verdict(message, &verdict)
               && !(verdict.notes[TW_NOTE_FLAGS] & TW_IS_SHARED)) {
        tw_write_nak(write, message, RETRY_MS);
    } else {
        return false;
    }
    return true;
}

static void send_one(tw_shuttle *shuttle, tw_write *write, parcel *self)
{
    tw_worker *worker = &shuttle->worker;
    const tw_message *message = self->message;
    bool replays = message->queue == shuttle->queues->waiting;
    tw_error err;
    if (replays && settle_unsent(shuttle, write, message)) return;
    if (!tw_payload_write(worker->pipeline, &worker->link.arena, message, shuttle->is_export,
                          &self->body, &err)) {
        TW_REPORT(TW_LOG_ERROR, "queue", "replicate message", &err,
                  TW_TEXT("trace_id", tw_message_header(message, TW_HEADER_TRACE_ID)));
        const char *ack = tw_loan_of(&worker->link.arena, message).ack;
        if (ack) tw_loans_remove(worker->bridge->loans, ack); /* JetStream has a good copy */
        if (err.kind == TW_UNAVAILABLE)
            tw_write_nak(write, message, RETRY_MS);
        else
            tw_write_discard(write, message);
        return;
    }
    copy_headers(&worker->link, self);
    publish(shuttle, self, message->queue != shuttle->queues->entry, replays);
}

static void confirm_one(tw_shuttle *shuttle, tw_settlement *settlement, const parcel *self)
{
    const tw_message *message = self->message;
    tw_link *link = &shuttle->worker.link;
    if (tw_js_confirmed(link, self->ticket, TW_JS_FULL)) {
        tw_write_ack(&settlement->write, message);
        tw_receipt_write(settlement, shuttle->is_export ? TW_FOR_EXPORTS : TW_FOR_TRACES,
                         tw_message_header(message, TW_HEADER_LOAN), NULL);
        return;
    }
    tw_write_nak(&settlement->write, message, 0);
    shuttle->full_until_ms = tw_mono_now().ms + FULL_PAUSE_MS;
}

static tw_pace ship_from(tw_shuttle *shuttle, tw_queue *queue)
{
    tw_link *link = &shuttle->worker.link;
    tw_fetch fetch = tw_bridge_fetch(&shuttle->worker, queue, BATCH_MESSAGES);
    if (!fetch.count) return TW_IDLE;
    tw_settlement settlement = tw_settlement_of(shuttle->worker.pipeline);
    parcel *parcels = TW_NEW(&link->arena, parcel, fetch.count), *end = parcels + fetch.count;
    for (size_t i = 0; i < fetch.count; i++) {
        parcels[i].message = &fetch.messages[i];
        send_one(shuttle, &settlement.write, &parcels[i]);
    }
    for (parcel *one = parcels; shuttle->is_export && one < end; one++)
        if (one->ticket && !tw_js_confirmed(link, one->ticket, TW_JS_FULL) && tw_link_ok(link))
            overflow(shuttle, one);
    for (const parcel *one = parcels; one < end; one++)
        if (one->ticket) confirm_one(shuttle, &settlement, one);
    bool committed = tw_settlement_commit(&settlement);
    tw_arena_fini(&fetch.arena);
    return !committed ? TW_IDLE : fetch.count == BATCH_MESSAGES ? TW_HAS_MORE : TW_WORKED;
}

tw_pace tw_shuttle_ship(tw_shuttle *shuttle)
{
    tw_queue *queues[] = {
        shuttle->queues->waiting, shuttle->ships_dead ? shuttle->queues->dead : NULL,
        tw_mono_now().ms >= shuttle->full_until_ms ? shuttle->queues->entry : NULL};
    tw_pace pace = TW_IDLE;
    for (size_t i = 0; i < TW_COUNT(queues) && tw_link_ok(&shuttle->worker.link); i++) {
        tw_pace found = queues[i] ? ship_from(shuttle, queues[i]) : TW_IDLE;
        pace = TW_MAX(pace, found);
    }
    return pace;
}
