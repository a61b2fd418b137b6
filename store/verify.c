#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "store/blob.h"
#include "store/kept.h"
#include "store/lane.h"
#include "store/maintenance.h"
#include "store/span_record.h"

typedef struct {
    const tw_verify_listener *listener;
    tw_txn txn;
    tw_arena arena, scratch;
    tw_table table;
    tw_key key;
    tw_id_map places; /* of the counts below */
    uint64_t *counts;
    size_t count_count;
} verifier;

/* What messages refer to. */
typedef enum { BY_QUEUE, BY_PAYLOAD, BY_KEPT } reference;

static uint64_t *count_of(verifier *self, reference kind, uint64_t number)
{
    uint64_t id = tw_str_hash(TW_BYTES_OF(number), kind);
    size_t place = tw_id_map_add(&self->places, &self->arena, id, self->count_count);
    if (place == self->count_count) *TW_PUSH(&self->arena, self->counts, self->count_count) = 0;
    return &self->counts[place];
}

TW_PRINTF(2, 3) static void report(verifier *self, const char *format, ...)
{
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    tw_str line = tw_str_format(&self->scratch, "%s row %" PRIu64 "/%" PRIu64 ": %s",
                                tw_table_name(self->table), self->key.major, self->key.minor, what);
    self->listener->on_damage(self->listener->context, line.ptr);
}

static bool has_row(verifier *self, tw_table table, uint64_t major)
{
    tw_row row;
    return tw_row_get(&self->txn, table, (tw_key){major, 0}, &row);
}

static bool is_kept(verifier *self, uint64_t number)
{
    return has_row(self, TW_TABLE_KEPT_HELD, number)
           || has_row(self, TW_TABLE_KEPT_RELEASED, number);
}

static void check_spans(verifier *self, tw_str directory)
{
    tw_span_reader reader = {.txn = &self->txn};
    directory = tw_str_skip(directory, sizeof(tw_record_header));
    for (tw_record_entry entry; TW_TAKE(&directory, entry);) {
        tw_group *groups = NULL;
        size_t count = 0;
        tw_error err;
        if (!tw_record_read(&reader, &self->scratch, self->key.major, entry.offset, entry.bytes,
                            &groups, &count, &err))
            report(self, "spans of trace %s are damaged",
                   tw_str_hex(&self->scratch, &entry.id, sizeof entry.id).ptr);
    }
    tw_span_reader_fini(&reader);
}

/* A piece with a bad checksum is reported as its own row. */
static bool has_damaged_piece(verifier *self)
{
    tw_row row;
    for (tw_key key = self->key; tw_row_get(&self->txn, self->table, key, &row); key.minor++)
        if (row.damaged) return true;
    return false;
}

static void check_blob(verifier *self)
{
    tw_str bytes;
    tw_error err;
    if (self->key.minor && !has_row(self, self->table, self->key.major))
        report(self, "its first piece is missing");
    if (self->key.minor || has_damaged_piece(self)) return;
    if (!tw_blob_unpack(&self->scratch,
                        tw_blob_get(&self->txn, self->table, self->key.major, &self->scratch),
                        &bytes, &err))
        report(self, "it is incomplete, or does not decompress");
    else if (self->table == TW_TABLE_SPAN_DIRECTORY)
        check_spans(self, bytes);
}

static void check_message(verifier *self, tw_str value)
{
    tw_message_row row = {0};
    TW_TAKE(&value, row);
    if (!has_row(self, TW_TABLE_QUEUES, self->key.major)) report(self, "its queue is missing");
    if (row.payload && !has_row(self, TW_TABLE_PAYLOADS, row.payload))
        report(self, "its payload, %" PRIu64 ", is missing", row.payload);
    if (row.kept && !has_row(self, TW_TABLE_KEPT_HELD, row.kept))
        report(self, "its kept trace, %" PRIu64 ", is not held", row.kept);
    ++*count_of(self, BY_QUEUE, self->key.major);
    if (row.payload) ++*count_of(self, BY_PAYLOAD, row.payload);
    if (row.kept) ++*count_of(self, BY_KEPT, row.kept);
}

static void check_queue(verifier *self, tw_str value)
{
    tw_queue_totals totals = {0};
    TW_TAKE(&value, totals);
    uint64_t found = *count_of(self, BY_QUEUE, self->key.major);
    if (totals.count != found)
        report(self, "%.*s counts %" PRIu64 " messages, but has %" PRIu64, TW_FMT(value),
               totals.count, found);
}

