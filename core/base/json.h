/* JSON trees: cJSON on an arena, behind the strict pass of json_reader.h.
 *
 * Nodes live as long as their arena and are never passed to cJSON_Delete. Walk them with
 * cJSON_ArrayForEach and the cJSON_Is* tests, but read text and numbers through this header:
 *   - a NUL inside a string is held as the bytes C0 80;
 *   - a number that a double would change is a cJSON_Raw node that keeps its digits.
 * Every reading function accepts NULL, so lookups chain. */
#pragma once

#include <cjson/cJSON.h>

#include "core/base/json_reader.h"

/* Bounds a tree at about 80 MB, whatever the text. */
enum { TW_JSON_MAX_VALUES = 1000000 };

/* NULL on failure, with TW_INVALID or TW_TOO_LARGE in `err`, which may itself be NULL. */
cJSON *tw_json_parse(tw_arena *arena, tw_str text, tw_error *err);
/* Compact text, followed by a NUL. Control characters, the C1 set too, are escaped. */
tw_str tw_json_print(tw_arena *arena, const cJSON *node);

/* The member named exactly `key`; NULL if there is none or `object` is something else. */
const cJSON *tw_json_get(const cJSON *object, const char *key);
/* A string's content, or a member's name. `.ptr` is NULL for any other node. */
tw_str tw_json_text(tw_arena *arena, const cJSON *node);
tw_str tw_json_key(tw_arena *arena, const cJSON *member);
bool tw_json_text_is(const cJSON *node, const char *text);
bool tw_json_is_number(const cJSON *node);
double tw_json_real(const cJSON *node, double otherwise);
/* False unless the node is a whole number that fits. */
bool tw_json_int(const cJSON *node, int64_t *out);

/* Building. Each call makes a node and appends it to `parent`: under `key` in an object, at the end
 * of an array (`key` is NULL), or nowhere (`parent` is NULL). `key` must outlive the tree. */
cJSON *tw_json_add_object(tw_arena *arena, cJSON *parent, const char *key);
cJSON *tw_json_add_array(tw_arena *arena, cJSON *parent, const char *key);
cJSON *tw_json_add_null(tw_arena *arena, cJSON *parent, const char *key);
cJSON *tw_json_add_bool(tw_arena *arena, cJSON *parent, const char *key, bool value);
cJSON *tw_json_add_int(tw_arena *arena, cJSON *parent, const char *key, int64_t value);
/* NaN and the infinities become null. */
cJSON *tw_json_add_real(tw_arena *arena, cJSON *parent, const char *key, double value);
/* Bad UTF-8 is repaired. */
cJSON *tw_json_add_text(tw_arena *arena, cJSON *parent, const char *key, tw_str text);
/* `json` is valid JSON text, printed as it is. */
cJSON *tw_json_add_raw(tw_arena *arena, cJSON *parent, const char *key, tw_str json);
/* A node of another tree, which must outlive this one. */
cJSON *tw_json_add_node(tw_arena *arena, cJSON *parent, const char *key, const cJSON *node);
