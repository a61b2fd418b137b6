/* The listeners: the JSON API with the review page, OTLP/HTTP and OTLP/gRPC, all feeding one
 * pipeline.
 *
 * To shut down: tw_server_quiesce, tw_pipeline_stop, tw_server_close. */
#pragma once

#include "core/pipeline/pipeline.h"
#include "net/options.h"

typedef struct tw_server tw_server;

/* Binds every address and starts serving. Returns NULL with `err` set; for a taken port it names
 * the setting that moves it. */
tw_server *tw_server_open(const tw_net_options *options, tw_pipeline *pipeline, tw_error *err);
/* The addresses as bound, with the real port in place of 0. */
const tw_net_options *tw_server_addresses(const tw_server *server);
/* A secret: never log it. */
const char *tw_server_admin_token(const tw_server *server);

/* Stops accepting connections, and tells gRPC clients to go away. */
void tw_server_quiesce(tw_server *server);
/* Sends the answers that are ready, then closes every connection. */
void tw_server_close(tw_server *server);
