/* Counting how often each value of a field occurs. Zeroed is empty. */
#pragma once

#include "core/base/id_map.h"
#include "core/base/json.h"

typedef struct {
    tw_str value;
    size_t count;
} tw_facet_value;

typedef struct {
    tw_id_map numbers;
    tw_facet_value *values;
    size_t count, latest;
} tw_facet;

/* Copies the value if it is new. Past a bound on their number, new values are not counted. */
void tw_facet_count(tw_facet *facet, tw_arena *arena, tw_str value);
/* Adds the commonest, as a list under `key`. Nothing more may be counted. */
void tw_facet_add_json(tw_facet *facet, tw_arena *arena, cJSON *parent, const char *key);
