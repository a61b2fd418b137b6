/* What every part of the benchmark shares. Each row runs in a process of its own, so a failure
 * simply ends that process, and what it started dies with it. */
#pragma once

#include "core/base/error.h"
#include "core/base/str.h"

#define BENCH_WORK_DIR TW_BINARY_DIR "/bench-work"
#define BENCH_STORE_DIR BENCH_WORK_DIR "/store"
#define BENCH_PEERS_DIR TW_SOURCE_DIR "/build/peers"

enum { BENCH_MAX_ROUNDS = 15 };

typedef struct {
    size_t rounds;
    size_t shrink; /* divides the size of every load */
    bool run_tailwise, run_peer;
} bench_options;

extern bench_options bench;
/* For the row's main thread; never released. */
extern tw_arena bench_arena;

#define BENCH_FORMAT(...) (tw_str_format(&bench_arena, __VA_ARGS__).ptr)

_Noreturn void bench_fail(const char *format, ...) TW_PRINTF(1, 2);
/* Fails with the message of `err` unless `ok`. */
void bench_require(bool ok, const tw_error *err);
void bench_pause_ms(int64_t ms);
/* Runs `work` on that many threads, and returns the seconds until all have ended. */
double bench_in_parallel(size_t threads, void *(*work)(void *context), void *context);
/* A socket connected to a port of 127.0.0.1, or -1. */
int bench_connect(int port);
int bench_free_port(void);
tw_str bench_read_file(const char *path);
void bench_write_file(const char *path, tw_str text);
/* Removes the store that the last subject left, and makes an empty folder for the next. */
void bench_clear_store(void);

/* The next of a series that `state` seeds, and the same reduced to below `bound`. */
uint64_t bench_random(uint64_t *state);
size_t bench_below(uint64_t *state, size_t bound);
