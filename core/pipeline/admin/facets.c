#include "core/pipeline/admin/facets.h"

#include <stdlib.h>

enum { MAX_COUNTED = 10000, MAX_SHOWN = 100 };

void tw_facet_count(tw_facet *facet, tw_arena *arena, tw_str value)
{
    /* Neighbours often agree, which saves the hashing. */
    if (!facet->count || !tw_str_eq(facet->values[facet->latest].value, value)) {
        uint64_t hash = tw_str_hash(value, 0);
        if (!tw_id_map_get(&facet->numbers, hash, &facet->latest)) {
            if (facet->count == MAX_COUNTED) return;
            facet->latest = tw_id_map_add(&facet->numbers, arena, hash, facet->count);
            TW_PUSH(arena, facet->values, facet->count)->value = tw_str_copy(arena, value);
        }
    }
    facet->values[facet->latest].count++;
}

static int commonest_first(const void *left, const void *right)
{
    const tw_facet_value *a = left, *b = right;
    if (a->count != b->count) return a->count > b->count ? -1 : 1;
    return tw_str_compare(a->value, b->value);
}

void tw_facet_add_json(tw_facet *facet, tw_arena *arena, cJSON *parent, const char *key)
{
    cJSON *list = tw_json_add_array(arena, parent, key);
    if (facet->count) qsort(facet->values, facet->count, sizeof *facet->values, commonest_first);
    for (size_t i = 0; i < TW_MIN(facet->count, MAX_SHOWN); i++) {
        cJSON *item = tw_json_add_object(arena, list, NULL);
        tw_json_add_text(arena, item, "value", facet->values[i].value);
        tw_json_add_int(arena, item, "count", (int64_t)facet->values[i].count);
    }
}
