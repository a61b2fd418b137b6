/* Compiling has two passes: keywords.c reads every subschema, then references.c links them. */
#pragma once

#include "score/rules/schema/node.h"

typedef struct {
    tw_problems *problems;
    tw_arena *arena;
    bool ref_hides_siblings; /* as before draft 2019-09 */
    tw_schema **all;
    size_t count;
    tw_id_map by_source;      /* a node's address to its place in `all` */
    tw_schema_entries by_uri; /* resources, and anchors as URI#NAME */
} tw_schema_compiler;

/* Each node is compiled once. `resource` is the enclosing one; NULL for the document. */
tw_schema *tw_schema_read(tw_schema_compiler *compiler, const cJSON *source, const char *path,
                          tw_schema_resource *resource);

/* Gives `schema` its resource, and records its $id and anchors. */
void tw_schema_identify(tw_schema_compiler *compiler, tw_schema *schema,
                        tw_schema_resource *enclosing);
