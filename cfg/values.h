/* Reading one value of the type that its row in the key table gives. */
#pragma once

#include "cfg/keys.h"

/* A node to read, and where it came from. */
typedef struct {
    tw_problems *problems;
    const cJSON *node;
    const char *path;
    tw_str directory;   /* for relative paths; empty, or ending in a slash */
    const tw_key *root; /* of the table, for hints */
} tw_key_source;

/* For any type but a section, list or map. A bad value is a problem, and leaves `out` alone. */
void tw_key_read(const tw_key *key, tw_key_source in, void *out);
/* What a key with no default holds. */
void tw_key_clear(const tw_key *key, void *out);

/* Whether the node is there, and not null. */
static inline bool tw_node_is_set(const cJSON *node)
{
    return node && !cJSON_IsNull(node);
}

/* A variable's value; NULL when it is unset or empty. */
const char *tw_variable_get(const char *name);
/* In the largest unit that fits, such as "16MiB". */
tw_str tw_size_format(tw_arena *arena, double bytes);
