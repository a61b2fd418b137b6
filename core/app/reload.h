/* SIGHUP: rules, policies, manifests and thresholds are read again. */
#pragma once

#include "core/app/command.h"
#include "core/pipeline/pipeline.h"

/* `call` is the one that started `pipeline`. After any problem nothing changes. The log says what
 * happened, and names the changed settings that need a restart. */
void tw_reload(const tw_call *call, tw_pipeline *pipeline);
