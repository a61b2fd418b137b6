#include "cfg/fill.h"

#include "cfg/values.h"
#include "cfg/yaml.h"

static const cJSON *preset_of(tw_arena *arena, const tw_key *key)
{
    if (!key->preset) return NULL;
    const cJSON *preset = tw_yaml_parse(tw_str_of(key->preset), &(tw_problems){.arena = arena});
    TW_ASSERT(preset);
    return preset;
}

static tw_key_source source_at(tw_key_source in, const cJSON *node, const char *path)
{
    in.node = node;
    in.path = path;
    return in;
}

static const tw_key *member_named(const tw_key *section, tw_str name)
{
    for (const tw_key *key = section->members; key->name; key++)
        if (tw_str_is(name, key->name)) return key;
    return NULL;
}

/* Where in the file a key of this name belongs, or NULL. */
static const char *home_of(tw_problems *problems, const tw_key *section, const char *path,
                           const char *name)
{
    if (member_named(section, tw_str_of(name))) return path[0] ? path : "the top level";
    for (const tw_key *key = section->members; key->name; key++) {
        const char *inner = tw_setting_path(problems, path, key->name);
        const char *home = key->members ? home_of(problems, key, inner, name) : NULL;
        if (home) return home;
    }
    return NULL;
}

static const char *hint_for(tw_key_source in, const tw_key *section, const char *name)
{
    tw_arena *arena = in.problems->arena;
    tw_str inner = tw_str_of(name), outer = tw_str_split(&inner, TW_STR("."));
    if (inner.len && member_named(section, outer))
        return tw_str_format(arena, "; write \"%.*s:\" and indent \"%.*s\" on the line below it",
                             TW_FMT(outer), TW_FMT(inner))
            .ptr;
    tw_names known = {0};
    for (const tw_key *key = section->members; key->name; key++)
        *TW_PUSH(arena, known.items, known.count) = key->name;
    TW_PUSH(arena, known.items, known.count);
    const char *similar = tw_setting_suggest(arena, name, known.items);
    const char *home = similar[0] ? NULL : home_of(in.problems, in.root, "", name);
    return home ? tw_str_format(arena, "; a key of that name belongs under %s", home).ptr : similar;
}

static void fill_section(const tw_key *section, tw_key_source in, char *base, bool with_variables);

static void fill_entries(const tw_key *key, tw_key_source in, char *base)
{
    bool is_list = key->type == TW_KEY_LIST;
    if (!in.node) return;
    if (is_list ? !tw_setting_list(in.problems, in.node, in.path)
                : !tw_setting_map(in.problems, in.node, in.path, NULL))
        return;
    size_t count = (size_t)cJSON_GetArraySize(in.node), index = 0;
    char *entries = tw_arena_array(in.problems->arena, count, key->entry_size);
    for (const cJSON *item = in.node->child; item; item = item->next, index++) {
        const char *path = is_list ? tw_setting_index(in.problems, in.path, index)
                                   : tw_setting_path(in.problems, in.path, item->string);
        fill_section(key, source_at(in, item, path), entries + index * key->entry_size,
                     is_list && index == 0);
    }
    memcpy(base + key->offset, &entries, sizeof entries);
    memcpy(base + key->count_offset, &count, sizeof count);
}

static void fill_key(const tw_key *key, tw_key_source in, char *base)
{
    if (key->type == TW_KEY_SECTION) {
        fill_section(key, in, base + key->offset, true);
    } else if (key->members) {
        fill_entries(key, in, base);
    } else {
        tw_key_read(key, in, base + key->offset);
    }
}

/* Sections and entries are filled once, from the file or else from their default, so that a bad
 * variable within them is reported once. */
static void fill_default(const tw_key *key, tw_key_source in, char *base)
{
    if (key->members && tw_node_is_set(tw_json_get(in.node, key->name))) return;
    tw_key_clear(key, base + key->offset);
    const char *path = tw_setting_path(in.problems, in.path, key->name);
    fill_key(key, source_at(in, preset_of(in.problems->arena, key), path), base);
}

/* Returns whether the key's variable is set. */
static bool fill_from_variable(const tw_key *key, tw_problems *problems, char *base)
{
    const char *value = key->variable ? tw_variable_get(key->variable) : NULL;
    if (!value) return false;
    const char *file = problems->file;
    problems->file = NULL;
    tw_key_source in = {
        problems, tw_json_add_text(problems->arena, NULL, NULL, tw_str_trim(tw_str_of(value))),
        key->variable, .directory = TW_STR("")};
    fill_key(key, in, base);
    problems->file = file;
    return true;
}

static void fill_section(const tw_key *section, tw_key_source in, char *base, bool with_variables)
{
    tw_problems *problems = in.problems;
    for (const tw_key *key = section->members; key->name; key++) fill_default(key, in, base);

    bool is_map =
        in.node && tw_setting_map(problems, in.node, in.path[0] ? in.path : "the file", NULL);
    for (const cJSON *member = is_map ? in.node->child : NULL; member; member = member->next) {
        const tw_key *key = member_named(section, tw_str_of(member->string));
        const char *path = tw_setting_path(problems, in.path, member->string);
        if (!key)
            tw_problems_add(problems, member, "unknown key %s%s", path,
                            hint_for(in, section, member->string));
        else if (tw_node_is_set(member) && member == tw_json_get(in.node, key->name))
            fill_key(key, source_at(in, member, path), base);
    }

    for (const tw_key *key = section->members; key->name; key++) {
        bool given = with_variables && fill_from_variable(key, problems, base);
        const cJSON *other = key->instead ? tw_json_get(in.node, key->instead) : NULL;
        given = given || (tw_node_is_set(other) && !tw_json_text_is(other, ""));
        if (key->required && !given && (is_map || cJSON_IsNull(in.node))
            && !tw_node_is_set(tw_json_get(in.node, key->name)))
            tw_problems_add(problems, in.node, "%s.%s is required%s%s", in.path, key->name,
                            key->instead ? ", or else " : "", key->instead ? key->instead : "");
    }
}

void tw_fill(const tw_key *root, const cJSON *tree, const char *path, tw_problems *problems,
             void *target)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    tw_str directory = {path, slash ? (size_t)(slash - path) + 1 : 0};
    fill_section(root, (tw_key_source){problems, tree, "", directory, root}, target, true);
}
