/* YAML as a cJSON tree, with lines and source text kept as core/base/settings.h describes.
 *
 * Plain scalars follow YAML 1.2, so `no` and `1_000` are text. Aliases become copies, and merge
 * keys are applied. Both functions return NULL after adding one problem; an empty document is a
 * null node. The tree lives in `problems->arena`. */
#pragma once

#include "core/base/settings.h"

/* The last two count what aliases expand to. */
enum { TW_YAML_MAX_DEPTH = 100, TW_YAML_MAX_VALUES = 500000, TW_YAML_MAX_TEXT_MIB = 64 };

cJSON *tw_yaml_parse(tw_str text, tw_problems *problems);
/* Also makes `path` the file that `problems` names from now on. */
cJSON *tw_yaml_read(const char *path, tw_problems *problems);
