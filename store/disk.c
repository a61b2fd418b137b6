#include "store/disk.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/base/log.h"

/* On a full map even deletes fail, so it is far larger than the budget. */
enum { MAP_BUDGETS = 4, MAP_EXTRA_MIB = 2048, MAX_READERS = 1024 };

static const struct {
    const char *name;
    bool grows_at_end;
} tables[TW_TABLE_COUNT] = {
    [TW_TABLE_COUNTERS] = {"counters", false},
    [TW_TABLE_SPAN_DIRECTORY] = {"span_directory", true},
    [TW_TABLE_SPAN_DATA] = {"span_data", true},
    [TW_TABLE_DROPS] = {"drops", true},
    [TW_TABLE_KEEPS] = {"keeps", true},
    [TW_TABLE_QUEUES] = {"queues", false},
    [TW_TABLE_MESSAGES] = {"messages", false},
    [TW_TABLE_PAYLOADS] = {"payloads", true},
    [TW_TABLE_MESSAGE_IDS] = {"message_ids", false},
    [TW_TABLE_ID_EXPIRIES] = {"id_expiries", false},
    [TW_TABLE_KEPT] = {"kept", true},
    [TW_TABLE_KEPT_HELD] = {"kept_held", false},
    [TW_TABLE_KEPT_RELEASED] = {"kept_released", true},
    [TW_TABLE_STATE] = {"state", false},
    [TW_TABLE_CARDS] = {"cards", true},
    [TW_TABLE_MARKS] = {"marks", false},
    [TW_TABLE_MARKED_RUNS] = {"marked_runs", false},
    [TW_TABLE_MEMOS] = {"memos", true},
};

/* Whether the call did what was asked. Finding nothing is not a failure of the transaction. */
static bool note(tw_txn *txn, int result)
{
    if (result && result != MDB_NOTFOUND && !txn->failure) txn->failure = result;
    return result == 0;
}

tw_txn tw_txn_begin(const tw_disk *disk, bool writes)
{
    tw_txn txn = {.disk = disk, .writes = writes};
    note(&txn, mdb_txn_begin(disk->env, NULL, writes ? 0 : MDB_RDONLY, &txn.handle));
    return txn;
}

bool tw_txn_end(tw_txn *txn, tw_error *err)
{
    for (size_t i = 0; i < TW_TABLE_COUNT; i++)
        if (txn->cursors[i]) mdb_cursor_close(txn->cursors[i]);
    if (txn->writes && !txn->failure)
        note(txn, mdb_txn_commit(txn->handle));
    else if (txn->handle)
        mdb_txn_abort(txn->handle);
    return !txn->failure
           || tw_fail(err, TW_UNAVAILABLE, "cannot %s the store: %s",
                      txn->writes ? "write to" : "read", mdb_strerror(txn->failure));
}

