/* Filling a struct from a key table: defaults, then a YAML file, then the environment. */
#pragma once

#include "cfg/keys.h"

/* `root` is a section laid over `target`, which is zeroed. Returns the file's tree; NULL when
 * `path` is NULL or the file cannot be parsed, and then only the rest applies. */
cJSON *tw_fill(const tw_key *root, const char *path, tw_problems *problems, void *target);
