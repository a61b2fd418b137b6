/* Many small items of one size, named by 32-bit numbers, with no overhead each. Items never move,
 * and 0 names none. Set `item_size`, at least 4, and zero the rest. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { TW_POOL_CHUNK_ITEMS = 1024 };

typedef struct {
    size_t item_size, count;
    char **chunks;
    uint32_t last, freed;
} tw_pool;

/* A zeroed item. */
uint32_t tw_pool_take(tw_pool *pool);
void tw_pool_give(tw_pool *pool, uint32_t item);
void tw_pool_fini(tw_pool *pool);

static inline void *tw_pool_at(const tw_pool *pool, uint32_t item)
{
    return pool->chunks[item / TW_POOL_CHUNK_ITEMS] + item % TW_POOL_CHUNK_ITEMS * pool->item_size;
}
