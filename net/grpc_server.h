/* OTLP/gRPC: clear-text HTTP/2 on nghttp2, driven by the loop's thread. */
#pragma once

#include "net/inbound.h"
#include "net/listener.h"

typedef struct tw_grpc_server tw_grpc_server;

tw_grpc_server *tw_grpc_server_open(tw_net *net);
/* Its context is the server. */
tw_accept_fn tw_grpc_server_accept;
/* Sends GOAWAY on every connection. Calls that have begun are still answered. */
void tw_grpc_server_quiesce(tw_grpc_server *server);
/* Sends the answers that are ready and closes. No request may still be with the pipeline. */
void tw_grpc_server_close(tw_grpc_server *server);
