/* Each parser that takes bytes from outside, as a function that must survive any of them. */
#pragma once

#include "core/base/str.h"

typedef struct {
    const char *name; /* also of its folder in tests/fuzz/corpus */
    void (*run)(tw_arena *arena, tw_str input);
} tw_fuzz_target;

/* Ends with one that has no name. */
extern const tw_fuzz_target tw_fuzz_targets[];

/* The input is a list of edits to a sound store's file. */
void tw_fuzz_store(tw_arena *arena, tw_str input);
