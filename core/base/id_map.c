#include "core/base/id_map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/base/clock.h"

enum { SMALLEST_CAPACITY = 16 };

struct tw_id_slot {
    uint64_t id;
    size_t number_plus_one;
};

static uint64_t process_key;

__attribute__((constructor)) static void choose_key(void)
{
    tw_random_bytes(&process_key, sizeof process_key);
}

uint64_t tw_keyed_hash(const void *bytes, size_t len)
{
    return tw_str_hash((tw_str){bytes, len}, process_key);
}

static struct tw_id_slot *probe(const tw_id_map *map, uint64_t id)
{
    for (size_t i = XXH3_64bits_withSeed(&id, sizeof id, process_key);; i++) {
        struct tw_id_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->number_plus_one || slot->id == id) return slot;
    }
}

static void grow(tw_id_map *map, tw_arena *arena)
{
    tw_id_map old = *map;
    map->capacity = TW_MAX(4 * old.capacity, SMALLEST_CAPACITY);
    map->slots = TW_NEW(arena, struct tw_id_slot, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].number_plus_one) *probe(map, old.slots[i].id) = old.slots[i];
}

size_t tw_id_map_add(tw_id_map *map, tw_arena *arena, uint64_t id, size_t number)
{
    if (4 * map->count >= 3 * map->capacity) grow(map, arena);
    struct tw_id_slot *slot = probe(map, id);
    if (!slot->number_plus_one) {
        *slot = (struct tw_id_slot){id, number + 1};
        map->count++;
    }
    return slot->number_plus_one - 1;
}

bool tw_id_map_get(const tw_id_map *map, uint64_t id, size_t *number)
{
    if (!map->count) return false;
    const struct tw_id_slot *slot = probe(map, id);
    if (slot->number_plus_one) *number = slot->number_plus_one - 1;
    return slot->number_plus_one;
}

bool tw_id_map_mark(tw_id_map *map, tw_arena *arena, uint64_t id)
{
    size_t before = map->count;
    tw_id_map_add(map, arena, id, 0);
    return map->count > before;
}
