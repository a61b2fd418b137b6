/* A bounded map from descriptor keys to records, which forgets the least recently used. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Set the first two and zero the rest. */
typedef struct {
    size_t capacity, record_bytes;
    size_t count, bucket_count;
    struct tw_lru_entry **buckets, *by_age;
    uint64_t uses;
    bool has_filled;
} tw_lru;

/* NULL if there is none. Finding a record is a use of it. */
void *tw_lru_find(tw_lru *lru, uint64_t key);
/* The key's record, zeroed if it is new. It may evict another. */
void *tw_lru_add(tw_lru *lru, uint64_t key) __attribute__((returns_nonnull));
void tw_lru_remove(tw_lru *lru, uint64_t key);
void tw_lru_fini(tw_lru *lru);
