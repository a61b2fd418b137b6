/* libFuzzer's entry, for the target that FUZZ_TARGET names. */
#include <stdlib.h>

#include "tests/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
    const tw_fuzz_target *target = tw_fuzz_targets;
    while (target->name && !tw_str_is(tw_str_of(getenv("FUZZ_TARGET")), target->name)) target++;
    TW_ASSERT(target->name);
    tw_arena arena = {0};
    target->run(&arena, (tw_str){(const char *)bytes, len});
    tw_arena_fini(&arena);
    return 0;
}
