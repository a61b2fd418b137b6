#include "score/judge/needles.h"

/* Node 0 is the root, and also stands for "none". */
typedef struct tw_needle_node {
    uint32_t child, sibling;
    uint32_t first_child, child_count; /* in `order`, once sealed */
    uint32_t suffix;                   /* the longest proper suffix that is also a node */
    uint32_t best; /* of this node and its suffixes, the needle ranked highest */
    uint32_t rank, depth;
    uint8_t byte;
} node;

static uint32_t child_of(const tw_needles *needles, uint32_t parent, uint8_t byte)
{
    const node *from = &needles->nodes[parent];
    const uint8_t *at = memchr(needles->bytes + from->first_child, byte, from->child_count);
    return at ? needles->order[at - needles->bytes] : 0;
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
    if (!needles->count) TW_PUSH(arena, needles->nodes, needles->count)->depth = 0;
    uint32_t at = 0;
    for (size_t i = 0; i < needle.len; i++) {
        uint8_t byte = (uint8_t)needle.ptr[i];
        uint32_t next = needles->nodes[at].child;
        while (next && needles->nodes[next].byte != byte) next = needles->nodes[next].sibling;
        if (!next) {
            node added = {
                .sibling = needles->nodes[at].child, .depth = (uint32_t)i + 1, .byte = byte};
            next = needles->nodes[at].child = (uint32_t)needles->count;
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
    needles->order = TW_NEW(arena, uint32_t, needles->count);
    needles->bytes = TW_NEW(arena, uint8_t, needles->count);
    for (uint32_t head = 0, tail = 1; head < tail; head++) {
        uint32_t parent = needles->order[head];
        nodes[parent].first_child = tail;
        for (uint32_t at = nodes[parent].child; at; at = nodes[at].sibling) {
            if (parent) nodes[at].suffix = advance(needles, nodes[parent].suffix, nodes[at].byte);
            uint32_t inherited = nodes[nodes[at].suffix].best;
            nodes[at].best = nodes[at].rank > nodes[inherited].rank ? at : inherited;
            nodes[parent].child_count++;
            needles->bytes[tail] = nodes[at].byte;
            needles->order[tail++] = at;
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
