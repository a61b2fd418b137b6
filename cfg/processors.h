/* The Collector's `processors` section, so that its blocks can be pasted with their heading. */
#pragma once

#include "core/base/settings.h"

/* Moves the blocks that tailwise has to the top level of `tree`, which may be NULL, and removes
 * the Collector's sections that have no meaning here. What would change traces is a problem. */
void tw_adopt_processors(cJSON *tree, tw_problems *problems);
