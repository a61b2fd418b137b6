/* What scoring remembers across restarts, as opaque values that the caller stores. */
#pragma once

#include "core/base/str.h"

/* Receives one changed value; an empty one is to be deleted. Keys are at most 200 bytes. Both
 * slices last only for the call. */
typedef void tw_state_sink(void *context, tw_str key, tw_str value);
