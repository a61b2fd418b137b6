#include "store/trace_index.h"

#include <stdlib.h>

#include "core/base/id_map.h"

enum { FIRST_BUCKETS = 1024 };
/* Past these, the oldest are shed. */
enum { MAX_DROP_ROWS = 400000, MAX_KEEP_ROWS = 250000, ROOMY_FRAGMENTS = 4000000 };

void tw_index_init(tw_trace_index *index, const tw_trace_timing *timing)
{
    index->timing = *timing;
    index->traces.item_size = sizeof(tw_indexed_trace);
    index->fragments.item_size = sizeof(tw_indexed_fragment);
    index->bucket_count = FIRST_BUCKETS;
    index->buckets = tw_alloc(index->bucket_count, sizeof *index->buckets);
    pthread_mutex_init(&index->lock, NULL);
    pthread_cond_init(&index->due_changed, NULL);
    pthread_cond_init(&index->moved, NULL);
}

void tw_index_fini(tw_trace_index *index)
{
    tw_pool_fini(&index->traces);
    tw_pool_fini(&index->fragments);
    tw_timers_fini(&index->timers);
    free(index->buckets);
    pthread_cond_destroy(&index->due_changed);
    pthread_cond_destroy(&index->moved);
    pthread_mutex_destroy(&index->lock);
}

static tw_indexed_trace *trace_at(const tw_trace_index *index, uint32_t number)
{
    return number ? tw_pool_at(&index->traces, number) : NULL;
}

static uint32_t *bucket_of(const tw_trace_index *index, const tw_trace_id *id)
{
    return &index->buckets[tw_keyed_hash(id, sizeof *id) & (index->bucket_count - 1)];
}

/* The link that names the trace, or the 0 that ends its bucket. */
static uint32_t *link_to(const tw_trace_index *index, const tw_trace_id *id)
{
    uint32_t *link = bucket_of(index, id);
    for (tw_indexed_trace *trace;
         (trace = trace_at(index, *link)) && memcmp(&trace->verdict.id, id, sizeof *id) != 0;)
        link = &trace->next_in_bucket;
    return link;
}

tw_indexed_trace *tw_index_find(const tw_trace_index *index, const tw_trace_id *id)
{
    return trace_at(index, *link_to(index, id));
}

void tw_index_prefetch(const tw_trace_index *index, const tw_trace_id *next,
                       const tw_trace_id *soon)
{
    __builtin_prefetch(bucket_of(index, soon));
    __builtin_prefetch(trace_at(index, *bucket_of(index, next)));
}

static void grow(tw_trace_index *index)
{
    free(index->buckets);
    index->bucket_count *= 4;
    index->buckets = tw_alloc(index->bucket_count, sizeof *index->buckets);
    for (uint32_t number = 1; number <= index->traces.last; number++) {
        tw_indexed_trace *trace = trace_at(index, number);
        if (!trace->number) continue;
        uint32_t *bucket = bucket_of(index, &trace->verdict.id);
        trace->next_in_bucket = *bucket;
        *bucket = number;
    }
}

static tw_indexed_trace *find_or_add(tw_trace_index *index, const tw_trace_id *id)
{
    if (2 * index->traces.count >= index->bucket_count) grow(index);
    uint32_t *link = link_to(index, id);
    if (*link) return trace_at(index, *link);
    *link = tw_pool_take(&index->traces);
    tw_indexed_trace *trace = trace_at(index, *link);
    trace->verdict.id = *id;
    trace->number = *link;
    trace->look_by_ms = TW_NEVER;
    return trace;
}

void tw_index_remove(tw_trace_index *index, tw_indexed_trace *trace)
{
    TW_ASSERT(!trace->first && !trace->counted_open && !trace->timer.place);
    uint32_t number = trace->number;
    *link_to(index, &trace->verdict.id) = trace->next_in_bucket;
    trace->number = 0;
    tw_pool_give(&index->traces, number);
}

static void link_last(tw_trace_index *index, tw_indexed_trace *trace, uint32_t number)
{
    *(trace->first ? &tw_index_fragment(index, trace->last)->next : &trace->first) = number;
    trace->last = number;
}

tw_indexed_trace *tw_index_add_fragment(tw_trace_index *index, const tw_trace_id *id,
                                        tw_indexed_fragment fragment, int64_t arrived_ms)
{
    const tw_trace_timing *timing = &index->timing;
    tw_indexed_trace *trace = find_or_add(index, id);
    uint32_t number = tw_pool_take(&index->fragments);
    *tw_index_fragment(index, number) = fragment;
    link_last(index, trace, number);
    index->log_bytes += fragment.bytes;
    trace->last_ms = TW_MAX(trace->last_ms, arrived_ms);
    if (fragment.origin <= trace->verdict.covers) return trace;

    index->open_bytes += fragment.bytes;
    trace->opened_ms = trace->uncovered ? TW_MIN(trace->opened_ms, arrived_ms) : arrived_ms;
    trace->uncovered = true;
    int64_t wait_ms = fragment.completes && timing->after_root_ms
                          ? TW_MIN(timing->after_root_ms, timing->max_wait_ms)
                          : timing->max_wait_ms;
    trace->look_by_ms = TW_MIN(trace->look_by_ms, arrived_ms + wait_ms);
    return trace;
}

