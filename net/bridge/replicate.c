/* Copying the span log to JetStream: each fragment, then its trace's marker, then the position.
 *
 * Cut off, the same thread assembles the traces that are this engine's to decide, so a trace is
 * never decided here while it is being handed over. */
#include "net/bridge/fragments.h"
#include "net/bridge/verdicts.h"

enum { SWEEP_EVERY_MS = 60000 };

typedef struct {
    tw_worker worker;
    uint64_t backlog_end; /* the last record when the link came up */
    int64_t sweep_at_ms;
    tw_log_limit damage_lines;
} replicator;

typedef struct {
    tw_verdict held, next;
    tw_ticket last;
    bool was_noted;
} handover;

typedef struct {
    tw_log_batch log;
    tw_id_map places;
    handover *traces;
    size_t trace_count;
    tw_ticket *tickets;
    size_t ticket_count;
    tw_buf body;
} batch;

static handover *handover_of(batch *self, tw_trace_id id)
{
    tw_arena *arena = &self->log.claims.arena;
    for (uint64_t hash = tw_keyed_hash(&id, sizeof id);; hash++) {
        size_t place = tw_id_map_add(&self->places, arena, hash, self->trace_count);
        if (place == self->trace_count) {
            tw_verdict held = tw_verdict_find(self->log.claims.store, id);
            *TW_PUSH(arena, self->traces, self->trace_count) = (handover){held, .next = held};
        }
        if (memcmp(&self->traces[place].held.id, &id, sizeof id) == 0) return &self->traces[place];
    }
}

static tw_str exported_ids(tw_store *store, tw_arena *arena, uint64_t part)
{
    tw_buf ids = {0};
    for (tw_kept_summary summary;
         part && tw_kept_summary_read(store, arena, part, &summary, &(tw_error){0});
         part = summary.previous)
        tw_buf_add(&ids, summary.span_ids);
    return tw_buf_finish(&ids, arena);
}

static tw_fragment_note note_for(handover *trace, const tw_fragment *fragment, tw_store *store,
                                 tw_arena *arena)
{
    const tw_verdict *held = &trace->held;
    if (held->kind == TW_VERDICT_DROP && fragment->origin <= held->covers)
        return (tw_fragment_note){.verdict = *held};
    if (held->kind != TW_VERDICT_KEEP || trace->was_noted) return (tw_fragment_note){0};
    trace->was_noted = true;
    return (tw_fragment_note){*held, exported_ids(store, arena, held->value)};
}

/* False when the store cannot be read for now. A damaged fragment is reported and passed over. */
static bool send_fragment(replicator *self, batch *all, const tw_logged_fragment *one,
                          tw_arena *scratch)
{
    tw_link *link = &self->worker.link;
    const tw_bridge *bridge = self->worker.bridge;
    tw_groups groups;
    tw_error err;
    bool was_read = tw_claims_read(&all->log.claims, scratch, &one->fragment, &groups, &err);
    if (!was_read) tw_log_report_seldom(&self->damage_lines, "queue", "replicate spans", &err);
    if (!was_read && err.kind != TW_CORRUPT) return false;
    handover *trace = handover_of(all, one->id);
    trace->next.fragment_count += one->fragment.origin > trace->next.covers;
    trace->next.covers = TW_MAX(trace->next.covers, one->fragment.origin);
    if (!was_read || !groups.count) return true;

    tw_fragment_note note = note_for(trace, &one->fragment, all->log.claims.store, scratch);
    all->body.len = 0;
    tw_fragment_encode(&all->body, groups, &note);
    const char *subject = tw_trace_subject(link, &bridge->spans, one->id);
    tw_pair headers[] = {tw_js_content_id(link, subject, tw_buf_str(&all->body)),
                         {TW_HEADER_SIGNAL, "logs"}};
    trace->last = *TW_PUSH(&link->arena, all->tickets, all->ticket_count) = tw_js_publish(
        link, subject, (tw_pairs){headers, groups.items->signal == TW_SIGNAL_LOGS ? 2 : 1},
        tw_buf_str(&all->body), &bridge->span_parts);
    return true;
}

