/* Reads `{name, type, <type>: {...}}` and hands the block to its type. */
#include "score/policy/policy.h"

static const tw_policy_type *const types[] = {
    &tw_policy_always_sample,
    &tw_policy_latency,
    &tw_policy_status_code,
    &tw_policy_span_count,
    &tw_policy_trace_flags,
    &tw_policy_probabilistic,
    &tw_policy_numeric_attribute,
    &tw_policy_string_attribute,
    &tw_policy_boolean_attribute,
    &tw_policy_trace_state,
    &tw_policy_ottl_condition,
    &tw_policy_rate_limiting,
    &tw_policy_bytes_limiting,
    &tw_policy_composite,
    &tw_policy_and,
    &tw_policy_not,
    &tw_policy_drop,
    &tw_policy_cost,
    &tw_policy_outlier,
    &tw_policy_tool_failure,
};

static bool require(const tw_policy_block *block, const char *key, bool may_be_empty)
{
    const cJSON *node = tw_json_get(block->node, key);
    bool is_empty = cJSON_IsArray(node) && !node->child;
    if (node && !cJSON_IsNull(node) && (may_be_empty || !is_empty)) return true;
    tw_problems_add(block->problems, node ? node : block->policy_node, "%s %s",
                    tw_setting_path(block->problems, block->path, key),
                    is_empty ? "must not be empty" : "is required");
    return false;
}

bool tw_policy_require(const tw_policy_block *block, const char *key)
{
    return require(block, key, false);
}

/* Checks the policy's own keys too, since the type names are among them. */
static const tw_policy_type *read_type(const tw_policy_block *entry)
{
    const char *keys[TW_COUNT(types) + 3] = {"name", "type"}, **type_names = keys + 2;
    for (size_t i = 0; i < TW_COUNT(types); i++) type_names[i] = types[i]->name;
    int chosen;
    tw_setting_map(entry->problems, entry->node, entry->path, keys);
    if (!tw_policy_require(entry, "type")
        || !tw_setting_choice(TW_BLOCK_KEY(entry, "type"), type_names, &chosen))
        return NULL;
    for (int i = 0; type_names[i]; i++) {
        const cJSON *unused = i == chosen ? NULL : tw_json_get(entry->node, type_names[i]);
        if (unused)
            tw_problems_note(entry->problems, unused, "%s.%s is ignored, because the type is %s",
                             entry->path, type_names[i], type_names[chosen]);
    }
    return types[chosen];
}

static tw_policy read_entry(const tw_policy_block *parent, const cJSON *node, const char *path)
{
    tw_problems *problems = parent->problems;
    tw_policy_block entry = {problems, parent->probes, node, node, path};
    tw_policy policy = {.name = ""};
    if (!cJSON_IsObject(node)) {
        tw_problems_add(problems, node, "%s must be a policy, with a name and a type", path);
        return policy;
    }
    tw_setting_text(TW_BLOCK_KEY(&entry, "name"), &policy.name);
    const tw_policy_type *type = policy.type = read_type(&entry);
    if (!type) return policy;
    bool is_top_level = parent->node == parent->policy_node;
    if (is_top_level && !policy.name[0]) tw_problems_add(problems, node, "%s needs a name", path);
    if (!is_top_level && type == &tw_policy_drop)
        tw_problems_add(problems, node, "%s: drop cannot be inside another policy", path);

    tw_policy_block block = {problems, parent->probes, tw_json_get(node, type->name), node,
                             tw_setting_path(problems, path, type->name)};
    tw_setting_map(problems, block.node, block.path, type->keys);
    if (type->read) {
        policy.settings = tw_arena_array(problems->arena, 1, type->settings_size);
        type->read(policy.settings, &block);
    }
    return policy;
}

tw_policy tw_policy_read(const tw_policy_block *block, const char *key)
{
    if (!require(block, key, true)) return (tw_policy){.name = ""};
    return read_entry(block, tw_json_get(block->node, key),
                      tw_setting_path(block->problems, block->path, key));
}

tw_policy_list tw_policy_read_list(const tw_policy_block *block, const char *key)
{
    tw_policy_list list = {0};
    if (!require(block, key, true) || !tw_setting_list(TW_BLOCK_KEY(block, key))) return list;
    const char *path = tw_setting_path(block->problems, block->path, key);
    for (const cJSON *node = tw_json_get(block->node, key)->child; node; node = node->next) {
        tw_policy one =
            read_entry(block, node, tw_setting_index(block->problems, path, list.count));
        *TW_PUSH(block->problems->arena, list.items, list.count) = one;
    }
    return list;
}
