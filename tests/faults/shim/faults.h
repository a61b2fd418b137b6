/* What a test shares with the shim that it preloads into the engine. Both map the file that
 * TW_FAULTS_FILE names. The shim acts only on files whose names end in ".mdb". */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define TW_FAULTS_FILE "TAILWISE_TEST_FAULTS"
#define TW_FAULTS_JOURNAL "TAILWISE_TEST_JOURNAL"

enum {
    TW_FAIL_WRITE = 1,
    TW_FAIL_SYNC = 2,
    TW_FAIL_SYNCED_WRITE = 4,      /* one through O_DSYNC, as LMDB's meta pages are */
    TW_FAIL_SYNCED_WRITE_LATE = 8, /* the same, but it reaches the disk all the same */
    TW_FAIL_ANY = 15,
};

typedef struct {
    /* Steps are the moments before and after each write or sync. */
    _Atomic uint64_t steps, kill_at_step;
    _Atomic uint64_t failing_calls, failure_percent, seed, failures;
    atomic_bool skips_syncs;
    /* On a full disk, only what the file has or has reserved can be written. */
    atomic_bool is_full;
    _Atomic int64_t reserved_bytes;
    _Atomic int64_t unreadable_offset; /* if not 0 */
    _Atomic int64_t clock_offset_seconds;
} tw_faults;

/* The journal lists the writes since the last sync. Each entry is followed by the `len` bytes that
 * the write replaced, unless it only says that this range has been synced. */
typedef struct {
    int64_t offset, len, file_bytes, is_synced;
} tw_journal_entry;
