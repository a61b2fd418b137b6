/* The changes that a write can make to a queue. */
#include "store/queue.h"

#include <inttypes.h>

#include "core/base/metrics.h"
#include "store/blob.h"
#include "store/kept.h"
#include "store/lane.h"

enum { MAX_HEADER_BYTES = 16384, BYTES_PER_MESSAGE = 128 };

static tw_str encode_headers(tw_arena *arena, tw_pairs headers)
{
    if (!headers.count) return (tw_str){0};
    tw_buf text = {0};
    for (const tw_pair *header = headers.items; header < headers.items + headers.count; header++) {
        tw_buf_put(&text, header->key, strlen(header->key) + 1);
        tw_buf_put(&text, header->value, strlen(header->value) + 1);
    }
    TW_ASSERT(text.len <= MAX_HEADER_BYTES);
    return tw_buf_finish(&text, arena);
}

static tw_pairs decode_headers(tw_arena *arena, tw_str text)
{
    tw_pairs headers = {0};
    while (text.len) {
        tw_pair *header = TW_PUSH(arena, headers.items, headers.count);
        header->key = tw_str_split(&text, TW_STR("\0")).ptr;
        header->value = tw_str_split(&text, TW_STR("\0")).ptr;
    }
    return headers;
}

tw_message tw_lane_message(tw_queue *queue, tw_arena *arena, const tw_stored_message *stored)
{
    return (tw_message){queue,
                        stored->sequence,
                        stored->row.deliveries,
                        stored->row.kept,
                        decode_headers(arena, stored->headers),
                        stored->row.payload};
}

/* Appends the message to `to` with its own headers, then `added`. */
static uint64_t append_with(tw_queue *to, tw_txn *txn, tw_message_row row, tw_str headers,
                            tw_str added)
{
    tw_buf all = {0};
    tw_buf_add(&all, tw_str_head(headers, row.own_header_bytes));
    tw_buf_add(&all, added);
    uint64_t sequence = tw_lane_append(to, txn, row, tw_buf_str(&all));
    tw_buf_fini(&all);
    return sequence;
}

typedef struct {
    tw_change change;
    tw_queue *queue, *overflow;
    const char *queue_label;
    bool past_limit;
    tw_message_row row;
    tw_str headers, overflow_headers, packed;
    tw_receipt receipt;
} publish_change;

static bool is_full(const publish_change *self)
{
    int64_t limit = self->queue->options.max_messages;
    return !self->past_limit && limit && self->queue->totals.count >= (uint64_t)limit;
}

static uint64_t first_copy(const publish_change *self, tw_txn *txn)
{
    return self->row.id.major ? tw_message_id_find(self->queue->store, txn, self->row.id) : 0;
}

static bool admit_publish(tw_change *change, tw_store *store, tw_txn *txn, tw_error *err)
{
    (void)store;
    const publish_change *self = (publish_change *)change;
    return !is_full(self) || self->overflow || first_copy(self, txn)
           || tw_fail(err, TW_FULL,
                      "%s is full: it holds %" PRId64 " messages (queue.max_messages)",
                      tw_queue_stream(self->queue), self->queue->options.max_messages);
}

static void apply_publish(tw_change *change, tw_store *store, tw_txn *txn)
{
    publish_change *self = (publish_change *)change;
    tw_receipt *receipt = &self->receipt;
    receipt->sequence = first_copy(self, txn);
    receipt->duplicate = receipt->sequence != 0;
    if (receipt->duplicate) return;
    if (self->packed.len) {
        self->row.payload = ++store->last_payload;
        tw_blob_put(txn, TW_TABLE_PAYLOADS, self->row.payload, self->packed);
    }
    receipt->overflowed = self->overflow && is_full(self);
    receipt->sequence =
        receipt->overflowed
            ? append_with(self->overflow, txn, self->row, self->headers, self->overflow_headers)
            : tw_lane_append(self->queue, txn, self->row, self->headers);
    if (self->row.id.major) tw_message_id_add(self->queue, txn, self->row.id, receipt->sequence);
}

static void finish_publish(tw_change *change, tw_store *store, bool committed)
{
    (void)store;
    const publish_change *self = (publish_change *)change;
    if (committed && self->receipt.overflowed)
        TW_METRIC_ADD(TW_METRIC_DEAD_LETTERS, 1, self->queue_label, "overflow");
}

