/* Preloaded to stand in for a slow disk: every call that waits for one takes 10 ms longer. That
 * includes writes to a descriptor opened with O_DSYNC, which is how LMDB writes its meta page. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/uio.h>
#include <unistd.h>

static void wait_for_disk(void)
{
    usleep(10000);
}

static bool writes_through(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && flags & O_DSYNC;
}

#define DELAY(type, name, parameters, when, ...)                   \
    static __typeof__(name) *real_##name;                          \
    __attribute__((constructor)) static void find_##name(void)     \
    {                                                              \
        real_##name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
    }                                                              \
    type name parameters                                           \
    {                                                              \
        if (!real_##name) find_##name();                           \
        if (when) wait_for_disk();                                 \
        return real_##name(__VA_ARGS__);                           \
    }

DELAY(int, fsync, (int fd), true, fd)
DELAY(int, fdatasync, (int fd), true, fd)
DELAY(ssize_t, write, (int fd, const void *bytes, size_t len), writes_through(fd), fd, bytes, len)
DELAY(ssize_t, writev, (int fd, const struct iovec *parts, int count), writes_through(fd), fd,
      parts, count)
DELAY(ssize_t, pwrite, (int fd, const void *bytes, size_t len, off_t at), writes_through(fd), fd,
      bytes, len, at)
DELAY(ssize_t, pwrite64, (int fd, const void *bytes, size_t len, off64_t at), writes_through(fd),
      fd, bytes, len, at)
