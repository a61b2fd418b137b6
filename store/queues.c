/* The list of queues, and keeping their totals in step with each transaction. */
#include <stdlib.h>

#include "store/lane.h"

static void show(tw_queue *queue)
{
    bool has_unseen =
        queue->totals.count > queue->timers.count && queue->cursor < queue->totals.last_sequence;
    queue->committed = queue->totals;
    queue->depth = queue->totals.count;
    queue->sheddable = queue->totals.sheddable;
    queue->due_ms = has_unseen ? 0 : tw_timers_next_ms(&queue->timers);
}

/* `names` is the stream's and the lane's, each ending in a NUL. */
static tw_queue *find_or_add(tw_store *store, tw_str names)
{
    tw_queue **end = &store->queues, *stream = NULL;
    for (; *end; end = &(*end)->next) {
        if (tw_str_eq(tw_buf_str(&(*end)->names), names)) return *end;
        if (strcmp((*end)->names.ptr, names.ptr) == 0) stream = (*end)->stream;
    }
    tw_queue *queue = *end = tw_alloc(1, sizeof *queue);
    queue->store = store;
    queue->stream = stream ? stream : queue;
    queue->id = tw_str_hash(names, 0) >> 1;
    tw_buf_add(&queue->names, names);
    show(queue);
    return queue;
}

/* A queue whose row is damaged still has its messages, so it counts them again. */
static void recount(tw_queue *queue)
{
    tw_txn txn = tw_txn_begin(&queue->store->disk, false);
    tw_arena arena = {0};
    for (tw_stored_message message;
         tw_lane_after(queue, &txn, queue->totals.last_sequence, &arena, &message);
         tw_arena_fini(&arena)) {
        queue->totals.count++;
        queue->totals.last_sequence = message.sequence;
    }
    tw_error err;
    if (tw_txn_end(&txn, &err)) show(queue);
}

static void advance_stream(const tw_queue *queue)
{
    uint64_t *sequence = &queue->stream->stream_sequence;
    *sequence = TW_MAX(*sequence, queue->totals.last_sequence);
}

tw_queue *tw_queue_open(tw_store *store, const tw_queue_options *options)
{
    tw_buf names = {0};
    tw_buf_format(&names, "%s%c%s%c", options->stream, 0, options->lane ? options->lane : "", 0);
    pthread_mutex_lock(&store->queues_lock);
    tw_queue *queue = find_or_add(store, tw_buf_str(&names));
    queue->options = *options;
    queue->opened = true;
    if (!queue->stored) recount(queue);
    advance_stream(queue);
    pthread_mutex_unlock(&store->queues_lock);
    tw_buf_fini(&names);
    return queue;
}

void tw_queue_each_unopened(tw_store *store, tw_queue_fn *each, void *context)
{
    tw_arena arena = {0};
    tw_queue **found = NULL;
    size_t count = 0;
    pthread_mutex_lock(&store->queues_lock);
    for (tw_queue *queue = store->queues; queue; queue = queue->next)
        if (!queue->opened && queue->depth) *TW_PUSH(&arena, found, count) = queue;
    pthread_mutex_unlock(&store->queues_lock);
    for (size_t i = 0; i < count; i++) each(context, found[i]);
    tw_arena_fini(&arena);
}

const char *tw_queue_stream(const tw_queue *queue)
{
    return queue->names.ptr;
}

size_t tw_queue_depth(const tw_queue *queue)
{
    return queue->depth;
}

int64_t tw_queue_wait_ms(const tw_queue *queue)
{
    return tw_wait_until(queue->due_ms, tw_running_ms(queue->store));
}

bool tw_queue_is_stored(const tw_queue *queue)
{
    return queue->stored;
}

bool tw_queue_is_sheddable(const tw_queue *queue)
{
    return queue->sheddable;
}

void tw_queues_load(tw_store *store, tw_txn *txn)
{
    store->last_payload = tw_row_last(txn, TW_TABLE_PAYLOADS);
    tw_row row;
    for (tw_key from = {0}; tw_row_seek(txn, TW_TABLE_QUEUES, from, &row);
         from.major = row.key.major + 1) {
        tw_queue_totals totals;
        if (!TW_TAKE(&row.value, totals)) {
            tw_disk_report_damage(TW_TABLE_QUEUES, row.key);
            continue;
        }
        tw_queue *queue = find_or_add(store, row.value);
        queue->totals = totals;
        queue->stored = true;
        advance_stream(queue);
        show(queue);
    }
}

void tw_queues_flush(tw_store *store, tw_txn *txn)
{
    for (tw_queue *queue = store->queues; queue; queue = queue->next)
        if (queue->totals_changed)
            tw_row_put(txn, TW_TABLE_QUEUES, (tw_key){queue->id, 0}, TW_BYTES_OF(queue->totals),
                       tw_buf_str(&queue->names));
}

void tw_queues_settle(tw_store *store, bool committed)
{
    for (tw_queue *queue = store->queues; queue; queue = queue->next) {
        if (!queue->changed) continue;
        if (committed && queue->totals_changed) queue->stored = true;
        if (!committed) {
            /* What lost its timer in the failed transaction is still there, and is found again. */
            queue->totals = queue->committed;
            queue->cursor = 0;
        }
        queue->changed = queue->totals_changed = false;
        show(queue);
        if (!committed && queue->totals.count) queue->due_ms = 0;
        if (queue->options.wake) queue->options.wake(queue->options.context);
    }
}

void tw_queues_fini(tw_store *store)
{
    for (tw_queue *queue = store->queues, *next; queue; queue = next) {
        next = queue->next;
        tw_lane_fini(queue);
        tw_buf_fini(&queue->names);
        free(queue);
    }
}
