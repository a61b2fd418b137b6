/* Decompressing request bodies, within one budget for all of them. */
#include <stdatomic.h>

#include "net/inbound.h"

#define MAX_EXPANDED_BYTES (96 * TW_MIB)
/* A body's true size is known only afterwards, so it asks for more room in steps. */
#define FIRST_ROOM_BYTES (4 * TW_MIB)
enum { ROOM_GROWTH = 4 };

static bool expand_within(tw_inbound *request, size_t room, tw_error *err)
{
    const tw_otlp_body *content = &request->content;
    _Atomic size_t *held = &request->net->expanded_bytes;
    bool has_room = atomic_fetch_add(held, room) + room <= MAX_EXPANDED_BYTES
                    || tw_fail(err, TW_FULL,
                               "busy: the requests in progress fill the limit of %zu MiB once "
                               "decompressed; send this one again",
                               MAX_EXPANDED_BYTES / TW_MIB);
    bool ok = has_room
              && (tw_decompress(&request->expanded, content->encoding, content->bytes, room, err)
                  || tw_wrap(err, "request body"));
    if (!ok) tw_buf_fini(&request->expanded);
    *held -= room - request->expanded.len;
    return ok;
}

bool tw_inbound_expand(tw_inbound *request, size_t max_bytes)
{
    tw_outcome refusal = {0};
    if (request->content.encoding == TW_ENCODING_NONE) return true;
    for (size_t room = FIRST_ROOM_BYTES;
         !expand_within(request, TW_MIN(room, max_bytes), &refusal.error); room *= ROOM_GROWTH) {
        if (refusal.error.kind == TW_TOO_LARGE && room < max_bytes) continue;
        tw_inbound_complete(request, &refusal);
        return false;
    }
    request->content.bytes = tw_buf_str(&request->expanded);
    request->content.encoding = TW_ENCODING_NONE;
    return true;
}
