/* Cutting an OTLP request from a file, which may be of any size, into ones that an engine takes. */
#pragma once

#include "core/base/arena.h"
#include "core/base/str.h"

typedef struct {
    tw_str *items;
    size_t count;
} tw_pieces;

/* Protobuf requests with the same spans or records, in order. A small or malformed one is its own
 * only piece. */
tw_pieces tw_request_pieces(tw_arena *arena, tw_str request);
