#include "core/trace/redact/anchors.h"

enum { STEP = TW_ANCHOR_STEP, STRIDE = 2 * STEP, LAST = TW_ANCHOR_BYTES - 1 };

/* Two halves of four lanes: the ends within a step, and those within the next. */
typedef uint64_t lanes __attribute__((vector_size(16), may_alias));

void tw_anchors_init(tw_anchors *anchors)
{
    *anchors = (tw_anchors){0};
    for (size_t index = 0; index < STEP; index++)
        for (size_t byte = 0; byte < 256; byte++)
            memset(&anchors->rows[index][byte][index], 0xFF, TW_ANCHOR_BYTES * sizeof(uint16_t));
}

void tw_anchors_allow(tw_anchors *anchors, unsigned anchor, size_t position, const char *bytes)
{
    TW_ASSERT(anchor < TW_ANCHOR_COUNT && position < TW_ANCHOR_BYTES);
    for (size_t i = 0, count = bytes ? strlen(bytes) : 256; i < count; i++)
        for (size_t index = 0; index < STEP; index++)
            anchors->rows[index][bytes ? (uint8_t)bytes[i] : i][index + LAST - position] &=
                (uint16_t) ~(1U << anchor);
}

static inline lanes row_of(const tw_anchors *anchors, const char *bytes, size_t index)
{
    return *(const lanes *)anchors->rows[index][(uint8_t)bytes[index]];
}

static inline lanes step(const tw_anchors *anchors, const char *bytes)
{
    return row_of(anchors, bytes, 0) | row_of(anchors, bytes, 1) | row_of(anchors, bytes, 2)
           | row_of(anchors, bytes, 3);
}

/* The anchors that cannot end at each of eight bytes. `carried` is the step before, and after. */
static inline lanes stride(const tw_anchors *anchors, const char *bytes, lanes *carried)
{
    lanes before = *carried, first = step(anchors, bytes);
    *carried = step(anchors, bytes + STEP);
    return __builtin_shufflevector(first, *carried, 0, 2)
           | __builtin_shufflevector(before, first, 1, 3);
}

static inline bool is_empty(lanes refused)
{
    return (refused & __builtin_shufflevector(refused, refused, 1, 0))[0] == UINT64_MAX;
}

static bool report(lanes refused, size_t first_end, tw_anchor_fn *each, void *context)
{
    for (size_t half = 0; half < 2; half++, first_end += STEP) {
        for (uint64_t found = ~refused[half]; found; found &= found - 1) {
            unsigned bit = (unsigned)__builtin_ctzll(found);
            if (!each(context, bit % TW_ANCHOR_COUNT, first_end + bit / TW_ANCHOR_COUNT - LAST))
                return false;
        }
    }
    return true;
}

/* The bytes from `at` on, fewer than eight, followed by NULs. */
static uint64_t last_bytes(tw_str text, size_t at)
{
    uint64_t bytes = 0;
    if (text.len < STRIDE) {
        for (size_t i = text.len; i--;) bytes = bytes << 8 | (uint8_t)text.ptr[i];
        return bytes;
    }
    memcpy(&bytes, text.ptr + text.len - STRIDE, STRIDE);
    return bytes >> 8 >> 8 * (STRIDE - 1 - (text.len - at));
}

void tw_anchors_search(const tw_anchors *anchors, tw_str text, tw_anchor_fn *each, void *context)
{
    lanes carried = {UINT64_MAX, UINT64_MAX}, refused;
    size_t at = 0, whole = text.len - text.len % STRIDE;
    while (at < whole) {
        do {
            refused = stride(anchors, text.ptr + at, &carried);
            at += STRIDE;
        } while (is_empty(refused) && at < whole);
        if (!is_empty(refused) && !report(refused, at - STRIDE, each, context)) return;
    }
    const uint64_t tail = last_bytes(text, at), nothing = 0;
    refused = stride(anchors, (const char *)&tail, &carried);
    if (!is_empty(refused) && !report(refused, at, each, context)) return;
    refused = stride(anchors, (const char *)&nothing, &carried);
    if (!is_empty(refused)) report(refused, at + STRIDE, each, context);
}
