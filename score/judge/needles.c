#include "score/judge/needles.h"

/* Node 0 is the root, and also stands for "none". */
typedef struct tw_needle_node {
    uint32_t child, sibling;
    uint32_t suffix; /* the longest proper suffix that is also a node */
    uint32_t best;   /* of this node and its suffixes, the needle ranked highest */
    uint32_t rank, depth;
    uint8_t byte;
} node;

static uint32_t child_of(const tw_needles *needles, uint32_t parent, uint8_t byte)
{
    if (parent == 0) return needles->first_step[byte];
    uint32_t child = needles->nodes[parent].child;
    while (child && needles->nodes[child].byte != byte) child = needles->nodes[child].sibling;
    return child;
}

static uint32_t advance(const tw_needles *needles, uint32_t at, uint8_t byte)
{
    for (;; at = needles->nodes[at].suffix) {
        uint32_t next = child_of(needles, at, byte);
        if (next || at == 0) return next;
    }
}

void tw_needles_add(tw_needles *needles, tw_arena *arena, tw_str needle, uint32_t rank)
{
    if (needle.len == 0 || needles->count + needle.len >= TW_NEEDLES_MAX_BYTES) return;
    if (!needles->count) {
        needles->first_step = TW_NEW(arena, uint32_t, UINT8_MAX + 1);
        TW_PUSH(arena, needles->nodes, needles->count)->depth = 0;
    }
    uint32_t at = 0;
    for (size_t i = 0; i < needle.len; i++) {
        uint8_t byte = (uint8_t)needle.ptr[i];
        uint32_t next = child_of(needles, at, byte);
        if (!next) {
            node added = {
                .sibling = needles->nodes[at].child, .depth = (uint32_t)i + 1, .byte = byte};
            next = needles->nodes[at].child = (uint32_t)needles->count;
            if (at == 0) needles->first_step[byte] = next;
            *TW_PUSH(arena, needles->nodes, needles->count) = added;
        }
        at = next;
    }
    needles->nodes[at].rank = TW_MAX(needles->nodes[at].rank, rank);
}

void tw_needles_seal(tw_needles *needles, tw_arena *arena)
{
    if (!needles->count) return;
    node *nodes = needles->nodes;
    uint32_t *queue = TW_NEW(arena, uint32_t, needles->count);
    for (size_t head = 0, tail = 1; head < tail; head++) {
        uint32_t parent = queue[head];
        for (uint32_t at = nodes[parent].child; at; at = nodes[at].sibling) {
            if (parent) nodes[at].suffix = advance(needles, nodes[parent].suffix, nodes[at].byte);
            uint32_t inherited = nodes[nodes[at].suffix].best;
            nodes[at].best = nodes[at].rank > nodes[inherited].rank ? at : inherited;
            queue[tail++] = at;
        }
    }
}

uint32_t tw_needles_rank(const tw_needles *needles, tw_str text)
{
    if (!needles->count) return 0;
    uint32_t at = 0;
    for (size_t i = 0; i < text.len; i++) {
        at = child_of(needles, at, (uint8_t)text.ptr[i]);
        if (!at) break;
    }
    return needles->nodes[at].rank;
}

tw_str tw_needles_find(const tw_needles *needles, tw_str text, uint32_t above)
{
    uint32_t at = 0;
    for (size_t i = 0; needles->count && i < text.len; i++) {
        at = advance(needles, at, (uint8_t)text.ptr[i]);
        const node *best = &needles->nodes[needles->nodes[at].best];
        if (best->rank > above) return (tw_str){text.ptr + i + 1 - best->depth, best->depth};
    }
    return (tw_str){0};
}
