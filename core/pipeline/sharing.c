#include "core/pipeline/sharing.h"

#include "core/base/metrics.h"

enum { ADOPTED_PER_WRITE = 10000 };
/* The bridge gives back what it could not ship, so its leases need not run out. */
#define BRIDGE_LEASE_MS (INT64_C(24) * 3600 * 1000)

void tw_sharing_open(tw_pipeline *pipeline)
{
    static const char *const lanes[] = {"markers", "traces", "exports"};
    if (!pipeline->options->store.shared) return;
    tw_sharing *self = pipeline->sharing = TW_NEW(&pipeline->arena, tw_sharing, 1);
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->problem = (tw_error){TW_UNAVAILABLE, "not connected yet"};
    for (size_t i = 0; i < TW_RECEIPT_KINDS; i++)
        self->receipts[i] = tw_queue_open(
            pipeline->store, &(tw_queue_options){tw_stream_name(pipeline, "receipts"), lanes[i],
                                                 .ack_wait_ms = BRIDGE_LEASE_MS});
}

typedef struct {
    tw_store *store;
    const char *outbox;
    tw_queue *work;
} heir;

static void inherit(void *context, tw_queue *orphan)
{
    const heir *self = context;
    if (strcmp(tw_queue_stream(orphan), self->outbox) == 0)
        tw_queue_adopt(self->store, orphan, self->work);
}

void tw_queue_adopt(tw_store *store, tw_queue *orphan, tw_queue *work)
{
    tw_write write = {.store = store};
    tw_error err;
    for (size_t moved = 1; moved; tw_write_fini(&write)) {
        tw_write_replay(&write, orphan, work, ADOPTED_PER_WRITE, &moved);
        if (!tw_write_commit(&write, &err)) moved = 0;
    }
}

tw_queue *tw_sharing_entry(tw_pipeline *pipeline, tw_queue *work,
                           const tw_consumer_options *consumer)
{
    const tw_queue_options *options = &consumer->queue;
    const char *outbox = tw_stream_name(
        pipeline, consumer->exporter
                      ? tw_str_format(&pipeline->arena, "outbox_to_%s", consumer->exporter).ptr
                      : "outbox");
    if (!pipeline->sharing) {
        tw_queue_each_unopened(pipeline->store, inherit, &(heir){pipeline->store, outbox, work});
        return work;
    }
    return tw_queue_open(pipeline->store,
                         &(tw_queue_options){outbox, options->lane, options->max_messages,
                                             .ack_wait_ms = BRIDGE_LEASE_MS,
                                             .duplicate_window_ms = options->duplicate_window_ms});
}

void tw_receipt_write(tw_settlement *settlement, tw_receipt_kind kind, const char *loan,
                      const tw_verdict *verdict)
{
    const tw_sharing *sharing = settlement->pipeline->sharing;
    if (!sharing || (!loan && !verdict)) return;
    tw_pair headers[2];
    size_t count = 0;
    if (loan) headers[count++] = (tw_pair){TW_HEADER_LOAN, loan};
    if (verdict)
        headers[count++] = (tw_pair){
            TW_HEADER_VERDICT, tw_str_hex(&settlement->write.arena, verdict, sizeof *verdict).ptr};
    tw_write_publish(&settlement->write, sharing->receipts[kind],
                     &(tw_publication){.headers = {headers, count}});
}

bool tw_message_verdict(const tw_message *message, tw_verdict *verdict)
{
    return tw_str_unhex(tw_str_of(tw_message_header(message, TW_HEADER_VERDICT)), verdict,
                        sizeof *verdict);
}

void tw_settle_verdict(tw_settlement *settlement, const tw_verdict *verdict)
{
    if (!(verdict->notes[TW_NOTE_FLAGS] & TW_IS_SHARED)) {
        tw_write_verdict(&settlement->write, verdict);
        return;
    }
    settlement->shared = *verdict;
    if (verdict->kind != TW_VERDICT_KEEP) return;
    /* The review copy is found through a verdict, which here counts this store's fragments. */
    tw_verdict earlier = tw_verdict_find(settlement->write.store, verdict->id), own = *verdict;
    own.covers = earlier.covers;
    own.fragment_count = earlier.fragment_count;
    own.notes[TW_NOTE_FLAGS] &= (uint8_t)~TW_IS_SHARED;
    tw_write_verdict(&settlement->write, &own);
}

bool tw_sharing_may_decide(const tw_store *store, const tw_claim *claim)
{
    bool holds_root = false;
    for (size_t i = 0; i < claim->fragment_count; i++)
        holds_root |= claim->fragments[i].completes
                      && claim->fragments[i].origin > tw_replica_position(store);
    return holds_root || claim->verdict.kind >= TW_VERDICT_DROP;
}

bool tw_sharing_has_taken(const tw_pipeline *pipeline, const tw_message *message)
{
    tw_verdict queued;
    return pipeline->sharing && tw_message_verdict(message, &queued)
           && queued.kind == TW_VERDICT_JUDGING && !(queued.notes[TW_NOTE_FLAGS] & TW_IS_SHARED)
           && tw_verdict_find(pipeline->store, queued.id).kind == TW_VERDICT_NONE;
}

void tw_sharing_note(tw_pipeline *pipeline, const tw_error *problem)
{
    pthread_mutex_lock(&pipeline->sharing->lock);
    pipeline->sharing->problem = problem ? *problem : (tw_error){0};
    pthread_mutex_unlock(&pipeline->sharing->lock);
}

tw_sharing_state tw_sharing_check(tw_pipeline *pipeline)
{
    tw_sharing_state state = {.spans = tw_replica_measure(pipeline->store)};
    for (size_t i = 0; i < tw_scorer_judge_count(pipeline->scorer); i++)
        state.messages += tw_queue_depth(tw_consumer_queues(pipeline->judges[i])->entry);
    for (size_t i = 0; i < pipeline->options->exporter_count; i++)
        state.messages += tw_queue_depth(tw_consumer_queues(pipeline->exporters[i])->entry);
    pthread_mutex_lock(&pipeline->sharing->lock);
    state.problem = pipeline->sharing->problem;
    pthread_mutex_unlock(&pipeline->sharing->lock);
    return state;
}

void tw_sharing_update_metrics(tw_pipeline *pipeline)
{
    if (!pipeline->sharing) return;
    tw_sharing_state state = tw_sharing_check(pipeline);
    TW_METRIC_SET(TW_METRIC_NATS_CONNECTED, !state.problem.kind, NULL);
    TW_METRIC_SET(TW_METRIC_NATS_BACKLOG, state.spans.records, "span_requests");
    TW_METRIC_SET(TW_METRIC_NATS_BACKLOG, state.messages, "messages");
    TW_METRIC_SET(TW_METRIC_NATS_LAG, (double)state.spans.oldest_ms / 1e3, NULL);
}
