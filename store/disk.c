#include "store/disk.h"

#include <endian.h>
#include <inttypes.h>

#include "core/base/log.h"

enum { REMEMBERED_REPORTS = 256 };

enum { GROWS_AT_END = 1, BULK = 2 };

static const struct {
    const char *name;
    unsigned traits;
} tables[TW_TABLE_COUNT] = {
    [TW_TABLE_COUNTERS] = {"counters", 0},
    [TW_TABLE_SPAN_DIRECTORY] = {"span_directory", GROWS_AT_END},
    [TW_TABLE_SPAN_DATA] = {"span_data", GROWS_AT_END | BULK},
    [TW_TABLE_DROPS] = {"drops", GROWS_AT_END},
    [TW_TABLE_KEEPS] = {"keeps", GROWS_AT_END},
    [TW_TABLE_QUEUES] = {"queues", 0},
    [TW_TABLE_MESSAGES] = {"messages", 0},
    [TW_TABLE_PAYLOADS] = {"payloads", GROWS_AT_END | BULK},
    [TW_TABLE_MESSAGE_IDS] = {"message_ids", 0},
    [TW_TABLE_ID_EXPIRIES] = {"id_expiries", 0},
    [TW_TABLE_KEPT] = {"kept", GROWS_AT_END | BULK},
    [TW_TABLE_KEPT_HELD] = {"kept_held", 0},
    [TW_TABLE_KEPT_RELEASED] = {"kept_released", GROWS_AT_END},
    [TW_TABLE_STATE] = {"state", 0},
    [TW_TABLE_CARDS] = {"cards", GROWS_AT_END},
    [TW_TABLE_MARKS] = {"marks", 0},
    [TW_TABLE_MARKED_RUNS] = {"marked_runs", BULK},
    [TW_TABLE_MEMOS] = {"memos", GROWS_AT_END},
};

/* Whether the call did what was asked. Finding nothing is not a failure of the transaction. */
static bool note(tw_txn *txn, int result)
{
    if (result && result != MDB_NOTFOUND && !txn->failure) txn->failure = result;
    return result == 0;
}

tw_txn tw_txn_begin(tw_disk *disk, bool writes)
{
    tw_txn txn = {.disk = disk, .writes = writes};
    if (writes && disk->breakdown) tw_disk_revive(disk);
    /* A reader counts itself before it looks, so the file is never closed under it. */
    disk->readers += !writes;
    if (note(&txn, disk->breakdown))
        note(&txn, mdb_txn_begin(disk->env, NULL, writes ? 0 : MDB_RDONLY, &txn.handle));
    disk->readers -= !writes && !txn.handle;
    return txn;
}

bool tw_txn_end(tw_txn *txn, tw_error *err)
{
    for (size_t i = 0; i < TW_TABLE_COUNT; i++)
        if (txn->cursors[i]) mdb_cursor_close(txn->cursors[i]);
    if (txn->writes && !txn->failure)
        note(txn, tw_disk_commit(txn->disk, txn->handle));
    else if (txn->handle)
        mdb_txn_abort(txn->handle);
    if (txn->handle && !txn->writes) txn->disk->readers--;
    return !txn->failure
           || tw_fail(err, TW_UNAVAILABLE, "cannot %s the store: %s",
                      txn->writes ? "write to" : "read", mdb_strerror(txn->failure));
}

const char *tw_table_name(tw_table table)
{
    return tables[table].name;
}

bool tw_table_is_bulk(tw_table table)
{
    return tables[table].traits & BULK;
}

static MDB_stat measure(tw_txn *txn, tw_table table)
{
    MDB_stat stat = {0};
    if (!txn->failure) note(txn, mdb_stat(txn->handle, txn->disk->tables[table], &stat));
    return stat;
}

size_t tw_txn_table_rows(tw_txn *txn, tw_table table)
{
    return measure(txn, table).ms_entries;
}

size_t tw_txn_table_bytes(tw_txn *txn, tw_table table)
{
    MDB_stat stat = measure(txn, table);
    return stat.ms_psize * (stat.ms_branch_pages + stat.ms_leaf_pages + stat.ms_overflow_pages);
}

/* NULL after a failure. */
static MDB_cursor *cursor_of(tw_txn *txn, tw_table table)
{
    if (!txn->failure && !txn->cursors[table])
        note(txn, mdb_cursor_open(txn->handle, txn->disk->tables[table], &txn->cursors[table]));
    return txn->failure ? NULL : txn->cursors[table];
}

/* Big-endian, so that LMDB's order of bytes is the order of the numbers. */
static tw_key swap_key(tw_key key)
{
    return (tw_key){htobe64(key.major), htobe64(key.minor)};
}

static bool locate(tw_txn *txn, tw_table table, tw_key key, MDB_cursor_op how, tw_row *row)
{
    MDB_cursor *cursor = cursor_of(txn, table);
    key = swap_key(key);
    MDB_val found = {sizeof key, &key}, value;
    if (!cursor || !note(txn, mdb_cursor_get(cursor, &found, &value, how))
        || !note(txn, found.mv_size == sizeof key ? 0 : MDB_CORRUPTED))
        return false;
    memmove(&key, found.mv_data, sizeof key);
    *row = (tw_row){swap_key(key), {value.mv_data, value.mv_size}, false};
    return true;
}

