/* Configuration: built-in defaults, then a YAML file, then the environment. */
#pragma once

#include "core/pipeline/options.h"
#include "net/bridge/options.h"
#include "net/options.h"
#include "score/scorer.h"

typedef struct {
    tw_net_options net;
    tw_bridge_options bridge;
    tw_pipeline_options pipeline;
    tw_scorer_options scorer;
    tw_telemetry_options telemetry;
    int64_t shutdown_timeout_ms;
    const cJSON *tree;          /* the whole file, or NULL */
    const cJSON *tail_sampling; /* the block that pipeline.policies was compiled from, or NULL */
    const cJSON *jevtraces;     /* the same for pipeline.operations */
    const cJSON *redact;
    const char *redact_key_env;
    const cJSON *prices;
} tw_config;

/* `path` may be NULL. Everything lives in `problems->arena`. Adds every problem it finds, and still
 * leaves `config` whole, with defaults for what was bad, so that tw_scorer_open can add its own. */
void tw_config_load(tw_config *config, const char *path, tw_problems *problems);
