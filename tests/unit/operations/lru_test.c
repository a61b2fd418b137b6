#include "score/operations/lru.h"

#include <criterion/criterion.h>

#include "core/base/str.h"

enum { KEYS = 150, STEPS = 20000 };

/* `uses` is 0 for a key that is not held. */
static void evict_if_full(uint64_t *uses, size_t capacity)
{
    size_t held = 0, oldest = 0;
    for (size_t key = 0; key < KEYS; key++) {
        held += uses[key] != 0;
        if (uses[key] && (!uses[oldest] || uses[key] < uses[oldest])) oldest = key;
    }
    if (held == capacity) uses[oldest] = 0;
}

Test(lru, agrees_with_a_plain_model)
{
    for (size_t capacity = 1; capacity < KEYS; capacity *= 3) {
        tw_lru lru = {capacity, .record_bytes = sizeof(uint64_t)};
        uint64_t uses[KEYS] = {0};
        for (uint64_t step = 1; step < STEPS; step++) {
            uint64_t draw = tw_str_hash((tw_str){(char *)&step, sizeof step}, capacity);
            size_t key = (draw >> 8) % KEYS, action = draw % 8;
            if (action == 0) {
                tw_lru_remove(&lru, key * 4);
                uses[key] = 0;
                continue;
            }
            if (action < 3 && !uses[key]) evict_if_full(uses, capacity);
            uint64_t *record = action < 3 ? tw_lru_add(&lru, key * 4) : tw_lru_find(&lru, key * 4);
            if ((record ? *record : 0) != uses[key])
                cr_assert_fail("capacity %zu, key %zu", capacity, key);
            if (record) *record = uses[key] = step;
        }
        tw_lru_fini(&lru);
    }
}
