#include "core/app/engine.h"

static void update_metrics(void *pipeline)
{
    tw_pipeline_update_metrics(pipeline);
}

bool tw_engine_start(tw_engine *engine, tw_call *call, tw_decision_fn *watcher, void *context,
                     tw_error *err)
{
    const tw_config *config = &call->config;
    *engine = (tw_engine){.shutdown_timeout_ms = config->shutdown_timeout_ms};
    /* The store comes first: a second engine should hear that it is in use, not that a port is. */
    engine->pipeline = tw_pipeline_open(&config->pipeline, call->scorer, watcher, context, err);
    bool ok = engine->pipeline;
    if (ok && config->pipeline.store.shared)
        ok = (engine->bridge = tw_bridge_open(&config->bridge, engine->pipeline, err));
    if (ok) engine->server = tw_server_open(&config->net, engine->pipeline, err);
    if (!engine->server) {
        tw_engine_stop(engine);
        return false;
    }
    engine->push = tw_push_start(&config->telemetry, update_metrics, engine->pipeline);
    return true;
}

void tw_engine_stop(tw_engine *engine)
{
    if (engine->server) tw_server_quiesce(engine->server);
    tw_bridge_quiesce(engine->bridge);
    if (engine->pipeline) tw_pipeline_stop(engine->pipeline, engine->shutdown_timeout_ms);
    tw_server_close(engine->server);
    tw_bridge_close(engine->bridge);
    tw_push_stop(engine->push);
    tw_pipeline_close(engine->pipeline);
    *engine = (tw_engine){0};
}
