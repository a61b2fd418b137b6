/* Bearer tokens, the same for HTTP and gRPC. */
#pragma once

#include "core/base/str.h"

#define TW_NEEDS_INGEST_TOKEN                                                 \
    "ingest needs the header Authorization: Bearer TOKEN, with the token of " \
    "server.ingest_token_env"

/* True when the value of an Authorization header carries `token`, which is not empty. The time it
 * takes says nothing about the token's content. */
bool tw_bearer_is(tw_str authorization, const char *token);
