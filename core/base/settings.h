/* Reading settings from a tree, and collecting every problem with them.
 *
 * Configuration blocks and manifests reach their modules as cJSON trees. In a tree made from YAML,
 * each node's `valueint` is its line, and a plain number or boolean also keeps its source text in
 * `valuestring`. `path` is how the user would name the setting, such as "rules[2].on_fail".
 *
 * Each tw_setting_* reader leaves `out` alone and returns false when the node is NULL or null, so
 * the caller sets the default first. A value of the wrong type is also recorded as a problem. */
#pragma once

#include "core/base/json.h"

typedef struct {
    bool is_note; /* worth saying, but no reason to refuse */
    const char *text;
} tw_problem;

typedef struct {
    tw_arena *arena;  /* holds the problems, and the text and lists that are read */
    const char *file; /* named in each problem; may be NULL */
    bool has_lines;   /* the tree came from YAML */
    /* A command often runs in a shell without the engine's variables. One that exports nothing does
     * without the exporters', and one that only operates a store does without any. */
    bool exports_nothing, needs_no_variables;
    tw_problem *items;
    size_t count, errors;
} tw_problems;

/* `at` may be NULL. */
void tw_problems_add(tw_problems *problems, const cJSON *at, const char *format, ...)
    TW_PRINTF(3, 4);
void tw_problems_note(tw_problems *problems, const cJSON *at, const char *format, ...)
    TW_PRINTF(3, 4);

/* "path.key" and "path[index]". */
const char *tw_setting_path(tw_problems *problems, const char *path, const char *key);
const char *tw_setting_index(tw_problems *problems, const char *path, size_t index);

/* A list of names that ends in NULL. */
#define TW_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
/* `; did you mean "x"?` when one of `known` is close to `name`, else "". */
const char *tw_setting_suggest(tw_arena *arena, const char *name, const char *const *known);

/* True for a mapping. Keys outside `known` (NULL allows any) and repeated keys are problems. */
bool tw_setting_map(tw_problems *problems, const cJSON *node, const char *path,
                    const char *const *known);
bool tw_setting_list(tw_problems *problems, const cJSON *node, const char *path);
bool tw_setting_text(tw_problems *problems, const cJSON *node, const char *path, const char **out);
bool tw_setting_names(tw_problems *problems, const cJSON *node, const char *path, tw_names *out);
/* The index in `choices`; letter case does not matter. */
bool tw_setting_choice(tw_problems *problems, const cJSON *node, const char *path,
                       const char *const *choices, int *out);
/* Numbers and booleans may be quoted, and numbers may be written 100_000. */
bool tw_setting_bool(tw_problems *problems, const cJSON *node, const char *path, bool *out);
bool tw_setting_int(tw_problems *problems, const cJSON *node, const char *path, int64_t min,
                    int64_t max, int64_t *out);
bool tw_setting_real(tw_problems *problems, const cJSON *node, const char *path, double min,
                     double max, double *out);
bool tw_setting_duration(tw_problems *problems, const cJSON *node, const char *path, int64_t *ms);
