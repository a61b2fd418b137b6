#include "score/rules/schema/node.h"

#include <math.h>

const char *const tw_schema_type_names[] = {"null",   "boolean", "object",  "array",
                                            "string", "number",  "integer", NULL};

static bool is_whole(const cJSON *number)
{
    if (!cJSON_IsRaw(number)) return number->valuedouble == trunc(number->valuedouble);
    tw_arena scratch = {0};
    bool whole = tw_decimal_is_whole(tw_decimal_of(&scratch, number));
    tw_arena_fini(&scratch);
    return whole;
}

unsigned tw_schema_types_of(const cJSON *value)
{
    if (cJSON_IsString(value)) return TW_TYPE_STRING;
    if (cJSON_IsObject(value)) return TW_TYPE_OBJECT;
    if (cJSON_IsArray(value)) return TW_TYPE_ARRAY;
    if (cJSON_IsBool(value)) return TW_TYPE_BOOLEAN;
    if (cJSON_IsNull(value)) return TW_TYPE_NULL;
    return is_whole(value) ? TW_TYPE_NUMBER | TW_TYPE_INTEGER : TW_TYPE_NUMBER;
}

tw_schema_entry *tw_schema_entries_add(tw_schema_entries *entries, tw_arena *arena,
                                       const char *name)
{
    tw_schema_entry *entry = TW_PUSH(arena, entries->items, entries->count);
    if (!name) return entry;
    entry->name = tw_str_copy(arena, tw_str_of(name)).ptr;
    tw_id_map_add(&entries->by_name, arena, tw_keyed_hash(name, strlen(name)), entries->count - 1);
    return entry;
}

const tw_schema_entry *tw_schema_entries_find(const tw_schema_entries *entries, const char *name)
{
    size_t at;
    if (!entries->count
        || !tw_id_map_get(&entries->by_name, tw_keyed_hash(name, strlen(name)), &at))
        return NULL;
    return &entries->items[at];
}