const tw_receipt *tw_write_publish(tw_write *write, tw_queue *queue,
                                   const tw_publication *publication)
{
    static const tw_change_type type = {admit_publish, apply_publish, finish_publish};
    publish_change *self = tw_write_add(write, &type, sizeof *self);
    TW_ASSERT(!publication->kept || (!publication->payload.len && !publication->id.len));
    self->queue = queue;
    self->overflow = publication->overflow;
    self->queue_label = publication->queue_label;
    self->past_limit = publication->past_limit;
    self->headers = encode_headers(&write->arena, publication->headers);
    self->overflow_headers = encode_headers(&write->arena, publication->overflow_headers);
    self->row.kept = publication->kept;
    self->row.bytes = (uint32_t)(publication->payload.len + publication->kept_bytes);
    self->row.own_header_bytes = self->headers.len;
    if (publication->id.len) self->row.id = tw_message_id_hash(queue, publication->id);
    if (!publication->kept)
        self->packed = tw_blob_pack(&write->arena, publication->payload, write->store->compressing);
    write->bytes += BYTES_PER_MESSAGE + self->headers.len + self->packed.len;
    return &self->receipt;
}

typedef struct {
    tw_change change;
    tw_queue *queue;
    size_t max_messages, max_bytes;
    tw_fetch *fetch;
} fetch_change;

static int64_t lease_end_ms(const tw_queue *queue)
{
    return tw_running_ms(queue->store) + TW_MAX(queue->options.ack_wait_ms, 1);
}

static void apply_fetch(tw_change *change, tw_store *store, tw_txn *txn)
{
    (void)store;
    const fetch_change *self = (fetch_change *)change;
    tw_fetch *fetch = self->fetch;
    tw_stored_message stored;
    for (size_t bytes = 0; fetch->count < self->max_messages
                           && tw_lane_ready(self->queue, txn, &fetch->arena, &stored);) {
        bytes += stored.row.bytes;
        if (fetch->count && bytes > self->max_bytes) break;
        stored.row.deliveries++;
        tw_lane_put(self->queue, txn, &stored);
        tw_lane_time(self->queue, stored.sequence, lease_end_ms(self->queue));
        *TW_PUSH(&fetch->arena, fetch->messages, fetch->count) =
            tw_lane_message(self->queue, &fetch->arena, &stored);
    }
}

static void finish_fetch(tw_change *change, tw_store *store, bool committed)
{
    (void)store;
    const fetch_change *self = (fetch_change *)change;
    for (tw_fetch *fetch = self->fetch; !committed && fetch->count;)
        tw_lane_time(self->queue, fetch->messages[--fetch->count].sequence, TW_NEVER);
}

void tw_write_fetch(tw_write *write, tw_queue *queue, size_t max_messages, size_t max_bytes,
                    tw_fetch *fetch)
{
    static const tw_change_type type = {.apply = apply_fetch, .finish = finish_fetch};
    fetch_change *self = tw_write_add(write, &type, sizeof *self);
    *self = (fetch_change){self->change, queue, max_messages, max_bytes, fetch};
}

bool tw_message_payload(const tw_message *message, tw_arena *arena, tw_str *payload, tw_error *err)
{
    tw_store *store = message->queue->store;
    if (message->kept) return tw_kept_read(store, message->kept, TW_KEPT_BODY, arena, payload, err);
    tw_txn txn = tw_txn_begin(&store->disk, false);
    tw_str packed = tw_blob_get(&txn, TW_TABLE_PAYLOADS, message->payload, arena);
    return tw_txn_end(&txn, err)
           && (packed.ptr
               || tw_fail(err, TW_NOT_FOUND, "the message's payload is no longer stored"))
           && tw_blob_unpack(arena, packed, payload, err);
}

const char *tw_message_header(const tw_message *message, const char *name)
{
    for (size_t i = 0; i < message->headers.count; i++)
        if (strcmp(message->headers.items[i].key, name) == 0)
            return message->headers.items[i].value;
    return NULL;
}

typedef enum { ACK, DISCARD, NAK, IN_PROGRESS, MOVE, MOVE_FOR_GOOD } reply_kind;

typedef struct {
    tw_change change;
    reply_kind kind;
    tw_queue *queue, *to;
    uint64_t sequence;
    int64_t delay_ms;
    tw_str headers;
} reply_change;

