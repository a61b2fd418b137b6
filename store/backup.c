#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/file.h"
#include "store/disk.h"
#include "store/maintenance.h"

#define DATA_FILE "data.mdb"
#define KEY_FILE "redact.key"
#define DRAFT_FILE DATA_FILE ".new"

bool tw_store_exists(const char *dir, tw_error *err)
{
    tw_arena arena = {0};
    struct stat file;
    int failure = stat(tw_str_format(&arena, "%s/" DATA_FILE, dir).ptr, &file) ? errno
                  : file.st_size                                               ? 0
                                                                               : ENOENT;
    tw_arena_fini(&arena);
    if (failure == ENOENT || failure == ENOTDIR)
        return tw_fail(err, TW_NOT_FOUND,
                       "there is no store in %s; give the engine's -config, or -store DIR", dir);
    return !failure
           || tw_fail(err, TW_UNAVAILABLE, "cannot open the store in %s: %s", dir,
                      strerror(failure));
}

static bool is_empty(DIR *directory)
{
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) return false;
    return true;
}

/* The copy gets its name only once it is whole on disk. Returns an errno or LMDB's code. */
static int copy_into(MDB_env *env, int directory, size_t *bytes)
{
    int fd = openat(directory, DRAFT_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) return errno;
    int failure = mdb_env_copyfd2(env, fd, MDB_CP_COMPACT);
    *bytes = (size_t)lseek(fd, 0, SEEK_CUR);
    if (!failure && (fsync(fd) || renameat(directory, DRAFT_FILE, directory, DATA_FILE)))
        failure = errno;
    if (failure) unlinkat(directory, DRAFT_FILE, 0);
    close(fd);
    return failure;
}

/* Hashed redactions agree with the earlier ones only under the same key. */
static int copy_key(const char *dir, int directory)
{
    tw_arena arena = {0};
    tw_buf key = {0};
    tw_error unreadable;
    const char *path = tw_str_format(&arena, "%s/" KEY_FILE, dir).ptr;
    int failure = 0;
    if (access(path, F_OK) == 0) {
        int fd = tw_file_read(path, &key, &unreadable)
                     ? openat(directory, KEY_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                     : -1;
        if (fd < 0 || dprintf(fd, "%.*s", TW_FMT(key)) < 0 || fsync(fd)) failure = errno;
        if (fd >= 0) close(fd);
    }
    tw_buf_fini(&key);
    tw_arena_fini(&arena);
    return failure;
}

static bool copy_to(MDB_env *env, const char *dir, const char *to, size_t *bytes, tw_error *err)
{
    DIR *directory = tw_disk_make_directory(to) ? opendir(to) : NULL;
    if (!directory)
        return tw_fail(err, TW_UNAVAILABLE, "cannot make or open %s: %s", to, strerror(errno));
    int failure = is_empty(directory) ? copy_into(env, dirfd(directory), bytes) : ENOTEMPTY;
    if (!failure) failure = copy_key(dir, dirfd(directory));
    if (!failure && fsync(dirfd(directory))) failure = errno;
    closedir(directory);
    return !failure
           || tw_fail(err, TW_UNAVAILABLE, "cannot back up to %s: %s", to, mdb_strerror(failure));
}

bool tw_store_back_up(const char *dir, const char *to, size_t *bytes, tw_error *err)
{
    if (!tw_store_exists(dir, err)) return false;
    tw_disk disk;
    tw_txn txn;
    tw_error repeated;
    bool ok = tw_disk_open_snapshot(&disk, dir, &txn, err)
              || tw_wrap(err, "cannot open the store in %s", dir);
    ok = tw_txn_end(&txn, &repeated) && ok && copy_to(disk.env, dir, to, bytes, err);
    tw_disk_close(&disk);
    return ok;
}
