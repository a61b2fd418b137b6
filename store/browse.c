#include "store/browse.h"

#include "store/blob.h"
#include "store/kept.h"
#include "store/lane.h"

tw_lanes tw_lanes_list(tw_store *store, tw_arena *arena)
{
    tw_lanes lanes = {0};
    pthread_mutex_lock(&store->queues_lock);
    for (tw_queue *queue = store->queues; queue; queue = queue->next) {
        const char *stream = tw_queue_stream(queue);
        *TW_PUSH(arena, lanes.items, lanes.count) = (tw_lane_info){queue,
                                                                   stream,
                                                                   stream + strlen(stream) + 1,
                                                                   queue->committed.last_sequence,
                                                                   queue->options.max_messages,
                                                                   queue->options.max_age_ms};
    }
    pthread_mutex_unlock(&store->queues_lock);
    return lanes;
}

/* The next message of one lane. */
typedef struct {
    tw_queue *queue;
    tw_arena arena;
    tw_stored_message stored;
    bool exists;
} head;

static void advance(head *lane, tw_txn *txn, uint64_t after)
{
    tw_arena_fini(&lane->arena);
    lane->exists = tw_lane_after(lane->queue, txn, after, &lane->arena, &lane->stored);
}

static head *earliest(head *heads, size_t count)
{
    head *first = NULL;
    for (head *lane = heads; lane < heads + count; lane++)
        if (lane->exists && (!first || lane->stored.sequence < first->stored.sequence))
            first = lane;
    return first;
}

bool tw_lanes_browse(tw_lanes lanes, uint64_t after, tw_browsed_fn *each, void *context,
                     tw_error *err)
{
    if (!lanes.count) return true;
    tw_txn txn = tw_txn_begin(&lanes.items[0].queue->store->disk, false);
    tw_arena arena = {0};
    head *heads = TW_NEW(&arena, head, lanes.count);
    for (size_t i = 0; i < lanes.count; i++) {
        heads[i].queue = lanes.items[i].queue;
        advance(&heads[i], &txn, after);
    }
    for (head *lane; (lane = earliest(heads, lanes.count));
         advance(lane, &txn, lane->stored.sequence)) {
        const tw_message_row *row = &lane->stored.row;
        tw_browsed browsed = {tw_lane_message(lane->queue, &lane->arena, &lane->stored),
                              row->bytes,
                              {row->stored_at_ms}};
        if (!each(context, &browsed)) break;
    }
    for (size_t i = 0; i < lanes.count; i++) tw_arena_fini(&heads[i].arena);
    tw_arena_fini(&arena);
    return tw_txn_end(&txn, err);
}

tw_wall tw_kept_acknowledged(const tw_queue *queue, uint64_t number)
{
    tw_txn txn = tw_txn_begin(&queue->store->disk, false);
    tw_row found = {0};
    if (!tw_row_get(&txn, TW_TABLE_KEPT_HELD, (tw_key){number, 0}, &found))
        tw_row_get(&txn, TW_TABLE_KEPT_RELEASED, (tw_key){number, 0}, &found);
    tw_str rest = tw_str_skip(found.value, sizeof(tw_kept_row));
    tw_wall at = {0};
    for (tw_kept_ack ack; TW_TAKE(&rest, ack);)
        if (ack.queue == queue->id) at.unix_ms = ack.at_ms;
    tw_error err;
    return tw_txn_end(&txn, &err) ? at : (tw_wall){0};
}
