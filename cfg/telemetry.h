/* The rules that tie the keys of `observability` and `otlp.metrics_passthrough` together. */
#pragma once

#include "cfg/config.h"

/* Also reads the headers that variables hold. `root` is the file's tree, and may be NULL. */
void tw_config_settle_telemetry(tw_config *config, const cJSON *root, tw_problems *problems);
