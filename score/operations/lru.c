/* Most spans look a key up, and wait for each cache line that this touches. So the table is lighter
 * than uthash's, and the entries are kept in order of use only once some have to be evicted. */
#include "score/operations/lru.h"

#include <stdlib.h>
#include <utlist.h>

#include "core/base/check.h"

enum { FEWEST_BUCKETS = 16 };

typedef struct tw_lru_entry {
    struct tw_lru_entry *prev, *next, *in_bucket;
    uint64_t key, last_use;
    char record[];
} entry;

/* Keys are keyed hashes already. */
static entry **link_to(const tw_lru *lru, uint64_t key)
{
    entry **link = &lru->buckets[key & (lru->bucket_count - 1)];
    while (*link && (*link)->key != key) link = &(*link)->in_bucket;
    return link;
}

void *tw_lru_find(tw_lru *lru, uint64_t key)
{
    entry *found = lru->count ? *link_to(lru, key) : NULL;
    if (!found) return NULL;
    found->last_use = ++lru->uses;
    if (lru->has_filled) {
        DL_DELETE(lru->by_age, found);
        DL_APPEND(lru->by_age, found);
    }
    return found->record;
}

void tw_lru_remove(tw_lru *lru, uint64_t key)
{
    entry **link = lru->count ? link_to(lru, key) : NULL;
    if (!link || !*link) return;
    entry *found = *link;
    *link = found->in_bucket;
    DL_DELETE(lru->by_age, found);
    lru->count--;
    free(found);
}

static int compare_uses(const entry *a, const entry *b)
{
    return a->last_use < b->last_use ? -1 : 1;
}

static void evict(tw_lru *lru)
{
    if (!lru->has_filled) DL_SORT(lru->by_age, compare_uses);
    lru->has_filled = true;
    tw_lru_remove(lru, lru->by_age->key);
}

static void grow(tw_lru *lru)
{
    free(lru->buckets);
    lru->bucket_count = TW_MAX(2 * lru->bucket_count, FEWEST_BUCKETS);
    lru->buckets = tw_alloc(lru->bucket_count, sizeof(entry *));
    for (entry *one = lru->by_age; one; one = one->next) {
        one->in_bucket = NULL;
        *link_to(lru, one->key) = one;
    }
}

void *tw_lru_add(tw_lru *lru, uint64_t key)
{
    void *record = tw_lru_find(lru, key);
    if (record) return record;
    if (lru->count == lru->capacity) evict(lru);
    if (2 * lru->count >= lru->bucket_count) grow(lru);
    entry *added = tw_alloc(1, sizeof *added + lru->record_bytes);
    *added = (entry){.key = key, .last_use = ++lru->uses};
    *link_to(lru, key) = added;
    DL_APPEND(lru->by_age, added);
    lru->count++;
    return added->record;
}

void tw_lru_fini(tw_lru *lru)
{
    while (lru->by_age) tw_lru_remove(lru, lru->by_age->key);
    free(lru->buckets);
}