static void check_kept(verifier *self, tw_str value)
{
    uint64_t number = self->key.major;
    tw_kept_row row = {0};
    TW_TAKE(&value, row);
    if (!has_row(self, TW_TABLE_KEPT, 2 * number + TW_KEPT_SUMMARY)
        || !has_row(self, TW_TABLE_KEPT, 2 * number + TW_KEPT_BODY))
        report(self, "the kept trace is missing");
    if (row.holds && row.holds != *count_of(self, BY_KEPT, number))
        report(self, "it counts %" PRIu64 " holds, but %" PRIu64 " messages hold it", row.holds,
               *count_of(self, BY_KEPT, number));
}

static void check_row(verifier *self, tw_str value)
{
    uint64_t major = self->key.major;
    bool has_owner = true, is_blob = false;
    switch (self->table) {
    case TW_TABLE_SPAN_DIRECTORY:
    case TW_TABLE_DROPS:
    case TW_TABLE_KEEPS:
    case TW_TABLE_STATE: is_blob = true; break;
    case TW_TABLE_SPAN_DATA: has_owner = has_row(self, TW_TABLE_SPAN_DIRECTORY, major); break;
    case TW_TABLE_MESSAGES: check_message(self, value); break;
    case TW_TABLE_QUEUES: check_queue(self, value); break;
    case TW_TABLE_PAYLOADS: is_blob = true, has_owner = *count_of(self, BY_PAYLOAD, major); break;
    case TW_TABLE_KEPT: is_blob = true, has_owner = is_kept(self, major / 2); break;
    case TW_TABLE_KEPT_HELD:
    case TW_TABLE_KEPT_RELEASED: check_kept(self, value); break;
    case TW_TABLE_CARDS: has_owner = is_kept(self, major); break;
    case TW_TABLE_MARKED_RUNS:
        is_blob = true, has_owner = has_row(self, TW_TABLE_MARKS, major);
        break;
    case TW_TABLE_COUNTERS:
    case TW_TABLE_MESSAGE_IDS:
    case TW_TABLE_ID_EXPIRIES:
    case TW_TABLE_MARKS:
    case TW_TABLE_MEMOS:
    case TW_TABLE_COUNT: break;
    }
    if (is_blob) check_blob(self);
    if (!has_owner && !self->key.minor) report(self, "nothing refers to it");
}

static void report_checksum(verifier *self)
{
    uint64_t major = self->key.major;
    if (self->table == TW_TABLE_KEPT || self->table == TW_TABLE_CARDS)
        report(self, "kept run %" PRIu64 " failed its checksum",
               self->table == TW_TABLE_KEPT ? major / 2 : major);
    else
        report(self, "it failed its checksum");
    if (self->table == TW_TABLE_MESSAGES) ++*count_of(self, BY_QUEUE, major);
}

static void check_table(verifier *self, tw_table table)
{
    size_t rows = tw_txn_table_rows(&self->txn, table), found = 0;
    self->listener->on_table(self->listener->context, tw_table_name(table), rows);
    self->table = table;
    self->key = (tw_key){0};
    tw_row row;
    /* The count ends the walk if damaged keys lead it in a circle. */
    for (tw_key from = {0}; found <= rows && tw_row_seek(&self->txn, table, from, &row); found++) {
        self->key = row.key;
        if (row.damaged)
            report_checksum(self);
        else
            check_row(self, row.value);
        tw_arena_fini(&self->scratch);
        from = (tw_key){row.key.major + (row.key.minor == UINT64_MAX), row.key.minor + 1};
    }
    if (self->txn.failure)
        report(self, "the table cannot be read past here: %s", mdb_strerror(self->txn.failure));
    else if (found != rows)
        report(self, "the table counts %zu rows, but %zu were found", rows, found);
    tw_arena_fini(&self->scratch);
}

bool tw_store_verify(const char *dir, const tw_verify_listener *listener, tw_error *err)
{
    if (!tw_store_exists(dir, err)) return false;
    tw_disk disk;
    verifier self = {.listener = listener};
    bool ok = tw_disk_open_snapshot(&disk, dir, &self.txn, err)
              || tw_wrap(err, "cannot open the store in %s", dir);
    /* Messages come first, since other rows count them. */
    if (ok) check_table(&self, TW_TABLE_MESSAGES);
    for (tw_table table = 0; ok && !self.txn.failure && table < TW_TABLE_COUNT; table++)
        if (table != TW_TABLE_MESSAGES) check_table(&self, table);
    tw_error reported;
    (void)!tw_txn_end(&self.txn, &reported);
    tw_disk_close(&disk);
    tw_arena_fini(&self.arena);
    return ok;
}