const char *tw_table_name(tw_table table)
{
    return tables[table].name;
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

static uint32_t checksum_of(tw_key key, tw_str value)
{
    return (uint32_t)(tw_str_hash(value, 0) ^ tw_str_hash(TW_BYTES_OF(key), 0));
}

static bool read_row(tw_txn *txn, tw_table table, tw_key key, MDB_cursor_op how, tw_row *row)
{
    if (!locate(txn, table, key, how, row)) return false;
    uint32_t checksum;
    if (table != TW_TABLE_SPAN_DATA
        && (!TW_TAKE(&row->value, checksum) || checksum != checksum_of(row->key, row->value)))
        *row = (tw_row){.key = row->key, .damaged = true};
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
    int result = tables[table].grows_at_end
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
    checksum = checksum_of(key, (tw_str){value, head.len + tail.len});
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

void tw_disk_report_damage(tw_table table, tw_key key)
{
    tw_error err;
    tw_error_set(&err, TW_CORRUPT, "row %" PRIu64 "/%" PRIu64 " of %s failed its checksum",
                 key.major, key.minor, tables[table].name);
    TW_REPORT(TW_LOG_ERROR, "queue", "read the store", &err, {0});
}

/* A new directory entry outlives a power cut only once its parent is synced. */
static bool sync_directory(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = fd >= 0 && fsync(fd) == 0;
    if (fd >= 0) close(fd);
    return ok;
}

static bool make_directory(tw_arena *arena, const char *path)
{
    if (access(path, F_OK) == 0 || errno != ENOENT) return true;
    const char *slash = strrchr(path, '/');
    const char *parent =
        slash ? tw_str_copy(arena, (tw_str){path, TW_MAX((size_t)(slash - path), 1)}).ptr : ".";
    return make_directory(arena, parent) && (mkdir(path, 0700) == 0 || errno == EEXIST)
           && sync_directory(parent);
}

bool tw_disk_make_directory(const char *dir)
{
    tw_arena arena = {0};
    bool made = make_directory(&arena, dir);
    tw_arena_fini(&arena);
    return made;
}

static bool lock_directory(tw_disk *disk, const char *dir, tw_error *err)
{
    if (tw_disk_make_directory(dir)) disk->lock_fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (disk->lock_fd >= 0 && flock(disk->lock_fd, LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) return tw_fail(err, TW_UNAVAILABLE, "%s", strerror(errno));
    return tw_fail(err, TW_UNAVAILABLE,
                   "it is already in use by another tailwise; stop that one, or give this one its "
                   "own queue.store_dir (TAILWISE_STORE_DIR)");
}

static void open_table(tw_disk *disk, tw_txn *txn, tw_table table, bool create)
{
    if (txn->failure) return;
    txn->failure = mdb_dbi_open(txn->handle, tables[table].name, create ? MDB_CREATE : 0,
                                &disk->tables[table]);
}

/* False only for another format version; any other failure is the transaction's. */
static bool find_tables(tw_disk *disk, tw_txn *txn, bool is_new, tw_error *err)
{
    open_table(disk, txn, TW_TABLE_COUNTERS, is_new);
    if (is_new) tw_counter_put(txn, TW_COUNTER_FORMAT, TW_FORMAT_VERSION);
    uint64_t version = tw_counter_get(txn, TW_COUNTER_FORMAT);
    for (tw_table table = 0; version == TW_FORMAT_VERSION && table < TW_TABLE_COUNT; table++)
        open_table(disk, txn, table, is_new);
    if (txn->failure == MDB_NOTFOUND) txn->failure = MDB_INCOMPATIBLE;
    return txn->failure || version == TW_FORMAT_VERSION
           || tw_fail(err, TW_UNSUPPORTED,
                      "it has format version %" PRIu64 ", and this tailwise reads version %d; "
                      "run the newer tailwise that wrote it",
                      version, TW_FORMAT_VERSION);
}

static bool open_tables(tw_disk *disk, tw_error *err)
{
    MDB_stat root;
    tw_txn txn = tw_txn_begin(disk, true);
    bool is_new = mdb_env_stat(disk->env, &root) == 0 && root.ms_entries == 0;
    bool is_ours = find_tables(disk, &txn, is_new, err);
    return tw_txn_end(&txn, err) && is_ours;
}

bool tw_disk_open_snapshot(tw_disk *disk, const char *dir, tw_txn *txn, tw_error *err)
{
    *disk = (tw_disk){.lock_fd = -1};
    *txn = (tw_txn){.failure = mdb_env_create(&disk->env)};
    if (!txn->failure) txn->failure = mdb_env_set_maxdbs(disk->env, TW_TABLE_COUNT);
    if (!txn->failure) txn->failure = mdb_env_open(disk->env, dir, MDB_NOTLS | MDB_RDONLY, 0600);
    if (!txn->failure) *txn = tw_txn_begin(disk, false);
    return find_tables(disk, txn, false, err)
           && (!txn->failure || tw_fail(err, TW_UNAVAILABLE, "%s", mdb_strerror(txn->failure)));
}

static bool open_file(tw_disk *disk, const char *dir, size_t budget_bytes, tw_error *err)
{
    int result = mdb_env_create(&disk->env);
    if (!result) result = mdb_env_set_maxdbs(disk->env, TW_TABLE_COUNT);
    if (!result) result = mdb_env_set_maxreaders(disk->env, MAX_READERS);
    if (!result)
        result = mdb_env_set_mapsize(
            disk->env, (budget_bytes / TW_MIB * MAP_BUDGETS + MAP_EXTRA_MIB) * TW_MIB);
    if (!result) result = mdb_env_open(disk->env, dir, MDB_NOTLS, 0600);
    if (!result && fsync(disk->lock_fd) != 0) result = errno;
    return !result || tw_fail(err, TW_UNAVAILABLE, "%s", mdb_strerror(result));
}

bool tw_disk_open(tw_disk *disk, const char *dir, size_t budget_bytes, tw_error *err)
{
    *disk = (tw_disk){.lock_fd = -1};
    return lock_directory(disk, dir, err) && open_file(disk, dir, budget_bytes, err)
           && open_tables(disk, err);
}

void tw_disk_close(tw_disk *disk)
{
    if (disk->env) mdb_env_close(disk->env);
    if (disk->lock_fd >= 0) close(disk->lock_fd);
    *disk = (tw_disk){.lock_fd = -1};
}

size_t tw_disk_capacity(const tw_disk *disk)
{
    int fd;
    struct stat file;
    struct statvfs system;
    if (mdb_env_get_fd(disk->env, &fd) || fstat(fd, &file) || fstatvfs(fd, &system))
        return SIZE_MAX;
    return (size_t)file.st_size + system.f_bavail * system.f_frsize;
}
