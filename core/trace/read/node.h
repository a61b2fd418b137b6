/* One tree for the three ways that spans spell structured data: JSON text, structured attribute
 * values, and indexed attributes. Nodes point into their source, so text that nobody asks for is
 * never unescaped or copied. Every function accepts a NULL node, so lookups chain. */
#pragma once

#include "core/base/json_reader.h"
#include "core/trace/span.h"

typedef struct {
    tw_arena *kept;   /* text, which may end up in the run */
    tw_arena scratch; /* nodes */
} tw_memory;

/* Says that no node is in use any more. */
void tw_memory_trim(tw_memory *memory);

typedef struct tw_node {
    tw_json_value value; /* a container's text is its whole source, if it has one */
    tw_str key;
    struct tw_node *first, *next;
} tw_node;

#define TW_EACH(child, node) \
    for (const tw_node *(child) = (node) ? (node)->first : NULL; (child); (child) = (child)->next)

/* Text that holds a JSON object, array or string is parsed; any other text, and JSON of over a
 * million values, is a string node. NULL for TW_VALUE_NONE. */
const tw_node *tw_node_of_value(tw_memory *memory, tw_value value);
const tw_node *tw_node_of_text(tw_memory *memory, tw_str text);
/* The array that attributes named PREFIX + "0.a.b" spell, in order of index, for any of `prefixes`,
 * which end with an empty one. NULL if there is no such attribute. */
const tw_node *tw_node_of_indexed(tw_memory *memory, const tw_span *span, const tw_str *prefixes);

static inline bool tw_node_is(const tw_node *node, tw_json_kind kind)
{
    return node && node->value.kind == kind;
}

static inline bool tw_node_says(const tw_node *node, const char *word)
{
    return node && tw_str_is(node->value.text, word);
}

/* NULL for a member that is missing or null. */
static inline const tw_node *tw_node_get(const tw_node *object, const char *key)
{
    TW_EACH (member, object)
        if (tw_str_is(member->key, key)) return member->value.kind == TW_JSON_NULL ? NULL : member;
    return NULL;
}

/* The member under the first of `keys` that has one. With `kind` other than TW_JSON_INVALID,
 * members of other kinds do not count. Inlined, so that the keys' lengths are constants. */
__attribute__((always_inline)) static inline const tw_node *
tw_node_pick(const tw_node *object, tw_json_kind kind, const char *const *keys, size_t count)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++) {
        const tw_node *member = tw_node_get(object, keys[i]);
        if (member && (!kind || member->value.kind == kind)) return member;
    }
    return NULL;
}

#define TW_WORDS(...) \
    (const char *const[]){__VA_ARGS__}, TW_COUNT(((const char *const[]){__VA_ARGS__}))
#define TW_ANY(object, ...) tw_node_pick(object, TW_JSON_INVALID, TW_WORDS(__VA_ARGS__))
#define TW_ANY_STRING(object, ...) tw_node_pick(object, TW_JSON_STRING, TW_WORDS(__VA_ARGS__))

__attribute__((always_inline)) static inline bool
tw_node_says_any(const tw_node *node, const char *const *words, size_t count)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++)
        if (tw_node_says(node, words[i])) return true;
    return false;
}

#define TW_SAYS(node, ...) tw_node_says_any(node, TW_WORDS(__VA_ARGS__))

/* The only element or member, else NULL. */
static inline const tw_node *tw_node_only(const tw_node *node)
{
    return node && node->first && !node->first->next ? node->first : NULL;
}

/* A string's content, or the source of anything else, as valid UTF-8. */
tw_str tw_node_text(tw_memory *memory, const tw_node *node);
/* The same for an attribute, without looking for JSON in it. */
tw_str tw_value_text(tw_memory *memory, tw_value value);
/* `text` as a JSON string. */
tw_str tw_json_quote(tw_memory *memory, tw_str text);
