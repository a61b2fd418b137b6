/* The NATS bridge: it copies the store's streams to JetStream, and takes this engine's share of the
 * work from there. It never makes a request wait, and while NATS is away the engine works alone.
 * docs/scaling.md has the protocol. */
#pragma once

#include "core/pipeline/pipeline.h"
#include "net/bridge/options.h"

typedef struct tw_bridge tw_bridge;

/* Both must outlive the bridge. Returns NULL, with `err` set, when a certificate or a seed cannot
 * be used. It does not wait for NATS. */
tw_bridge *tw_bridge_open(const tw_bridge_options *options, tw_pipeline *pipeline, tw_error *err);
/* Before the pipeline stops: takes no more work from JetStream. */
void tw_bridge_quiesce(tw_bridge *bridge);
/* After it has stopped: ships what it can in a few seconds, and gives back what was not begun. */
void tw_bridge_close(tw_bridge *bridge);
