/* Handing the traces that are due to the assemblers. */
#include <stdlib.h>

#include "store/internal.h"
#include "store/span_record.h"

enum { MAX_CLAIMS = 2048, MAX_SLACK_MS = 100, OVERSLEPT_MS = 1000 };
#define MAX_CLAIMED_BYTES (16 * TW_MIB)

typedef struct tw_snapshot {
    tw_txn txn;
    tw_span_reader reader;
} tw_snapshot;

static int compare_origins(const void *left, const void *right)
{
    uint64_t a = ((const tw_fragment *)left)->origin, b = ((const tw_fragment *)right)->origin;
    return (a > b) - (a < b);
}

static size_t measure(const tw_trace_index *index, const tw_indexed_trace *trace, size_t *count)
{
    size_t bytes = 0;
    for (const tw_indexed_fragment *one = tw_index_fragment(index, trace->first); one;
         one = tw_index_fragment(index, one->next), ++*count)
        bytes += one->bytes;
    return bytes;
}

static void list_fragments(const tw_trace_index *index, const tw_indexed_trace *trace,
                           tw_claim *claim)
{
    bool moved = false;
    for (const tw_indexed_fragment *one = tw_index_fragment(index, trace->first); one;
         one = tw_index_fragment(index, one->next)) {
        claim->fragments[claim->fragment_count++] = (tw_fragment){
            one->origin, one->origin + one->moved, one->offset, one->bytes, one->completes};
        claim->covered_count += one->origin <= trace->verdict.covers;
        moved |= one->moved != 0;
    }
    if (moved) qsort(claim->fragments, claim->fragment_count, sizeof(tw_fragment), compare_origins);
}

static void claim_due(tw_trace_index *index, tw_claims *claims, int64_t now_ms)
{
    size_t bytes = 0;
    for (tw_timer *due;
         claims->count < MAX_CLAIMS && (due = tw_timers_due(&index->timers, now_ms));) {
        tw_indexed_trace *trace = TW_OWNER(due, tw_indexed_trace, timer);
        bool waited_out = tw_index_patience_ms(index, trace) <= now_ms;
        /* A refusal since its timer was set has given a held trace more time. */
        trace->claimed = waited_out || trace->look_by_ms != TW_NEVER;
        size_t count = 0;
        if (trace->claimed) bytes += measure(index, trace, &count);
        if (claims->count && bytes > MAX_CLAIMED_BYTES) {
            trace->claimed = false;
            break;
        }
        if (trace->claimed) {
            tw_claim *claim = TW_PUSH(&claims->arena, claims->items, claims->count);
            *claim = (tw_claim){trace->verdict,
                                tw_arena_bytes(&claims->arena, count * sizeof(tw_fragment)),
                                .waited_out = waited_out, .trace = trace->number};
            list_fragments(index, trace, claim);
            trace->look_by_ms = TW_NEVER;
        }
        tw_index_schedule(index, trace);
    }
}

/* The clock runs on while the process is stopped or its container is paused. That is not silence:
 * the roots that were due may be waiting in the sockets. */
static void note_pause(tw_store *store)
{
    tw_trace_index *index = &store->index;
    int64_t now_ms = tw_running_ms(store);
    if (!index->watched_ms || now_ms - index->watched_ms < OVERSLEPT_MS) return;
    index->refused_at_ms = now_ms;
    index->grace_ms = now_ms + index->timing.idle_timeout_ms;
}

/* One assembler sleeps towards the next deadline, and the others until they are called. It sleeps a
 * little past it, so that traces that come due together share a commit. */
static bool await_due(tw_store *store, bool wait)
{
    tw_trace_index *index = &store->index;
    int64_t slack_ms = wait ? TW_MIN(index->timing.idle_timeout_ms / 16, MAX_SLACK_MS) : 0;
    while (!index->interrupted) {
        note_pause(store);
        int64_t next_ms = tw_timers_next_ms(&index->timers);
        int64_t wait_ms = tw_wait_until(next_ms, tw_running_ms(store) - slack_ms);
        if (wait_ms == 0 && !index->moving) return true;
        if (wait_ms == 0) {
            tw_thread_wait(&index->moved, &index->lock, TW_NEVER);
        } else if (!wait) {
            break;
        } else if (index->watched_ms || next_ms == TW_NEVER) {
            tw_thread_wait(&index->due_changed, &index->lock, TW_NEVER);
        } else {
            index->watched_ms = next_ms;
            tw_thread_wait(&index->due_changed, &index->lock, wait_ms);
            note_pause(store);
            index->watched_ms = 0;
        }
    }
    return false;
}