void tw_index_drop_first(tw_trace_index *index, tw_indexed_trace *trace)
{
    uint32_t number = trace->first;
    const tw_indexed_fragment *fragment = tw_index_fragment(index, number);
    index->log_bytes -= fragment->bytes;
    if (fragment->origin > trace->verdict.covers) index->open_bytes -= fragment->bytes;
    trace->first = fragment->next;
    tw_pool_give(&index->fragments, number);
}

void tw_index_move_first(tw_trace_index *index, tw_indexed_trace *trace, uint64_t record,
                         uint32_t offset)
{
    uint32_t number = trace->first;
    tw_indexed_fragment *fragment = tw_index_fragment(index, number);
    trace->first = fragment->next;
    fragment->moved = (uint32_t)(record - fragment->origin);
    fragment->offset = offset;
    fragment->next = 0;
    link_last(index, trace, number);
}

tw_indexed_trace *tw_index_add_verdict(tw_trace_index *index, const tw_verdict *verdict,
                                       int64_t at_ms)
{
    tw_indexed_trace *trace = find_or_add(index, &verdict->id);
    uint64_t covered = trace->verdict.covers;
    if (trace->verdict.kind == TW_VERDICT_KEEP && verdict->kind != TW_VERDICT_KEEP) return trace;
    index->judging_count -= trace->verdict.kind == TW_VERDICT_JUDGING;
    index->judging_count += verdict->kind == TW_VERDICT_JUDGING;
    if (trace->verdict.kind != TW_VERDICT_KEEP) trace->decided_ms = (uint32_t)at_ms;
    trace->verdict = *verdict;
    trace->uncovered = false;
    for (const tw_indexed_fragment *fragment = tw_index_fragment(index, trace->first); fragment;
         fragment = tw_index_fragment(index, fragment->next)) {
        bool was_open = fragment->origin > covered, is_open = fragment->origin > verdict->covers;
        if (was_open && !is_open) index->open_bytes -= fragment->bytes;
        if (is_open && !was_open) index->open_bytes += fragment->bytes;
        trace->uncovered |= is_open;
    }
    trace->opened_ms = trace->last_ms;
    if (!trace->uncovered) trace->look_by_ms = TW_NEVER;
    return trace;
}

int64_t tw_index_patience_ms(const tw_trace_index *index, const tw_indexed_trace *trace)
{
    if (index->waits_for_roots) return TW_NEVER;
    /* Its root may be among what was refused. */
    int64_t refused_at_ms = index->refused_at_ms;
    int64_t limit_ms = TW_MAX(trace->opened_ms + index->timing.span_max_age_ms, index->grace_ms);
    return TW_MIN(TW_MAX(trace->last_ms, refused_at_ms) + index->timing.root_wait_ms, limit_ms);
}

static int64_t due_ms(const tw_trace_index *index, const tw_indexed_trace *trace)
{
    if (!trace->uncovered || trace->claimed || trace->verdict.kind == TW_VERDICT_JUDGING)
        return TW_NEVER;
    if (trace->look_by_ms == TW_NEVER) return tw_index_patience_ms(index, trace);
    return TW_MIN(trace->last_ms + index->timing.idle_timeout_ms, trace->look_by_ms);
}

void tw_index_schedule(tw_trace_index *index, tw_indexed_trace *trace)
{
    bool open = tw_trace_is_open(trace);
    if (open && !trace->counted_open) index->open_count++;
    if (!open && trace->counted_open) index->open_count--;
    trace->counted_open = open;
    tw_timers_set(&index->timers, &trace->timer, due_ms(index, trace));
}

void tw_index_signal(tw_trace_index *index)
{
    int64_t next_ms = tw_timers_next_ms(&index->timers);
    if (next_ms == TW_NEVER || (index->watched_ms && index->watched_ms <= next_ms)) return;
    index->watched_ms = 0;
    pthread_cond_signal(&index->due_changed);
}

void tw_index_resume(tw_trace_index *index, int64_t now_ms)
{
    for (uint32_t number = 1; number <= index->traces.last; number++) {
        tw_indexed_trace *trace = trace_at(index, number);
        if (trace->uncovered) {
            trace->last_ms = now_ms;
            trace->look_by_ms = now_ms + index->timing.max_wait_ms;
        }
        tw_index_schedule(index, trace);
    }
}

/* A trace that is with its judge cannot be forgotten, so its verdict is not one too many. */
bool tw_index_has_too_many_drops(const tw_trace_index *index)
{
    return index->drop_rows > MAX_DROP_ROWS + index->judging_count;
}

bool tw_index_has_too_many_keeps(const tw_trace_index *index)
{
    return index->keep_rows > MAX_KEEP_ROWS;
}

bool tw_index_has_too_many_fragments(const tw_trace_index *index)
{
    return index->fragments.count > ROOMY_FRAGMENTS;
}
