/* What the tests of the API, OTLP/HTTP and OTLP/gRPC share. */
#pragma once

#include "tests/e2e/scenario.h"
#include "tests/support/socket_client.h"

#define TW_AS_PROTOBUF "Content-Type: application/x-protobuf\r\n"
#define TW_AS_JSON "Content-Type: application/json\r\n"
/* Keeps every OTLP trace, without a judge. */
#define TW_KEEP_ALL                 \
    "otlp: {idle_timeout: 100ms}\n" \
    "tail_sampling: {policies: [{name: all, type: always_sample}]}\n"

/* A request with one run of TW_RUN_SPANS spans that the scripted judge keeps. */
tw_str tw_run_request(tw_rig *rig, uint64_t trace);
/* The same, with an unknown field that brings it to exactly `bytes`, at least 3 MiB. */
tw_str tw_padded_request(tw_rig *rig, uint64_t trace, size_t bytes);
/* The same, followed by two spans that have no valid id. */
tw_str tw_partly_bad_request(tw_rig *rig, uint64_t trace);
/* A logs request: one GenAI record of the trace, and one that is not. */
tw_str tw_logs_request(tw_rig *rig, uint64_t trace);
tw_str tw_compressed(tw_rig *rig, tw_encoding encoding, tw_str bytes);

/* Checks that an export response is a partial success. */
void tw_expect_rejected(tw_str response, uint64_t spans);