tw_txn *tw_claims_begin_reading(tw_claims *claims)
{
    tw_snapshot *snapshot = claims->snapshot = TW_NEW(&claims->arena, tw_snapshot, 1);
    snapshot->txn = tw_txn_begin(&claims->store->disk, false);
    return snapshot->reader.txn = &snapshot->txn;
}

bool tw_spans_claim(tw_store *store, bool wait, tw_claims *claims)
{
    tw_trace_index *index = &store->index;
    *claims = (tw_claims){.store = store};
    pthread_mutex_lock(&index->lock);
    while (!claims->count && await_due(store, wait)) claim_due(index, claims, tw_running_ms(store));
    if (claims->count) {
        tw_claims_begin_reading(claims);
        tw_index_signal(index);
    }
    pthread_mutex_unlock(&index->lock);
    return claims->count;
}

void tw_spans_peek(tw_store *store, tw_trace_id id, tw_claims *claims)
{
    tw_trace_index *index = &store->index;
    *claims = (tw_claims){.store = store};
    pthread_mutex_lock(&index->lock);
    while (index->moving) tw_thread_wait(&index->moved, &index->lock, TW_NEVER);
    const tw_indexed_trace *trace = tw_index_find(index, &id);
    if (trace) {
        size_t count = 0;
        measure(index, trace, &count);
        tw_claim *claim = TW_PUSH(&claims->arena, claims->items, claims->count);
        *claim =
            (tw_claim){trace->verdict, .fragments = TW_NEW(&claims->arena, tw_fragment, count)};
        list_fragments(index, trace, claim);
        tw_claims_begin_reading(claims);
    }
    pthread_mutex_unlock(&index->lock);
}

void tw_spans_interrupt(tw_store *store)
{
    pthread_mutex_lock(&store->index.lock);
    store->index.interrupted = true;
    pthread_cond_broadcast(&store->index.due_changed);
    pthread_mutex_unlock(&store->index.lock);
}

bool tw_claims_read(tw_claims *claims, tw_arena *arena, const tw_fragment *fragment,
                    tw_groups *groups, tw_error *err)
{
    *groups = claims->given ? claims->given[fragment->record] : (tw_groups){0};
    if (claims->given) return true;
    tw_span_reader *reader = &claims->snapshot->reader;
    bool ok = tw_record_read(reader, arena, fragment->record, fragment->offset, fragment->bytes,
                             &groups->items, &groups->count, err);
    claims->shared_bytes = reader->envelope_bytes;
    return ok;
}

void tw_claims_end_reading(tw_claims *claims)
{
    if (!claims->snapshot) return;
    tw_error reported_by_the_reads;
    tw_span_reader_fini(&claims->snapshot->reader);
    (void)!tw_txn_end(&claims->snapshot->txn, &reported_by_the_reads);
    claims->snapshot = NULL;
}

void tw_claims_release(tw_claims *claims, bool settled)
{
    tw_trace_index *index = &claims->store->index;
    int64_t now_ms = tw_running_ms(claims->store);
    tw_claims_end_reading(claims);
    pthread_mutex_lock(&index->lock);
    for (const tw_claim *claim = claims->items; claim < claims->items + claims->count; claim++) {
        tw_indexed_trace *trace = tw_pool_at(&index->traces, claim->trace);
        trace->claimed = false;
        if (!settled) trace->last_ms = now_ms;
        if (!settled) trace->look_by_ms = now_ms + index->timing.max_wait_ms;
        if (settled && claim->unfinished && trace->uncovered) trace->look_by_ms = 0;
        tw_index_schedule(index, trace);
    }
    tw_index_signal(index);
    pthread_mutex_unlock(&index->lock);
    tw_arena_fini(&claims->arena);
}
