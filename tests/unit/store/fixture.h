/* A store in a temporary directory, on a clock that the test moves. */
#pragma once

#include "store/queue.h"
#include "store/spans.h"

enum { SECOND_MS = 1000, MINUTE_MS = 60000, HOUR_MS = 3600000 };

typedef struct {
    tw_store_options options;
    tw_trace_timing timing;
    tw_store *store;
    tw_write write;
    tw_arena arena;
    uint64_t random;
} store_fixture;

extern store_fixture the;

/* Sets the defaults; change them, then open. */
void store_prepare(void);
void store_open(void);
/* Closes, then opens. */
void store_restart(void);
void store_remove(void);

/* Commits `the.write`, which must succeed, and empties it. */
void store_commit(void);
/* The same, returning the kind of failure. */
tw_error_kind store_try_commit(void);

int64_t store_now_ms(void);
void store_advance(int64_t ms);
/* Advances, then lets the store remove what has expired. */
void store_age(int64_t ms);

uint64_t store_random_below(uint64_t bound);
/* Seeded text of which zstd saves about half. */
tw_str store_random_text(tw_arena *arena, size_t len);

/* Adds one request to `the.write`: for each trace number, one span with `text` as its output. */
void store_add_spans(const uint64_t *traces, size_t count, tw_str text, bool roots);
/* Inverts one byte of the closed store's file, wherever `text` is stored. */
void store_damage(tw_str text);
