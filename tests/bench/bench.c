#include "tests/bench/bench.h"

#include <ftw.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/file.h"

bench_options bench;
tw_arena bench_arena;

void bench_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

void bench_require(bool ok, const tw_error *err)
{
    if (!ok) bench_fail("%s", err->message);
}

void bench_pause_ms(int64_t ms)
{
    usleep((useconds_t)ms * 1000);
}

double bench_in_parallel(size_t threads, void *(*work)(void *context), void *context)
{
    pthread_t *ids = TW_NEW(&bench_arena, pthread_t, threads);
    double start = tw_clock_seconds();
    for (size_t i = 0; i < threads; i++)
        TW_ASSERT(pthread_create(&ids[i], NULL, work, context) == 0);
    for (size_t i = 0; i < threads; i++) pthread_join(ids[i], NULL);
    return tw_clock_seconds() - start;
}

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int bench_connect(int port)
{
    struct sockaddr_in address = loopback(port);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0) return fd;
    close(fd);
    return -1;
}

int bench_free_port(void)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(fd, (struct sockaddr *)&address, size) != 0
        || getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        bench_fail("cannot find a free port: %m");
    close(fd);
    return ntohs(address.sin_port);
}

tw_str bench_read_file(const char *path)
{
    tw_buf text = {0};
    tw_error err;
    bench_require(tw_file_read(path, &text, &err), &err);
    return tw_buf_finish(&text, &bench_arena);
}

void bench_write_file(const char *path, tw_str text)
{
    FILE *file = fopen(path, "we");
    if (!file || fwrite(text.ptr, 1, text.len, file) != text.len || fclose(file) != 0)
        bench_fail("cannot write %s: %m", path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void bench_clear_store(void)
{
    enum { OPEN_FOLDERS = 16 };
    nftw(BENCH_STORE_DIR, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    mkdir(BENCH_WORK_DIR, 0700);
    if (mkdir(BENCH_STORE_DIR, 0700) != 0) bench_fail("cannot make %s: %m", BENCH_STORE_DIR);
}

uint64_t bench_random(uint64_t *state)
{
    ++*state;
    return tw_str_hash((tw_str){(const char *)state, sizeof *state}, 0);
}

size_t bench_below(uint64_t *state, size_t bound)
{
    return bench_random(state) % bound;
}
