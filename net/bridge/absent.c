/* The whole of the bridge in a build without libnats. */
#include "net/bridge/bridge.h"

tw_bridge *tw_bridge_open(const tw_bridge_options *options, tw_pipeline *pipeline, tw_error *err)
{
    (void)options, (void)pipeline;
    tw_error_set(err, TW_UNSUPPORTED, "this build has no NATS bridge");
    return NULL;
}

void tw_bridge_quiesce(tw_bridge *bridge)
{
    (void)bridge;
}

void tw_bridge_close(tw_bridge *bridge)
{
    (void)bridge;
}
