#include "store/lane.h"

#include <stdlib.h>

/* Sequence numbers are ours and mostly consecutive, so they are their own hash. */
#define HASH_FUNCTION(key, len, hash) ((hash) = (unsigned)*(const uint64_t *)(key))
#include <uthash.h>

typedef struct tw_timed_message {
    uint64_t sequence;
    tw_timer timer;
    UT_hash_handle hh;
} timed_message;

static timed_message *find_timed(tw_queue *queue, uint64_t sequence)
{
    timed_message *found;
    HASH_FIND(hh, queue->timed, &sequence, sizeof sequence, found);
    return found;
}

void tw_lane_time(tw_queue *queue, uint64_t sequence, int64_t due_ms)
{
    timed_message *timed = find_timed(queue, sequence);
    queue->changed = true;
    if (!timed && due_ms == TW_NEVER) return;
    if (!timed) {
        timed = tw_realloc(NULL, 1, sizeof *timed);
        *timed = (timed_message){.sequence = sequence};
        HASH_ADD(hh, queue->timed, sequence, sizeof sequence, timed);
    }
    tw_timers_set(&queue->timers, &timed->timer, due_ms);
    if (due_ms != TW_NEVER) return;
    HASH_DELETE(hh, queue->timed, timed);
    free(timed);
}

void tw_lane_fini(tw_queue *queue)
{
    for (tw_timer *timer; (timer = tw_timers_due(&queue->timers, TW_NEVER));)
        tw_lane_time(queue, TW_OWNER(timer, timed_message, timer)->sequence, TW_NEVER);
    tw_timers_fini(&queue->timers);
}

static bool decode(tw_row found, tw_arena *arena, tw_stored_message *message)
{
    if (!TW_TAKE(&found.value, message->row)) return false;
    message->sequence = found.key.minor;
    message->headers = found.value.len ? tw_str_copy(arena, found.value) : (tw_str){0};
    return true;
}

bool tw_lane_get(tw_queue *queue, tw_txn *txn, uint64_t sequence, tw_arena *arena,
                 tw_stored_message *message)
{
    tw_row found;
    return tw_row_get(txn, TW_TABLE_MESSAGES, (tw_key){queue->id, sequence}, &found)
           && decode(found, arena, message);
}

bool tw_lane_after(tw_queue *queue, tw_txn *txn, uint64_t sequence, tw_arena *arena,
                   tw_stored_message *message)
{
    for (tw_row found;
         tw_row_seek(txn, TW_TABLE_MESSAGES, (tw_key){queue->id, sequence + 1}, &found)
         && found.key.major == queue->id;
         sequence = found.key.minor) {
        if (decode(found, arena, message)) return true;
        tw_disk_report_damage(TW_TABLE_MESSAGES, found.key);
    }
    return false;
}

bool tw_lane_ready(tw_queue *queue, tw_txn *txn, tw_arena *arena, tw_stored_message *message)
{
    int64_t now_ms = tw_running_ms(queue->store);
    queue->changed = true;
    for (tw_timer *due; !txn->failure && (due = tw_timers_due(&queue->timers, now_ms));) {
        uint64_t sequence = TW_OWNER(due, timed_message, timer)->sequence;
        if (tw_lane_get(queue, txn, sequence, arena, message)) return true;
        tw_lane_time(queue, sequence, TW_NEVER);
    }
    for (; queue->cursor < queue->totals.last_sequence; queue->cursor = message->sequence) {
        if (!tw_lane_after(queue, txn, queue->cursor, arena, message)) break;
        if (!find_timed(queue, message->sequence)) return true;
    }
    queue->cursor = queue->totals.last_sequence;
    return false;
}

void tw_lane_put(tw_queue *queue, tw_txn *txn, const tw_stored_message *message)
{
    tw_row_put(txn, TW_TABLE_MESSAGES, (tw_key){queue->id, message->sequence},
               TW_BYTES_OF(message->row), message->headers);
}

uint64_t tw_lane_append(tw_queue *queue, tw_txn *txn, tw_message_row row, tw_str headers)
{
    row.stored_at_ms = tw_calendar_ms(queue->store);
    row.deliveries = 0;
    queue->totals.last_sequence = ++queue->stream->stream_sequence;
    queue->totals.count++;
    queue->changed = queue->totals_changed = true;
    tw_lane_put(queue, txn, &(tw_stored_message){queue->totals.last_sequence, row, headers});
    return queue->totals.last_sequence;
}

void tw_lane_unlink(tw_queue *queue, tw_txn *txn, uint64_t sequence)
{
    tw_row_delete(txn, TW_TABLE_MESSAGES, (tw_key){queue->id, sequence});
    tw_lane_time(queue, sequence, TW_NEVER);
    queue->totals.count -= queue->totals.count > 0;
    queue->totals_changed = true;
}

void tw_lane_remove(tw_queue *queue, tw_txn *txn, const tw_stored_message *message,
                    bool acknowledged)
{
    tw_lane_unlink(queue, txn, message->sequence);
    if (message->row.payload) tw_rows_delete(txn, TW_TABLE_PAYLOADS, message->row.payload);
    if (!message->row.kept) return;
    tw_kept_ack ack = {queue->id, tw_calendar_ms(queue->store)};
    tw_kept_release(txn, message->row.kept, acknowledged ? &ack : NULL);
}

static void tidy_queue(tw_queue *queue, tw_txn *txn, tw_tidy *tidy, size_t *freed)
{
    bool sheds = queue->totals.sheddable;
    int64_t max_age_ms = sheds ? queue->store->options.kept_max_age_ms : queue->options.max_age_ms;
    if (!sheds && (tidy->reason != TW_TIDY_EXPIRED || !max_age_ms)) return;
    int64_t now_ms = tw_calendar_ms(queue->store);
    tw_arena arena = {0};
    for (tw_stored_message message;
         !tw_tidy_done(tidy, *freed) && tw_lane_after(queue, txn, 0, &arena, &message)
         && tw_tidy_takes(tidy, message.row.stored_at_ms + max_age_ms - now_ms);) {
        tw_lane_remove(queue, txn, &message, false);
        *freed += message.row.bytes;
        tidy->removed++;
        tidy->shed += sheds;
        tidy->expired_letters += !sheds;
    }
    tw_arena_fini(&arena);
}

bool tw_tidy_queues(tw_store *store, tw_tidy *tidy, tw_error *err)
{
    tw_txn txn = tw_store_begin(store);
    size_t freed = 0;
    for (tw_queue *queue = store->queues; queue; queue = queue->next)
        tidy_queue(queue, &txn, tidy, &freed);
    return tw_store_commit(store, &txn, err);
}
