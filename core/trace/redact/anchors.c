#include "core/trace/redact/anchors.h"

enum { STEP = 4, LAST = TW_ANCHOR_BYTES - 1 };

typedef uint64_t lanes __attribute__((vector_size(16)));

void tw_anchors_init(tw_anchors *anchors)
{
    *anchors = (tw_anchors){0};
    for (size_t byte = 0; byte < 256; byte++)
        memset(anchors->rows[1 + byte], 0xFF, TW_ANCHOR_BYTES * sizeof(uint16_t));
}

void tw_anchors_allow(tw_anchors *anchors, unsigned anchor, size_t position, const char *bytes)
{
    TW_ASSERT(anchor < TW_ANCHOR_COUNT && position < TW_ANCHOR_BYTES);
    for (int byte = 0; byte < 256; byte++)
        if (!bytes || (byte && strchr(bytes, byte)))
            anchors->rows[1 + byte][LAST - position] &= (uint16_t) ~(1U << anchor);
}

static inline lanes row_of(const tw_anchors *anchors, const char *bytes, size_t index)
{
    lanes row;
    const char *rows = (const char *)anchors + sizeof row - index * sizeof(uint16_t);
    memcpy(&row, rows + (uint8_t)bytes[index] * sizeof row, sizeof row);
    return row;
}

/* The anchors that end at each of four bytes. `refused` carries over to the next four. */
static inline uint64_t step(const tw_anchors *anchors, const char *bytes, uint64_t *refused)
{
    lanes all = (row_of(anchors, bytes, 0) | row_of(anchors, bytes, 1))
                | (row_of(anchors, bytes, 2) | row_of(anchors, bytes, 3));
    uint64_t found = ~(all[0] | *refused);
    *refused = all[1];
    return found;
}

static inline bool report(uint64_t found, size_t first_end, tw_anchor_fn *each, void *context)
{
    for (; found; found &= found - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(found);
        if (!each(context, bit % TW_ANCHOR_COUNT, first_end + bit / TW_ANCHOR_COUNT - LAST))
            return false;
    }
    return true;
}

void tw_anchors_search(const tw_anchors *anchors, tw_str text, tw_anchor_fn *each, void *context)
{
    uint64_t refused = UINT64_MAX;
    size_t at = 0;
    while (at + 2 * STEP <= text.len) {
        uint64_t first, second;
        do {
            first = step(anchors, text.ptr + at, &refused);
            second = step(anchors, text.ptr + at + STEP, &refused);
            at += 2 * STEP;
        } while (!(first | second) && at + 2 * STEP <= text.len);
        if (!report(first, at - 2 * STEP, each, context)
            || !report(second, at - STEP, each, context))
            return;
    }
    if (at + STEP <= text.len) {
        if (!report(step(anchors, text.ptr + at, &refused), at, each, context)) return;
        at += STEP;
    }
    /* The last bytes, then NULs. */
    size_t left = text.len - at;
    char tail[2 * STEP] = {0};
    if (left) {
        tail[0] = text.ptr[at];
        tail[left / 2] = text.ptr[at + left / 2];
        tail[left - 1] = text.ptr[at + left - 1];
    }
    if (report(step(anchors, tail, &refused), at, each, context))
        report(step(anchors, tail + STEP, &refused), at + STEP, each, context);
}
