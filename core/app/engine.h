/* A whole engine in this process: the pipeline and its listeners. */
#pragma once

#include "core/app/command.h"
#include "export/telemetry/push.h"
#include "net/bridge/bridge.h"
#include "net/server.h"

typedef struct {
    tw_pipeline *pipeline;
    tw_bridge *bridge;
    tw_server *server;
    tw_push *push;
    int64_t shutdown_timeout_ms;
} tw_engine;

/* On the call's configuration and scorer. `watcher` may be NULL. */
TW_MUST_USE bool tw_engine_start(tw_engine *engine, tw_call *call, tw_decision_fn *watcher,
                                 void *context, tw_error *err);
void tw_engine_stop(tw_engine *engine);
