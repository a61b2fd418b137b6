/* Filling a struct from the key table: defaults, then a file's tree, then the environment. */
#pragma once

#include "cfg/values.h"

/* `target` is zeroed. `in.node` may be NULL. */
void tw_fill(const tw_key *section, tw_key_source in, void *target);
