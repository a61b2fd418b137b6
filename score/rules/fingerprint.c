#include "score/rules/fingerprint.h"

#include "core/base/id_map.h"
#include "score/rules/decimal.h"

static uint64_t mix(uint64_t first, uint64_t second)
{
    const uint64_t pair[] = {first, second};
    return tw_keyed_hash(pair, sizeof pair);
}

static uint64_t hash_text(tw_str text, size_t *cost)
{
    *cost += text.len;
    return tw_keyed_hash(text.len ? text.ptr : "", text.len);
}

uint64_t tw_json_fingerprint(tw_arena *arena, const cJSON *value, size_t *cost)
{
    ++*cost;
    if (tw_json_is_number(value)) {
        tw_decimal number = tw_decimal_of(arena, value);
        uint64_t scale = (uint64_t)number.exponent << 1 | number.negative;
        return mix(cJSON_Number, mix(scale, hash_text(number.digits, cost)));
    }
    uint64_t content = cJSON_IsString(value) ? hash_text(tw_str_of(value->valuestring), cost) : 0;
    for (const cJSON *child = value->child; child; child = child->next) {
        uint64_t inner = tw_json_fingerprint(arena, child, cost);
        /* A sum is the same in any order. */
        content = cJSON_IsObject(value)
                      ? content + mix(hash_text(tw_str_of(child->string), cost), inner)
                      : mix(content, inner);
    }
    return mix((uint64_t)value->type, content);
}