static bool confirm(tw_link *link, batch *all)
{
    for (size_t i = 0; i < all->ticket_count; i++)
        tw_js_confirmed(link, all->tickets[i], TW_JS_NO_REFUSAL);
    all->tickets = NULL;
    all->ticket_count = 0;
    return tw_link_ok(link);
}

static bool send_batch(replicator *self, batch *all)
{
    tw_link *link = &self->worker.link;
    bool readable = true;
    for (size_t i = 0; readable && tw_link_ok(link) && i < all->log.count; i++) {
        tw_arena scratch = {0};
        readable = send_fragment(self, all, &all->log.items[i], &scratch);
        tw_arena_fini(&scratch);
    }
    tw_claims_end_reading(&all->log.claims);
    if (!readable || !confirm(link, all)) return false;
    for (size_t i = 0; i < all->trace_count; i++) {
        const handover *trace = &all->traces[i];
        if (!trace->last) continue;
        uint64_t sequence = tw_js_confirmed(link, trace->last, TW_JS_NO_REFUSAL);
        *TW_PUSH(&link->arena, all->tickets, all->ticket_count) =
            tw_marker_publish(&self->worker, trace->held.id, sequence);
    }
    return confirm(link, all);
}

/* A verdict that covers the fragments ends this store's duty to decide them. One that waited for a
 * judge here is withdrawn, since the trace will be put to one again. */
static bool hand_over(tw_store *store, batch *all)
{
    tw_write write = {.store = store};
    for (size_t i = 0; i < all->trace_count; i++) {
        tw_verdict *next = &all->traces[i].next;
        if (next->kind == TW_VERDICT_JUDGING) next->kind = TW_VERDICT_NONE;
        if (next->kind == TW_VERDICT_NONE) {
            /* This engine may have kept the trace meanwhile, and only a keep replaces a keep. */
            tw_verdict now = tw_verdict_find(store, next->id);
            now.covers = next->covers;
            if (now.kind == TW_VERDICT_KEEP) *next = now;
        }
        tw_write_verdict(&write, next);
    }
    tw_write_replicated(&write, all->log.through);
    return tw_bridge_commit(&write);
}

static tw_pace step(tw_worker *worker)
{
    replicator *self = (replicator *)worker;
    tw_bridge *bridge = worker->bridge;
    tw_store *store = worker->pipeline->store;
    if (tw_mono_now().ms >= self->sweep_at_ms) {
        tw_janitor_sweep(worker);
        self->sweep_at_ms =
            tw_mono_now().ms
            + TW_MIN(worker->pipeline->options->timing.span_max_age_ms / 4, SWEEP_EVERY_MS);
    }
    batch all = {0};
    tw_replica_read(store, &all.log);
    bool moved = all.log.through != tw_replica_position(store) && send_batch(self, &all)
                 && hand_over(store, &all);
    tw_claims_end_reading(&all.log.claims);
    tw_arena_fini(&all.log.claims.arena);
    tw_buf_fini(&all.body);
    if (!tw_link_ok(&worker->link))
        bridge->caught_up_at_ms = TW_NEVER;
    else if (bridge->caught_up_at_ms == TW_NEVER && tw_replica_position(store) >= self->backlog_end)
        bridge->caught_up_at_ms = tw_server_ms(bridge);
    return !moved ? TW_IDLE : all.log.has_more ? TW_HAS_MORE : TW_WORKED;
}

static tw_pace step_alone(tw_worker *worker)
{
    tw_claims claims;
    if (!tw_spans_claim(worker->pipeline->store, false, &claims)) return TW_IDLE;
    tw_assemble(worker->pipeline, &claims);
    return TW_HAS_MORE;
}

static void connect(tw_worker *worker)
{
    replicator *self = (replicator *)worker;
    worker->bridge->caught_up_at_ms = TW_NEVER;
    self->backlog_end = tw_replica_measure(worker->pipeline->store).last_record;
    self->sweep_at_ms = 0;
    tw_worker_ensure(worker, &worker->bridge->spans);
    tw_worker_ensure(worker, &worker->bridge->pending);
    tw_worker_ensure(worker, &worker->bridge->verdicts);
}

void tw_replicator_add(tw_bridge *bridge)
{
    static const tw_worker_type type = {"nats-spans", connect, step, .step_alone = step_alone};
    tw_bridge_add(bridge, &type, sizeof(replicator));
}
