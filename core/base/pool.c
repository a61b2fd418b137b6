#include "core/base/pool.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/check.h"

uint32_t tw_pool_take(tw_pool *pool)
{
    uint32_t item = pool->freed;
    if (item) {
        memcpy(&pool->freed, tw_pool_at(pool, item), sizeof item);
    } else {
        item = ++pool->last;
        size_t chunk = item / TW_POOL_CHUNK_ITEMS;
        if (item == 1 || item % TW_POOL_CHUNK_ITEMS == 0) {
            pool->chunks = tw_realloc(pool->chunks, chunk + 1, sizeof *pool->chunks);
            pool->chunks[chunk] = tw_realloc(NULL, TW_POOL_CHUNK_ITEMS, pool->item_size);
        }
    }
    pool->count++;
    memset(tw_pool_at(pool, item), 0, pool->item_size);
    return item;
}

void tw_pool_give(tw_pool *pool, uint32_t item)
{
    memcpy(tw_pool_at(pool, item), &pool->freed, sizeof item);
    pool->freed = item;
    pool->count--;
}

void tw_pool_fini(tw_pool *pool)
{
    for (size_t i = 0; pool->chunks && i <= pool->last / TW_POOL_CHUNK_ITEMS; i++)
        free(pool->chunks[i]);
    free(pool->chunks);
    *pool = (tw_pool){.item_size = pool->item_size};
}
