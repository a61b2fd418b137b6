/* A map from 64-bit ids to numbers, on an arena. Zeroed is empty. Ids may be chosen by a client. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/base/arena.h"

typedef struct {
    struct tw_id_slot *slots;
    size_t count, capacity;
} tw_id_map;

/* Returns the number already held under `id`, or stores `number` and returns that. */
size_t tw_id_map_add(tw_id_map *map, tw_arena *arena, uint64_t id, size_t number);
bool tw_id_map_get(const tw_id_map *map, uint64_t id, size_t *number);
/* Use as a set: true when `id` was not there yet. */
bool tw_id_map_mark(tw_id_map *map, tw_arena *arena, uint64_t id);

/* A hash keyed for this process, so that a client cannot aim its ids at one slot. */
uint64_t tw_keyed_hash(const void *bytes, size_t len);
