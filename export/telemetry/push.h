/* Sends the registry to `observability.metrics.endpoint` every interval, from a thread of its own.
 * The values are cumulative, so a push that fails is reported and the next one makes up for it. */
#pragma once

#include "export/telemetry/options.h"

typedef struct tw_push tw_push;

/* NULL, with no thread, when there is no endpoint. `refresh(context)` runs before each push. */
tw_push *tw_push_start(const tw_telemetry_options *options, void (*refresh)(void *), void *context);
/* Pushes once more, and waits for the answer. Accepts NULL. */
void tw_push_stop(tw_push *push);
