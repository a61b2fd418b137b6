/* Memory for request bodies: one budget for all listeners, on the loop's thread.
 *
 * A body takes memory as its bytes arrive, never on a client's word. A large one lives in a mapping
 * that grows without a copy and then serves the next request, so that steady traffic causes no page
 * faults. Mappings that nobody has needed for a second go back to the system. */
#pragma once

#include "core/base/str.h"
#include "net/loop.h"

typedef struct {
    size_t max_bytes, held_bytes, spare_bytes;
    struct tw_spare *spares;
    struct event *trim;
} tw_bodies;

/* Zeroed is empty. */
typedef struct {
    char *ptr;
    size_t len, capacity;
} tw_body;

void tw_bodies_init(tw_bodies *bodies, struct event_base *base, size_t max_bytes);
void tw_bodies_fini(tw_bodies *bodies);
bool tw_bodies_have_room(const tw_bodies *bodies, size_t bytes);

/* `most_bytes` bounds the finished body. False, with nothing changed, when the budget is spent. */
TW_MUST_USE bool tw_body_append(tw_bodies *bodies, tw_body *body, tw_str bytes, size_t most_bytes);
void tw_body_release(tw_bodies *bodies, tw_body *body);
