/* LMDB, as the rest of the store uses it: tables of rows under a pair of numbers.
 *
 * A transaction remembers its first failure and ignores what follows, so callers check once, at the
 * end. Rows carry a checksum, except in the span data, whose fragments have their own. Any change
 * to a table's rows needs a new TW_FORMAT_VERSION and a migration. */
#pragma once

#include <lmdb.h>
#include <stdatomic.h>

#include "core/base/buf.h"
#include "core/base/clock.h"
#include "core/base/error.h"

enum { TW_FORMAT_VERSION = 1 };

/* Made in the store's directory on SIGBUS, which is how a sector that cannot be read shows. The
 * next start then reads every row, to find it. */
#define TW_UNREADABLE_FILE "unreadable"

/* With LMDB's header, the largest value that fits 64 KiB. Longer runs of free pages are slow to
 * find in a fragmented file. */
enum { TW_ROW_MAX_BYTES = 65520 };

typedef enum {
    TW_TABLE_COUNTERS,       /* (tw_counter, 0): a number */
    TW_TABLE_SPAN_DIRECTORY, /* (record, piece): a blob that lists its fragments */
    TW_TABLE_SPAN_DATA,      /* (record, piece): a codec byte, then that piece of the record */
    TW_TABLE_DROPS,          /* (batch, piece): a blob of verdicts other than keeps */
    TW_TABLE_KEEPS,          /* (batch, piece): a blob of keep verdicts */
    TW_TABLE_QUEUES,         /* (queue, 0): its name and totals */
    TW_TABLE_MESSAGES,       /* (queue, sequence): delivery state and headers */
    TW_TABLE_PAYLOADS,       /* (payload, piece): a blob */
    TW_TABLE_MESSAGE_IDS,    /* (hash of the id): its sequence and expiry */
    TW_TABLE_ID_EXPIRIES,    /* (expiry, half of the hash): the other half */
    TW_TABLE_KEPT,           /* (2 * number + tw_kept_part, piece): a blob */
    TW_TABLE_KEPT_HELD,      /* (number, 0): a tw_kept_row, then each tw_kept_ack */
    TW_TABLE_KEPT_RELEASED,  /* (number, 0): the same, with no holds left */
    TW_TABLE_STATE,          /* (hash of the key, piece): a blob of length, key and value */
    TW_TABLE_CARDS,          /* (kept number, 0): a card */
    TW_TABLE_MARKS,          /* (kept number, 0): a mark */
    TW_TABLE_MARKED_RUNS,    /* (kept number, piece): a blob */
    TW_TABLE_MEMOS,          /* (number, 0): a hash of the trace id, a time and a memo */
    TW_TABLE_COUNT,
} tw_table;

typedef enum {
    TW_COUNTER_FORMAT,
    TW_COUNTER_SPAN_RECORD,
    TW_COUNTER_KEPT,
    TW_COUNTER_REPLICATED
} tw_counter;

typedef struct {
    MDB_env *env;
    MDB_dbi tables[TW_TABLE_COUNT];
    const char *dir;
    int lock_fd, data_fd;
    size_t budget_bytes, page_bytes, reserved_bytes, last_commit, cramped_steps;
    tw_mono cramped_until;
    atomic_int readers, breakdown; /* the error that left `env` unusable */
} tw_disk;

/* With `salvages`, a damaged file is replaced by one with its sound rows, and stays beside it under
 * another name. `dir` must last until the disk is closed. */
TW_MUST_USE bool tw_disk_open(tw_disk *disk, const char *dir, size_t budget_bytes, bool salvages,
                              tw_error *err);
void tw_disk_close(tw_disk *disk);
/* With its parents, private and synced. False with errno set. */
bool tw_disk_make_directory(const char *dir);
/* The size that the file could reach on its file system. */
size_t tw_disk_capacity(const tw_disk *disk);
/* For the transactions that write. The first returns an errno or LMDB's code. */
int tw_disk_commit(tw_disk *disk, MDB_txn *handle);
void tw_disk_revive(tw_disk *disk);

typedef struct {
    tw_disk *disk;
    MDB_txn *handle;
    MDB_cursor *cursors[TW_TABLE_COUNT];
    bool writes;
    int failure;
} tw_txn;

tw_txn tw_txn_begin(tw_disk *disk, bool writes);
/* Commits and syncs one that writes, unless it has failed. Fails with TW_UNAVAILABLE. */
TW_MUST_USE bool tw_txn_end(tw_txn *txn, tw_error *err);
size_t tw_txn_table_bytes(tw_txn *txn, tw_table table);
size_t tw_txn_table_rows(tw_txn *txn, tw_table table);

/* Opens the file only to read it, beside any engine that has it open. `txn` is the one transaction
 * that can use its tables; end it and close the disk whatever the result. */
TW_MUST_USE bool tw_disk_open_snapshot(tw_disk *disk, const char *dir, tw_txn *txn, tw_error *err);
const char *tw_table_name(tw_table table);
/* Whether it holds traces' contents, which are too many bytes to check at each start. */
bool tw_table_is_bulk(tw_table table);

typedef struct {
    uint64_t major, minor;
} tw_key;

/* `value` lasts until the transaction's next change. A damaged row has an empty one. */
typedef struct {
    tw_key key;
    tw_str value;
    bool damaged;
} tw_row;

/* A row from its key and value as they are in the file. */
tw_row tw_row_decode(tw_table table, tw_str key, tw_str value);
bool tw_row_get(tw_txn *txn, tw_table table, tw_key key, tw_row *row);
/* The first row at or after `from`. */
bool tw_row_seek(tw_txn *txn, tw_table table, tw_key from, tw_row *row);
/* The row before the one last read from the table; at first, its last row. */
bool tw_row_previous(tw_txn *txn, tw_table table, tw_row *row);
/* The highest major key, or 0. */
uint64_t tw_row_last(tw_txn *txn, tw_table table);
/* The value is `head`, then `tail`; neither may point into the table. */
void tw_row_put(tw_txn *txn, tw_table table, tw_key key, tw_str head, tw_str tail);
/* Room for a row as it is in the file, to fill before the next change. NULL after a failure. */
char *tw_row_reserve(tw_txn *txn, tw_table table, tw_key key, size_t len);
void tw_row_delete(tw_txn *txn, tw_table table, tw_key key);
/* Deletes every row under `major`, and returns the bytes they held. */
size_t tw_rows_delete(tw_txn *txn, tw_table table, uint64_t major);

/* Stored structs have fixed-width members and no padding, and wire.h insists on little-endian. */
#define TW_BYTES_OF(object) ((tw_str){(const char *)&(object), sizeof(object)})
/* Copies the start of `bytes` into `object` and moves past it. False if it is too short. */
#define TW_TAKE(bytes, object) tw_bytes_take(bytes, &(object), sizeof(object))
bool tw_bytes_take(tw_str *bytes, void *object, size_t size);

uint64_t tw_counter_get(tw_txn *txn, tw_counter counter);
void tw_counter_put(tw_txn *txn, tw_counter counter, uint64_t value);

void tw_row_describe_damage(tw_table table, tw_key key, tw_error *err);
/* Logs and counts a row that failed its checksum, unless it has lately. */
void tw_disk_report_damage(tw_table table, tw_key key);
