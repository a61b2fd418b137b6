/* Many strings to look for at once, in time linear in the text searched (Aho-Corasick).
 *
 * Each needle has a rank above 0; a search can pass over those ranked low. Zeroed is empty. Add
 * every needle, then seal, then search. */
#pragma once

#include "core/base/str.h"

/* Bounds the memory at about 20 MB. Needles past it are left out, so add the important first. */
enum { TW_NEEDLES_MAX_BYTES = 1 << 18 };

typedef struct {
    struct tw_needle_node *nodes;
    size_t count;
    /* The nodes in breadth-first order, which puts siblings side by side, and the byte of each. */
    uint32_t *order;
    uint8_t *bytes;
} tw_needles;

/* A needle added twice keeps its higher rank. */
void tw_needles_add(tw_needles *needles, tw_arena *arena, tw_str needle, uint32_t rank);
void tw_needles_seal(tw_needles *needles, tw_arena *arena);

/* The rank of the needle that equals `text`; 0 if there is none. */
uint32_t tw_needles_rank(const tw_needles *needles, tw_str text);
/* Of the needles ranked above `above`, the occurrence that ends first; empty if there is none. */
tw_str tw_needles_find(const tw_needles *needles, tw_str text, uint32_t above);
