/* Memory that is released together: one arena per request, trace or delivery.
 *
 * A zeroed tw_arena is ready for use, by one thread at a time. Allocation never fails (see
 * tw_alloc). Under ASan each allocation is its own malloc, so overruns show. */
#pragma once

#include <stddef.h>

typedef struct tw_arena_block tw_arena_block;

typedef struct {
    tw_arena_block *blocks;
    struct tw_arena_owned *owned;
    char *next, *end;
    size_t bytes; /* held from the heap */
} tw_arena;

/* Uninitialised memory, aligned to 8. */
void *tw_arena_bytes(tw_arena *arena, size_t size) __attribute__((returns_nonnull));
/* Zeroed memory. */
void *tw_arena_array(tw_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define TW_NEW(arena, type, count) ((type *)tw_arena_array(arena, count, sizeof(type)))

/* Appends a zeroed element to `items`, an array of `count` that only TW_PUSH has grown, and gives
 * its address. Earlier elements may move. */
#define TW_PUSH(arena, items, count) \
    ((items) = tw_arena_grow(arena, items, count, sizeof *(items)), &(items)[(count)++])
void *tw_arena_grow(tw_arena *arena, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* Has `release(object)` run when the arena is released. */
void tw_arena_own(tw_arena *arena, void *object, void (*release)(void *));

/* Releases everything; the arena may be used again. */
void tw_arena_fini(tw_arena *arena);
