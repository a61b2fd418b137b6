/* The store's file: making it, opening it safely, and keeping it usable when the disk fails. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/base/log.h"
#include "store/pages.h"

#define DATA_FILE "data.mdb"
#define DRAFT_FILE "draft.mdb"
#define LOCK_FILE "lock.mdb"

/* On a full map even deletes fail, so it is far larger than the budget. */
enum { MAP_BUDGETS = 4, MAP_EXTRA_MIB = 2048, MAX_READERS = 1024 };
/* Deletes and moves take new pages too, so some are set aside before another program can. */
enum { RESERVE_FRACTION = 4, MIN_RESERVE_MIB = 1, MAX_RESERVE_MIB = 64 };
enum { CRAMPED_STEPS = 32, CRAMPED_MS = 5000 };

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

static bool succeeded(int result, tw_error *err)
{
    return !result || tw_fail(err, TW_UNAVAILABLE, "%s", mdb_strerror(result));
}

static bool lock_directory(tw_disk *disk, tw_error *err)
{
    if (tw_disk_make_directory(disk->dir))
        disk->lock_fd = open(disk->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (disk->lock_fd >= 0 && flock(disk->lock_fd, LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) return succeeded(errno, err);
    return tw_fail(err, TW_UNAVAILABLE,
                   "it is already in use by another tailwise; stop that one, or give this one its "
                   "own queue.store_dir (TAILWISE_STORE_DIR)");
}

static tw_disk closed_disk(const char *dir, size_t budget_bytes)
{
    return (tw_disk){.dir = dir, .budget_bytes = budget_bytes, .lock_fd = -1, .data_fd = -1};
}

static int open_environment(tw_disk *disk, unsigned flags)
{
    size_t map_mib = disk->budget_bytes / TW_MIB * MAP_BUDGETS + MAP_EXTRA_MIB;
    int result = mdb_env_create(&disk->env);
    if (!result) result = mdb_env_set_maxdbs(disk->env, TW_TABLE_COUNT);
    if (!result) result = mdb_env_set_maxreaders(disk->env, MAX_READERS);
    if (!result && !(flags & MDB_RDONLY)) result = mdb_env_set_mapsize(disk->env, map_mib * TW_MIB);
    return result ? result : mdb_env_open(disk->env, disk->dir, MDB_NOTLS | flags, 0600);
}

static void find_tables(tw_txn *txn, unsigned flags)
{
    for (tw_table table = 0; !txn->failure && table < TW_TABLE_COUNT; table++)
        txn->failure =
            mdb_dbi_open(txn->handle, tw_table_name(table), flags, &txn->disk->tables[table]);
}

static bool open_tables(tw_disk *disk, bool is_draft, tw_error *err)
{
    if (!succeeded(open_environment(disk, is_draft ? MDB_NOSUBDIR | MDB_NOLOCK : 0), err))
        return false;
    tw_txn txn = tw_txn_begin(disk, true);
    find_tables(&txn, is_draft ? MDB_CREATE : 0);
    if (is_draft) tw_counter_put(&txn, TW_COUNTER_FORMAT, TW_FORMAT_VERSION);
    return tw_txn_end(&txn, err);
}

/* A new store, or one with the rows of `damaged`. */
static bool write_draft(const tw_disk *disk, const tw_survey *damaged, size_t *rows, tw_error *err)
{
    tw_arena arena = {0};
    tw_disk draft =
        closed_disk(tw_str_format(&arena, "%s/" DRAFT_FILE, disk->dir).ptr, disk->budget_bytes);
    unlinkat(disk->lock_fd, DRAFT_FILE, 0);
    bool ok =
        open_tables(&draft, true, err) && (!damaged || tw_salvage(damaged, &draft, rows, err));
    tw_disk_close(&draft);
    tw_arena_fini(&arena);
    return ok;
}

/* The file gets its name only once it is whole and synced. */
static bool adopt_draft(const tw_disk *disk, tw_error *err)
{
    int directory = disk->lock_fd;
    unlinkat(directory, LOCK_FILE, 0);
    return (renameat(directory, DRAFT_FILE, directory, DATA_FILE) == 0 && fsync(directory) == 0)
           || succeeded(errno, err);
}

static bool open_data(tw_disk *disk, tw_error *err)
{
    if (disk->data_fd >= 0) close(disk->data_fd);
    disk->data_fd = openat(disk->lock_fd, DATA_FILE, O_RDWR | O_CLOEXEC);
    return disk->data_fd >= 0 || tw_fail(err, TW_UNAVAILABLE, DATA_FILE ": %s", strerror(errno));
}

static bool is_our_format(const tw_survey *survey, tw_error *err)
{
    return !survey->format || survey->format == TW_FORMAT_VERSION
           || tw_fail(err, TW_UNSUPPORTED,
                      "it has format version %" PRIu64 ", and this tailwise reads version %d; "
                      "run the newer tailwise that wrote it",
                      survey->format, TW_FORMAT_VERSION);
}

static bool replace_damaged(tw_disk *disk, const tw_survey *survey, tw_error *err)
{
    char kept_as[64];
    size_t rows = 0;
    snprintf(kept_as, sizeof kept_as, "damaged-%" PRId64 ".mdb", tw_wall_now().unix_ms);
    if (!write_draft(disk, survey, &rows, err)
        || (!rows
            && !tw_fail(err, TW_CORRUPT, "none is readable; move the file away to start anew"))
        || (linkat(disk->lock_fd, DATA_FILE, disk->lock_fd, kept_as, 0) && !succeeded(errno, err))
        || !adopt_draft(disk, err) || !open_data(disk, err))
        return tw_wrap(err, DATA_FILE " is damaged (%s), and its rows cannot be saved",
                       survey->damage.message);
    TW_REPORT(TW_LOG_ERROR, "queue", "salvage the store", &survey->damage,
              TW_INT("rows_saved", rows), TW_TEXT("damaged_file", kept_as));
    return true;
}

static bool is_safe(const tw_survey *survey, tw_error *err)
{
    return !survey->is_unsafe
           || tw_fail(err, TW_CORRUPT,
                      "the store is damaged: %s; an engine that starts on it saves its sound rows",
                      survey->damage.message);
}

static bool check_data(tw_disk *disk, bool salvages, tw_error *err)
{
    bool is_suspect = faccessat(disk->lock_fd, TW_UNREADABLE_FILE, F_OK, 0) == 0;
    tw_survey survey =
        tw_survey_file(disk->data_fd, is_suspect ? TW_SURVEY_WHOLE : TW_SURVEY_QUICK);
    bool ok = is_our_format(&survey, err) && (salvages || is_safe(&survey, err));
    if (ok && salvages && survey.damage.kind && !replace_damaged(disk, &survey, err)) {
        /* A bad row does no harm where it is, so want of room for a copy need not stop the engine.
         */
        ok = !survey.is_unsafe && survey.format;
        if (ok) TW_REPORT(TW_LOG_ERROR, "queue", "salvage the store", err, {0});
        ok = ok && open_data(disk, err);
    }
    if (ok && is_suspect) unlinkat(disk->lock_fd, TW_UNREADABLE_FILE, 0);
    tw_survey_fini(&survey);
    return ok;
}

static void reserve_space(tw_disk *disk)
{
    MDB_envinfo info;
    if (disk->data_fd < 0 || mdb_env_info(disk->env, &info)) return;
    size_t used = (info.me_last_pgno + 1) * disk->page_bytes;
    size_t reserve =
        TW_MIN(used / RESERVE_FRACTION + MIN_RESERVE_MIB * TW_MIB, MAX_RESERVE_MIB * TW_MIB);
    size_t start = TW_MAX(disk->reserved_bytes, used);
    size_t end = TW_MIN(used + reserve, disk->budget_bytes);
    if (start + reserve / RESERVE_FRACTION < end
        && fallocate(disk->data_fd, FALLOC_FL_KEEP_SIZE, (off_t)start, (off_t)(end - start)) == 0)
        disk->reserved_bytes = end;
}

bool tw_disk_open(tw_disk *disk, const char *dir, size_t budget_bytes, bool salvages, tw_error *err)
{
    *disk = closed_disk(dir, budget_bytes);
    if (!lock_directory(disk, err)) return false;
    bool is_new = faccessat(disk->lock_fd, DATA_FILE, F_OK, 0) != 0 && errno == ENOENT;
    bool ok = (!is_new || (write_draft(disk, NULL, NULL, err) && adopt_draft(disk, err)))
              && open_data(disk, err) && check_data(disk, salvages, err)
              && open_tables(disk, false, err);
    unlinkat(disk->lock_fd, DRAFT_FILE, 0);
    if (!ok) return false;
    disk->page_bytes = tw_pages_of(disk->data_fd).page_bytes;
    reserve_space(disk);
    return true;
}

bool tw_disk_open_snapshot(tw_disk *disk, const char *dir, tw_txn *txn, tw_error *err)
{
    int fd;
    *disk = closed_disk(dir, 0);
    *txn = (tw_txn){.failure = open_environment(disk, MDB_RDONLY)};
    if (!txn->failure) *txn = tw_txn_begin(disk, false);
    if (!succeeded(txn->failure, err) || !succeeded(mdb_env_get_fd(disk->env, &fd), err))
        return false;
    tw_survey survey = tw_survey_file(fd, TW_SURVEY_LIVE);
    bool ok = is_our_format(&survey, err) && is_safe(&survey, err);
    tw_survey_fini(&survey);
    if (ok) find_tables(txn, 0);
    return ok && succeeded(txn->failure, err);
}

void tw_disk_close(tw_disk *disk)
{
    if (disk->env) mdb_env_close(disk->env);
    if (disk->data_fd >= 0) close(disk->data_fd);
    if (disk->lock_fd >= 0) close(disk->lock_fd);
    *disk = closed_disk(NULL, 0);
}

size_t tw_disk_capacity(const tw_disk *disk)
{
    struct stat file;
    struct statvfs system;
    if (fstat(disk->data_fd, &file) || fstatvfs(disk->data_fd, &system)) return SIZE_MAX;
    size_t own = TW_MAX((size_t)file.st_size, disk->reserved_bytes);
    own = TW_MAX(own, (size_t)file.st_blocks * S_BLKSIZE);
    /* Free pages may be too scattered to use, and a quota does not show, so each commit that finds
     * no room lowers the figure until enough has been shed. */
    if (tw_mono_now().ms >= disk->cramped_until.ms) return own + system.f_bavail * system.f_frsize;
    return own / CRAMPED_STEPS * (CRAMPED_STEPS - disk->cramped_steps);
}

/* LMDB gives up for good when it cannot write a meta page, and that page may or may not be on the
 * disk. So the page is put back as it was, and the file is opened anew once no one reads it. */
void tw_disk_revive(tw_disk *disk)
{
    if (tw_pages_roll_back(disk->data_fd, disk->last_commit) || disk->readers) return;
    if (disk->env) mdb_env_close(disk->env);
    disk->env = NULL;
    tw_disk fresh = closed_disk(disk->dir, disk->budget_bytes);
    tw_error tried_again_later;
    if (!open_tables(&fresh, false, &tried_again_later)) {
        tw_disk_close(&fresh);
        return;
    }
    disk->env = fresh.env;
    memcpy(disk->tables, fresh.tables, sizeof disk->tables);
    disk->breakdown = 0;
}

static void note_no_room(tw_disk *disk)
{
    tw_mono now = tw_mono_now();
    if (now.ms >= disk->cramped_until.ms) {
        disk->cramped_steps = 0;
        disk->cramped_until.ms = now.ms + CRAMPED_MS;
    }
    disk->cramped_steps = TW_MIN(disk->cramped_steps + 1, CRAMPED_STEPS);
}

int tw_disk_commit(tw_disk *disk, MDB_txn *handle)
{
    disk->last_commit = mdb_txn_id(handle) - 1;
    int result = mdb_txn_commit(handle);
    if (!result) reserve_space(disk);
    if (!result || disk->data_fd < 0) return result;
    if (result == ENOSPC || result == EDQUOT) note_no_room(disk);
    int probe = mdb_txn_begin(disk->env, NULL, MDB_RDONLY, &handle);
    if (!probe) mdb_txn_abort(handle);
    if (probe != MDB_PANIC) return result;
    disk->breakdown = result;
    tw_disk_revive(disk);
    return result;
}
