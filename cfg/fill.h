/* Filling a struct from a key table: defaults, then a YAML file, then the environment. */
#pragma once

#include "cfg/keys.h"

/* `root` is a section laid over `target`, which is zeroed. `tree` was read from `path`; when it
 * is NULL, only the rest applies. */
void tw_fill(const tw_key *root, const cJSON *tree, const char *path, tw_problems *problems,
             void *target);