static void move(tw_queue *from, tw_queue *to, tw_txn *txn, const tw_stored_message *message,
                 tw_str added_headers)
{
    tw_lane_unlink(from, txn, message->sequence);
    append_with(to, txn, message->row, message->headers, added_headers);
}

static void apply_reply(tw_change *change, tw_store *store, tw_txn *txn)
{
    const reply_change *self = (reply_change *)change;
    tw_queue *queue = self->queue;
    tw_arena arena = {0};
    tw_stored_message message;
    if (!tw_lane_get(queue, txn, self->sequence, &arena, &message)) {
        /* If the disk has failed, the message is offered again without waiting out its lease. */
        if (self->kind != IN_PROGRESS) tw_lane_time(queue, self->sequence, TW_NEVER);
        return;
    }
    if (self->kind == MOVE_FOR_GOOD || self->kind == DISCARD)
        tw_row_delete(txn, TW_TABLE_MESSAGE_IDS, message.row.id);
    switch (self->kind) {
    case ACK:
    case DISCARD: tw_lane_remove(queue, txn, &message, self->kind == ACK); break;
    case NAK: tw_lane_time(queue, self->sequence, tw_running_ms(store) + self->delay_ms); break;
    case IN_PROGRESS: tw_lane_time(queue, self->sequence, lease_end_ms(queue)); break;
    case MOVE:
    case MOVE_FOR_GOOD: move(queue, self->to, txn, &message, self->headers); break;
    }
    tw_arena_fini(&arena);
}

static reply_change *add_reply(tw_write *write, const tw_message *message, reply_kind kind)
{
    static const tw_change_type type = {.apply = apply_reply};
    reply_change *self = tw_write_add(write, &type, sizeof *self);
    self->kind = kind;
    self->queue = message->queue;
    self->sequence = message->sequence;
    return self;
}

void tw_write_ack(tw_write *write, const tw_message *message)
{
    add_reply(write, message, ACK);
}

void tw_write_discard(tw_write *write, const tw_message *message)
{
    add_reply(write, message, DISCARD);
}

void tw_write_nak(tw_write *write, const tw_message *message, int64_t delay_ms)
{
    add_reply(write, message, NAK)->delay_ms = delay_ms;
}

void tw_write_in_progress(tw_write *write, const tw_message *message)
{
    add_reply(write, message, IN_PROGRESS);
}

void tw_write_move(tw_write *write, const tw_message *message, tw_queue *to, tw_pairs headers,
                   bool for_good)
{
    reply_change *self = add_reply(write, message, for_good ? MOVE_FOR_GOOD : MOVE);
    self->to = to;
    self->headers = encode_headers(&write->arena, headers);
}

typedef struct {
    tw_change change;
    tw_queue *from, *to;
    size_t max_messages, *moved;
} replay_change;

static void apply_replay(tw_change *change, tw_store *store, tw_txn *txn)
{
    (void)store;
    replay_change *self = (replay_change *)change;
    tw_arena arena = {0};
    for (tw_stored_message message;
         *self->moved < self->max_messages && tw_lane_ready(self->from, txn, &arena, &message);
         ++*self->moved)
        move(self->from, self->to, txn, &message, (tw_str){0});
    tw_arena_fini(&arena);
}

void tw_write_replay(tw_write *write, tw_queue *from, tw_queue *to, size_t max_messages,
                     size_t *moved)
{
    static const tw_change_type type = {.apply = apply_replay};
    replay_change *self = tw_write_add(write, &type, sizeof *self);
    *self = (replay_change){self->change, from, to, max_messages, moved};
    *moved = 0;
}

typedef struct {
    tw_change change;
    tw_queue *queue;
    bool sheddable;
} sheddable_change;

static void apply_sheddable(tw_change *change, tw_store *store, tw_txn *txn)
{
    (void)store, (void)txn;
    const sheddable_change *self = (sheddable_change *)change;
    self->queue->totals.sheddable = self->sheddable;
    self->queue->changed = self->queue->totals_changed = true;
}

void tw_write_sheddable(tw_write *write, tw_queue *queue, bool sheddable)
{
    static const tw_change_type type = {.apply = apply_sheddable};
    sheddable_change *self = tw_write_add(write, &type, sizeof *self);
    *self = (sheddable_change){self->change, queue, sheddable};
}