static uint32_t checksum_of(tw_table table, tw_key key, tw_str value)
{
    return (uint32_t)(tw_str_hash(value, 0) ^ tw_str_hash(TW_BYTES_OF(key), table));
}

static void check(tw_table table, tw_row *row)
{
    uint32_t checksum;
    if (table != TW_TABLE_SPAN_DATA
        && (!TW_TAKE(&row->value, checksum)
            || checksum != checksum_of(table, row->key, row->value)))
        *row = (tw_row){.key = row->key, .damaged = true};
}

tw_row tw_row_decode(tw_table table, tw_str key, tw_str value)
{
    tw_row row = {.value = value};
    TW_TAKE(&key, row.key);
    row.key = swap_key(row.key);
    check(table, &row);
    return row;
}

static bool read_row(tw_txn *txn, tw_table table, tw_key key, MDB_cursor_op how, tw_row *row)
{
    if (!locate(txn, table, key, how, row)) return false;
    check(table, row);
    return true;
}

bool tw_row_get(tw_txn *txn, tw_table table, tw_key key, tw_row *row)
{
    return read_row(txn, table, key, MDB_SET_KEY, row);
}

bool tw_row_seek(tw_txn *txn, tw_table table, tw_key from, tw_row *row)
{
    return read_row(txn, table, from, MDB_SET_RANGE, row);
}

bool tw_row_previous(tw_txn *txn, tw_table table, tw_row *row)
{
    return read_row(txn, table, (tw_key){0}, MDB_PREV, row);
}

uint64_t tw_row_last(tw_txn *txn, tw_table table)
{
    tw_row row;
    return locate(txn, table, (tw_key){0}, MDB_LAST, &row) ? row.key.major : 0;
}

char *tw_row_reserve(tw_txn *txn, tw_table table, tw_key key, size_t len)
{
    MDB_cursor *cursor = cursor_of(txn, table);
    if (!cursor) return NULL;
    key = swap_key(key);
    MDB_val where = {sizeof key, &key}, value = {len, NULL};
    /* Appending fills pages instead of splitting them in half. */
    int result = tables[table].traits & GROWS_AT_END
                     ? mdb_cursor_put(cursor, &where, &value, MDB_RESERVE | MDB_APPEND)
                     : MDB_KEYEXIST;
    if (result == MDB_KEYEXIST) result = mdb_cursor_put(cursor, &where, &value, MDB_RESERVE);
    return note(txn, result) ? value.mv_data : NULL;
}

void tw_row_put(tw_txn *txn, tw_table table, tw_key key, tw_str head, tw_str tail)
{
    uint32_t checksum;
    char *room = tw_row_reserve(txn, table, key, sizeof checksum + head.len + tail.len);
    if (!room) return;
    char *value = room + sizeof checksum;
    if (head.len) memcpy(value, head.ptr, head.len);
    if (tail.len) memcpy(value + head.len, tail.ptr, tail.len);
    checksum = checksum_of(table, key, (tw_str){value, head.len + tail.len});
    memcpy(room, &checksum, sizeof checksum);
}

void tw_row_delete(tw_txn *txn, tw_table table, tw_key key)
{
    tw_row row;
    if (locate(txn, table, key, MDB_SET_KEY, &row))
        note(txn, mdb_cursor_del(txn->cursors[table], 0));
}

size_t tw_rows_delete(tw_txn *txn, tw_table table, uint64_t major)
{
    size_t bytes = 0;
    for (tw_row row;
         locate(txn, table, (tw_key){major, 0}, MDB_SET_RANGE, &row) && row.key.major == major;) {
        bytes += row.value.len;
        note(txn, mdb_cursor_del(txn->cursors[table], 0));
    }
    return bytes;
}

bool tw_bytes_take(tw_str *bytes, void *object, size_t size)
{
    if (bytes->len < size) return false;
    memcpy(object, bytes->ptr, size);
    *bytes = tw_str_skip(*bytes, size);
    return true;
}

uint64_t tw_counter_get(tw_txn *txn, tw_counter counter)
{
    tw_row row;
    uint64_t value = 0;
    if (tw_row_get(txn, TW_TABLE_COUNTERS, (tw_key){counter, 0}, &row)
        && !TW_TAKE(&row.value, value))
        note(txn, MDB_CORRUPTED);
    return value;
}

void tw_counter_put(tw_txn *txn, tw_counter counter, uint64_t value)
{
    tw_row_put(txn, TW_TABLE_COUNTERS, (tw_key){counter, 0}, TW_BYTES_OF(value), (tw_str){0});
}

void tw_row_describe_damage(tw_table table, tw_key key, tw_error *err)
{
    tw_error_set(err, TW_CORRUPT, "row %" PRIu64 "/%" PRIu64 " of %s failed its checksum",
                 key.major, key.minor, tables[table].name);
}

void tw_disk_report_damage(tw_table table, tw_key key)
{
    /* A damaged row may be passed over many times a second until the next start removes it. */
    static _Atomic uint64_t reported[REMEMBERED_REPORTS];
    uint64_t row = tw_str_hash(TW_BYTES_OF(key), table);
    if (atomic_exchange(&reported[row % REMEMBERED_REPORTS], row) == row) return;
    tw_error err;
    tw_row_describe_damage(table, key, &err);
    TW_REPORT(TW_LOG_ERROR, "queue", "read the store", &err, {0});
}
