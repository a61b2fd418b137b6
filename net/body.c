#include "net/body.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <utlist.h>

/* Up to one step a body is on the heap; beyond, it is a mapping of whole steps. */
#define STEP_BYTES (64 * TW_KIB)
#define MAX_SPARE_BYTES (8 * TW_MIB)
/* What even the smallest request counts for, since it has bookkeeping too. */
#define MIN_CAPACITY (4 * TW_KIB)
enum { TRIM_MS = 1000 };

/* Written at the start of the mapping that it describes. The most recently used come first. */
typedef struct tw_spare {
    struct tw_spare *prev, *next;
    size_t capacity;
    bool is_stale;
} tw_spare;

static tw_body take_spare(tw_bodies *bodies, tw_spare *spare)
{
    DL_DELETE(bodies->spares, spare);
    bodies->spare_bytes -= spare->capacity;
    return (tw_body){(char *)spare, .capacity = spare->capacity};
}

static void unmap_oldest_spare(tw_bodies *bodies)
{
    TW_ASSERT(bodies->spares);
    tw_body oldest = take_spare(bodies, bodies->spares->prev);
    munmap(oldest.ptr, oldest.capacity);
}

static void trim(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    tw_bodies *bodies = context;
    while (bodies->spares && bodies->spares->prev->is_stale) unmap_oldest_spare(bodies);
    for (tw_spare *spare = bodies->spares; spare; spare = spare->next) spare->is_stale = true;
    if (bodies->spares) tw_event_after(bodies->trim, TRIM_MS);
}

void tw_bodies_init(tw_bodies *bodies, struct event_base *base, size_t max_bytes)
{
    *bodies = (tw_bodies){.max_bytes = max_bytes, .trim = evtimer_new(base, trim, bodies)};
}

void tw_bodies_fini(tw_bodies *bodies)
{
    TW_ASSERT(bodies->held_bytes == 0);
    while (bodies->spares) unmap_oldest_spare(bodies);
    event_free(bodies->trim);
}

bool tw_bodies_have_room(const tw_bodies *bodies, size_t bytes)
{
    return bytes <= bodies->max_bytes - bodies->held_bytes;
}

static size_t round_capacity(size_t bytes)
{
    size_t unit = bytes <= STEP_BYTES ? MIN_CAPACITY : STEP_BYTES;
    return (bytes + unit - 1) / unit * unit;
}

/* Leaves the heap for a mapping: a spare one if there is any. */
static char *move_to_mapping(tw_bodies *bodies, const tw_body *body, size_t capacity)
{
    tw_body spare = bodies->spares ? take_spare(bodies, bodies->spares) : (tw_body){0};
    char *mapping = spare.ptr;
    if (!mapping)
        mapping = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    else if (spare.capacity != capacity)
        mapping = mremap(spare.ptr, spare.capacity, capacity, MREMAP_MAYMOVE);
    if (mapping == MAP_FAILED) {
        if (spare.ptr) munmap(spare.ptr, spare.capacity);
        return MAP_FAILED;
    }
    if (body->len) memcpy(mapping, body->ptr, body->len);
    free(body->ptr);
    return mapping;
}

static bool grow(tw_bodies *bodies, tw_body *body, size_t needed, size_t most_bytes)
{
    /* A body that starts with a long piece is likely to be large, and skips the heap. */
    size_t wanted = needed < STEP_BYTES / 4 ? 2 * needed : TW_MAX(2 * needed, 2 * STEP_BYTES);
    size_t capacity = round_capacity(TW_MIN(wanted, most_bytes));
    bool leaves_heap = body->capacity <= STEP_BYTES && capacity > STEP_BYTES;
    /* Pages that are already there are worth keeping, unless this body would waste most of them. */
    if (leaves_heap && bodies->spares)
        capacity =
            TW_MAX(capacity, TW_MIN(bodies->spares->capacity, round_capacity(2 * most_bytes)));
    if (!tw_bodies_have_room(bodies, capacity - body->capacity)) capacity = round_capacity(needed);
    if (!tw_bodies_have_room(bodies, capacity - body->capacity)) return false;

    char *grown = capacity <= STEP_BYTES ? tw_realloc(body->ptr, capacity, 1)
                  : leaves_heap          ? move_to_mapping(bodies, body, capacity)
                                : mremap(body->ptr, body->capacity, capacity, MREMAP_MAYMOVE);
    if (grown == MAP_FAILED) return false;
    bodies->held_bytes += capacity - body->capacity;
    *body = (tw_body){grown, body->len, capacity};
    while (!tw_bodies_have_room(bodies, bodies->spare_bytes)) unmap_oldest_spare(bodies);
    return true;
}

bool tw_body_append(tw_bodies *bodies, tw_body *body, tw_str bytes, size_t most_bytes)
{
    size_t needed = body->len + bytes.len;
    TW_ASSERT(needed <= most_bytes);
    if (needed > body->capacity && !grow(bodies, body, needed, most_bytes)) return false;
    if (bytes.len) memcpy(body->ptr + body->len, bytes.ptr, bytes.len);
    body->len = needed;
    return true;
}

void tw_body_release(tw_bodies *bodies, tw_body *body)
{
    bodies->held_bytes -= body->capacity;
    if (body->capacity <= STEP_BYTES) {
        free(body->ptr);
    } else if (body->capacity > MAX_SPARE_BYTES) {
        munmap(body->ptr, body->capacity);
    } else {
        tw_spare *spare = (tw_spare *)body->ptr;
        *spare = (tw_spare){.capacity = body->capacity};
        DL_PREPEND(bodies->spares, spare);
        bodies->spare_bytes += spare->capacity;
        if (!evtimer_pending(bodies->trim, NULL)) tw_event_after(bodies->trim, TRIM_MS);
    }
    *body = (tw_body){0};
}
