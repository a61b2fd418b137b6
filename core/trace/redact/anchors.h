/* Finds the few places in a text that deserve a closer look, at about a byte a cycle.
 *
 * An anchor is a set of bytes for each of five positions. Sixteen are searched at once, by shift-or
 * over one table. Shapes that are added to the same anchor are blended, so it may fire on a mix of
 * them; it never misses one. */
#pragma once

#include "core/base/str.h"

enum { TW_ANCHOR_COUNT = 16, TW_ANCHOR_BYTES = 5, TW_ANCHOR_STEP = 4 };

/* Four bytes of text make a step. Lane j of a byte's row has a bit for each anchor that, because of
 * that byte, cannot end j bytes after the step's start. */
typedef struct {
    _Alignas(64) uint16_t rows[TW_ANCHOR_STEP][256][8];
} tw_anchors;

void tw_anchors_init(tw_anchors *anchors);
/* Lets `bytes` stand at `position`; NULL is any byte, or the end of the text. */
void tw_anchors_allow(tw_anchors *anchors, unsigned anchor, size_t position, const char *bytes);

/* Told where an anchor starts, in order. Returns whether to go on. */
typedef bool tw_anchor_fn(void *context, unsigned anchor, size_t at);
void tw_anchors_search(const tw_anchors *anchors, tw_str text, tw_anchor_fn *each, void *context);
