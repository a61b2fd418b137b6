/* Preloaded to stand in for a disk that fails, fills up or loses power, and a clock that jumps. */
#include "tests/faults/shim/faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static tw_faults none, *faults = &none;
static int journal_fd = -1;

__attribute__((constructor)) static void attach(void)
{
    const char *shared = getenv(TW_FAULTS_FILE), *journal = getenv(TW_FAULTS_JOURNAL);
    if (!shared || !journal) abort();
    faults = mmap(NULL, sizeof *faults, PROT_READ | PROT_WRITE, MAP_SHARED,
                  open(shared, O_RDWR | O_CLOEXEC), 0);
    journal_fd = open(journal, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (faults == MAP_FAILED || journal_fd < 0) abort();
}

typedef struct {
    char text[32];
} fd_link;

static fd_link link_of(int fd)
{
    fd_link link;
    snprintf(link.text, sizeof link.text, "/proc/self/fd/%d", fd);
    return link;
}

static bool is_store(int fd)
{
    char path[PATH_MAX];
    ssize_t len = readlink(link_of(fd).text, path, sizeof path);
    return len > 4 && memcmp(path + len - 4, ".mdb", 4) == 0;
}

static void step(void)
{
    if (++faults->steps == faults->kill_at_step) raise(SIGKILL);
}

static bool fails(uint64_t call)
{
    unsigned seed = (unsigned)++faults->seed;
    if (!(faults->failing_calls & call) || (unsigned)rand_r(&seed) % 100 >= faults->failure_percent)
        return false;
    faults->failures++;
    errno = EIO;
    return true;
}

static int64_t size_of(int fd)
{
    struct stat file;
    return fstat(fd, &file) ? 0 : file.st_size;
}

static void record(int fd, tw_journal_entry entry)
{
    size_t len = entry.is_synced ? 0 : (size_t)entry.len;
    char *bytes = calloc(1, sizeof entry + len);
    /* The engine's own descriptor may be one that cannot read. */
    int reader = open(link_of(fd).text, O_RDONLY | O_CLOEXEC);
    if (!bytes || (reader >= 0 && pread(reader, bytes + sizeof entry, len, entry.offset) < 0))
        abort();
    memcpy(bytes, &entry, sizeof entry);
    if (write(journal_fd, bytes, sizeof entry + len) < 0) abort();
    close(reader);
    free(bytes);
}

static ssize_t write_store(int fd, const struct iovec *parts, int count, off_t offset)
{
    tw_journal_entry entry = {offset, 0, size_of(fd), false};
    for (int i = 0; i < count; i++) entry.len += (int64_t)parts[i].iov_len;
    bool syncs = fcntl(fd, F_GETFL) & O_DSYNC;
    step();
    if (fails(syncs ? TW_FAIL_SYNCED_WRITE : TW_FAIL_WRITE)) return -1;
    int64_t end = offset + entry.len;
    if (faults->is_full && end > entry.file_bytes && end > faults->reserved_bytes) {
        faults->failures++;
        errno = ENOSPC;
        return -1;
    }
    record(fd, entry);
    ssize_t written = pwritev(fd, parts, count, offset);
    step();
    entry.is_synced = syncs && !faults->skips_syncs;
    if (entry.is_synced) record(fd, entry);
    return syncs && fails(TW_FAIL_SYNCED_WRITE_LATE) ? -1 : written;
}

ssize_t pwrite(int fd, const void *bytes, size_t len, off_t offset)
{
    struct iovec part = {(void *)bytes, len};
    return is_store(fd) ? write_store(fd, &part, 1, offset) : pwritev(fd, &part, 1, offset);
}

ssize_t pwrite64(int fd, const void *bytes, size_t len, off64_t offset)
{
    return pwrite(fd, bytes, len, offset);
}

ssize_t pread(int fd, void *bytes, size_t len, off_t offset)
{
    int64_t bad = faults->unreadable_offset;
    if (!bad || bad < offset || bad >= offset + (off_t)len || !is_store(fd))
        return preadv(fd, &(struct iovec){bytes, len}, 1, offset);
    /* The file that replaces this one is on sound sectors. */
    struct stat file;
    static ino_t bad_file;
    if (fstat(fd, &file) == 0 && !bad_file) bad_file = file.st_ino;
    errno = EIO;
    return file.st_ino == bad_file ? -1 : preadv(fd, &(struct iovec){bytes, len}, 1, offset);
}

/* LMDB seeks before each of these, so the descriptor's position need not move. */
ssize_t writev(int fd, const struct iovec *parts, int count)
{
    return is_store(fd) ? write_store(fd, parts, count, lseek(fd, 0, SEEK_CUR))
                        : syscall(SYS_writev, fd, parts, count);
}

/* Only the simulated power is ever cut, so the real disk need not be waited for. */
int fdatasync(int fd)
{
    if (!is_store(fd)) return REAL(fdatasync)(fd);
    step();
    if (fails(TW_FAIL_SYNC)) return -1;
    int result = faults->skips_syncs ? 0 : ftruncate(journal_fd, 0);
    step();
    return result;
}

int fallocate(int fd, int mode, off_t offset, off_t len)
{
    if (!is_store(fd)) return REAL(fallocate)(fd, mode, offset, len);
    errno = ENOSPC;
    if (faults->is_full) return -1;
    if (offset + len > faults->reserved_bytes) faults->reserved_bytes = offset + len;
    return 0;
}

int fstatvfs(int fd, struct statvfs *system)
{
    int result = REAL(fstatvfs)(fd, system);
    if (faults->is_full) system->f_bavail = system->f_bfree = 0;
    return result;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        now->tv_sec += faults->clock_offset_seconds;
    return result;
}
