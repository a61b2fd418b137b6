#include "core/base/arena.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/check.h"

enum { SMALLEST_BLOCK = 4 << 10, LARGEST_BLOCK = 256 << 10, FIRST_CAPACITY = 4 };

#ifdef __SANITIZE_ADDRESS__
static const bool separate_blocks = true;
#else
static const bool separate_blocks = false;
#endif

struct tw_arena_block {
    tw_arena_block *previous;
    size_t size;
    _Alignas(16) char data[];
};

struct tw_arena_owned {
    struct tw_arena_owned *previous;
    void *object;
    void (*release)(void *);
};

/* Most arenas need only their first block and live for one trace. Threads share one heap, so each
 * keeps a few such blocks rather than take the heap's lock twice a trace. */
static _Thread_local struct {
    tw_arena_block *blocks[8];
    size_t count;
} spare;

static char *add_block(tw_arena *arena, size_t size)
{
    tw_arena_block *block = size == SMALLEST_BLOCK && spare.count
                                ? spare.blocks[--spare.count]
                                : tw_realloc(NULL, 1, sizeof *block + size);
    block->size = size;
    block->previous = arena->blocks;
    arena->blocks = block;
    arena->bytes += size;
    return block->data;
}

void *tw_arena_bytes(tw_arena *arena, size_t size)
{
    if (separate_blocks) return add_block(arena, size);
    size = (size + 7) & ~(size_t)7;
    if (!arena->next || size > (size_t)(arena->end - arena->next)) {
        size_t block_size = TW_MIN(TW_MAX(arena->bytes, SMALLEST_BLOCK), LARGEST_BLOCK);
        if (size > block_size / 4) return add_block(arena, size);
        arena->next = add_block(arena, block_size);
        arena->end = arena->next + block_size;
    }
    void *memory = arena->next;
    arena->next += size;
    return memory;
}

void *tw_arena_array(tw_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    TW_ASSERT(!__builtin_mul_overflow(count, size, &bytes));
    return memset(tw_arena_bytes(arena, bytes), 0, bytes);
}

void *tw_arena_grow(tw_arena *arena, void *items, size_t count, size_t size)
{
    /* The capacity is implied: the next power of two. */
    if (count == 0) {
        items = tw_arena_bytes(arena, FIRST_CAPACITY * size);
    } else if (count >= FIRST_CAPACITY && (count & (count - 1)) == 0) {
        items = memcpy(tw_arena_bytes(arena, 2 * count * size), items, count * size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}

void tw_arena_own(tw_arena *arena, void *object, void (*release)(void *))
{
    struct tw_arena_owned *owned = tw_arena_bytes(arena, sizeof *owned);
    *owned = (struct tw_arena_owned){arena->owned, object, release};
    arena->owned = owned;
}

void tw_arena_fini(tw_arena *arena)
{
    for (struct tw_arena_owned *owned = arena->owned; owned; owned = owned->previous)
        owned->release(owned->object);
    for (tw_arena_block *block = arena->blocks, *previous; block; block = previous) {
        previous = block->previous;
        if (!separate_blocks && block->size == SMALLEST_BLOCK
            && spare.count < TW_COUNT(spare.blocks))
            spare.blocks[spare.count++] = block;
        else
            free(block);
    }
    *arena = (tw_arena){0};
}
