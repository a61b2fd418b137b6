#include "core/pipeline/crashes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/file.h"
#include "store/disk.h"

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
static struct sigaction previous_actions[TW_COUNT(faults)];
static int record_fd = -1;
static char unreadable_path[PATH_MAX];
static tw_buf earlier; /* one hash per crash */
static _Thread_local uint64_t watched;

static void restore_actions(void)
{
    for (size_t i = 0; i < TW_COUNT(faults); i++) sigaction(faults[i], &previous_actions[i], NULL);
}

static void on_fault(int number)
{
    if (number == SIGBUS) close(creat(unreadable_path, 0600));
    if (watched) (void)!write(record_fd, &watched, sizeof watched);
    restore_actions();
    raise(number);
}

bool tw_crashes_open(const char *dir, tw_error *err)
{
    tw_arena arena = {0};
    const char *path = tw_str_format(&arena, "%s/crashes", dir).ptr;
    snprintf(unreadable_path, sizeof unreadable_path, "%s/" TW_UNREADABLE_FILE, dir);
    record_fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    bool ok =
        record_fd >= 0 || tw_fail(err, TW_UNAVAILABLE, "cannot open %s: %s", path, strerror(errno));
    for (size_t i = 0; ok && i < TW_COUNT(faults); i++)
        sigaction(faults[i], &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK},
                  &previous_actions[i]);
    ok = ok && tw_file_read(path, &earlier, err);
    tw_arena_fini(&arena);
    return ok;
}

void tw_crashes_forget(void)
{
    if (earlier.len) (void)!ftruncate(record_fd, 0);
}

void tw_crashes_close(void)
{
    if (record_fd < 0) return;
    restore_actions();
    close(record_fd);
    record_fd = -1;
    tw_buf_fini(&earlier);
}

bool tw_crashes_watch(tw_str name, tw_error *err)
{
    uint64_t hash = tw_str_hash(name, 0);
    int crashes = 0;
    for (size_t at = 0; at + sizeof hash <= earlier.len; at += sizeof hash)
        crashes += memcmp(earlier.ptr + at, &hash, sizeof hash) == 0;
    watched = crashes < TW_CRASHES_TO_CONDEMN ? hash : 0;
    return crashes < TW_CRASHES_TO_CONDEMN
           || tw_fail(err, TW_INTERNAL, "the trace crashed the engine %d times", crashes);
}

void tw_crashes_unwatch(void)
{
    watched = 0;
}
