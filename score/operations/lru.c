#include "score/operations/lru.h"

#include <uthash.h>
#include <utlist.h>

#include "core/base/check.h"

/* Most spans look a key up, and each link of a chain is a cache miss: uthash's 10 is too long. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 4U

typedef struct tw_lru_entry {
    UT_hash_handle hh;
    struct tw_lru_entry *prev, *next;
    uint64_t key;
    char record[];
} entry;

/* Keys are keyed hashes already. */
static entry *entry_of(const tw_lru *lru, uint64_t key)
{
    entry *found;
    HASH_FIND_BYHASHVALUE(hh, lru->by_key, &key, sizeof key, (unsigned)key, found);
    return found;
}

void *tw_lru_find(tw_lru *lru, uint64_t key)
{
    entry *found = entry_of(lru, key);
    if (!found) return NULL;
    DL_DELETE(lru->by_age, found);
    DL_APPEND(lru->by_age, found);
    return found->record;
}

void tw_lru_remove(tw_lru *lru, uint64_t key)
{
    entry *found = entry_of(lru, key);
    if (!found) return;
    HASH_DELETE(hh, lru->by_key, found);
    DL_DELETE(lru->by_age, found);
    free(found);
}

void *tw_lru_add(tw_lru *lru, uint64_t key)
{
    void *record = tw_lru_find(lru, key);
    if (record) return record;
    if (HASH_COUNT(lru->by_key) == lru->capacity) tw_lru_remove(lru, lru->by_age->key);
    entry *added = tw_alloc(1, sizeof *added + lru->record_bytes);
    added->key = key;
    HASH_ADD_BYHASHVALUE(hh, lru->by_key, key, sizeof key, (unsigned)key, added);
    DL_APPEND(lru->by_age, added);
    return added->record;
}

void tw_lru_fini(tw_lru *lru)
{
    while (lru->by_age) tw_lru_remove(lru, lru->by_age->key);
}
