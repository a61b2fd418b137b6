/* From a `rules` list in the configuration or a manifest to compiled rules. */
#include "score/rules/rule.h"

#define SUBJECTS "final_answer", "tool_output", "tool_args", "run"
#define TEXT_KEYS \
    "not_empty", "min_length", "max_length", "matches", "not_matches", "json", "json_schema"

static const char *const subject_names[] = {SUBJECTS};
static const char *const *const subject_keys[] = {
    [TW_SUBJECT_FINAL_ANSWER] = TW_NAMES(TEXT_KEYS),
    [TW_SUBJECT_TOOL_OUTPUT] = TW_NAMES(TEXT_KEYS, "tool", "ok_status"),
    [TW_SUBJECT_TOOL_ARGS] = TW_NAMES("tool", "json_schema"),
    [TW_SUBJECT_RUN] =
        TW_NAMES("max_tool_calls", "max_repeated_calls", "requires_tools", "forbids_tools"),
};

/* One mapping being read. */
typedef struct {
    tw_problems *problems;
    const cJSON *node;
    const char *path;
} block;

/* The first three arguments of a tw_setting_* reader. */
#define SETTING(in, key) \
    (in).problems, tw_json_get((in).node, key), tw_setting_path((in).problems, (in).path, key)

static bool is_set(const cJSON *node)
{
    return node && !cJSON_IsNull(node);
}

static void read_pattern(tw_problems *problems, const cJSON *node, const char *path,
                         tw_rule_pattern *out)
{
    tw_error err;
    if (!tw_setting_text(problems, node, path, &out->source) || !out->source[0]) return;
    out->regex = tw_regex_compile(problems->arena, tw_str_of(out->source), &err);
    if (!out->regex) tw_problems_add(problems, node, "%s: %s", path, err.message);
}

static void read_schema(tw_problems *problems, const cJSON *node, const char *path,
                        const tw_schema **out)
{
    if (is_set(node)) *out = tw_schema_compile(node, path, problems);
}

/* These two return whether anything is expected. */
static bool read_text_expectations(block in, tw_text_expectations *text)
{
    tw_setting_bool(SETTING(in, "not_empty"), &text->not_empty);
    tw_setting_int(SETTING(in, "min_length"), 0, INT64_MAX, &text->min_length);
    tw_setting_int(SETTING(in, "max_length"), 0, INT64_MAX, &text->max_length);
    read_pattern(SETTING(in, "matches"), &text->matches);
    read_pattern(SETTING(in, "not_matches"), &text->not_matches);
    tw_setting_bool(SETTING(in, "json"), &text->json);
    read_schema(SETTING(in, "json_schema"), &text->schema);
    if (text->max_length && text->min_length > text->max_length)
        tw_problems_add(in.problems, in.node, "%s: min_length is above max_length", in.path);
    return text->not_empty || text->min_length || text->max_length || text->matches.regex
           || text->not_matches.regex || text->json || text->schema;
}

static bool read_run_expectations(block in, tw_run_expectations *run)
{
    tw_setting_int(SETTING(in, "max_tool_calls"), 0, INT64_MAX, &run->max_tool_calls);
    tw_setting_int(SETTING(in, "max_repeated_calls"), 0, INT64_MAX, &run->max_repeated_calls);
    tw_setting_names(SETTING(in, "requires_tools"), &run->requires_tools);
    tw_setting_names(SETTING(in, "forbids_tools"), &run->forbids_tools);
    return run->max_tool_calls || run->max_repeated_calls || run->requires_tools.count
           || run->forbids_tools.count;
}

static void read_subject(block in, tw_heuristic *rule)
{
    size_t errors_before = in.problems->errors;
    if (!tw_setting_map(in.problems, in.node, in.path, subject_keys[rule->subject])) return;
    tw_setting_text(SETTING(in, "tool"), &rule->tool);
    tw_setting_bool(SETTING(in, "ok_status"), &rule->ok_status);
    bool expects = rule->subject == TW_SUBJECT_RUN ? read_run_expectations(in, &rule->run)
                                                   : read_text_expectations(in, &rule->text);
    if (!expects && !rule->ok_status && rule->enabled && in.problems->errors == errors_before)
        tw_problems_add(in.problems, in.node,
                        "%s expects nothing, so it could never fire (a limit of 0 means unset)",
                        in.path);
}

/* Returns how many subjects the rule names. */
static size_t read_subjects(block in, tw_heuristic *rule)
{
    size_t count = 0;
    for (size_t i = 0; i < TW_COUNT(subject_names); i++) {
        block subject = {SETTING(in, subject_names[i])};
        if (!is_set(subject.node)) continue;
        rule->subject = (tw_rule_subject)i;
        read_subject(subject, rule);
        count++;
    }
    return count;
}

static uint64_t name_id(const char *name)
{
    return tw_keyed_hash(name, strlen(name));
}

static bool has_rule(const tw_rules *rules, const char *name)
{
    return rules && tw_id_map_get(&rules->by_name, name_id(name), &(size_t){0});
}

static tw_heuristic read_rule(block in, const tw_rules *inherited)
{
    tw_heuristic rule = {.name = "", .reason = "", .tool = "", .enabled = true};
    int on_fail = 0;
    tw_setting_text(SETTING(in, "name"), &rule.name);
    if (rule.name[0])
        in.path = tw_str_format(in.problems->arena, "%s(%s)", in.path, rule.name).ptr;
    else
        tw_problems_add(in.problems, in.node, "%s needs a name", in.path);
    tw_setting_map(in.problems, in.node, in.path,
                   TW_NAMES("name", "on_fail", "reason", "enabled", SUBJECTS));
    tw_setting_text(SETTING(in, "reason"), &rule.reason);
    tw_setting_bool(SETTING(in, "enabled"), &rule.enabled);
    tw_setting_choice(SETTING(in, "on_fail"), TW_NAMES("signal", "keep"), &on_fail);
    rule.keeps = on_fail == 1;

    size_t subjects = read_subjects(in, &rule);
    if (subjects > 1 || (subjects == 0 && rule.enabled))
        tw_problems_add(in.problems, in.node,
                        "%s must set exactly one of final_answer, tool_output, tool_args and run",
                        in.path);
    else if (subjects == 0 && !has_rule(inherited, rule.name))
        tw_problems_note(in.problems, in.node, "%s turns off a rule that does not exist", in.path);
    return rule;
}

static void put_rule(tw_arena *arena, tw_rules *rules, const tw_heuristic *rule)
{
    size_t slot = tw_id_map_add(&rules->by_name, arena, name_id(rule->name), rules->count);
    if (slot == rules->count) TW_PUSH(arena, rules->items, rules->count);
    rules->items[slot] = *rule;
}

const tw_rules *tw_rules_compile(const cJSON *list, const char *path, const tw_rules *inherited,
                                 tw_problems *problems)
{
    if (!tw_setting_list(problems, list, path)) return inherited;
    tw_arena *arena = problems->arena;
    tw_rules *rules = TW_NEW(arena, tw_rules, 1);
    tw_id_map own_names = {0};
    for (size_t i = 0; inherited && i < inherited->count; i++)
        put_rule(arena, rules, &inherited->items[i]);
    size_t index = 0;
    for (const cJSON *item = list->child; item; item = item->next, index++) {
        block in = {problems, item, tw_setting_index(problems, path, index)};
        if (!cJSON_IsObject(item)) {
            tw_problems_add(problems, item, "%s must be a rule: a mapping with a name", in.path);
            continue;
        }
        tw_heuristic rule = read_rule(in, inherited);
        if (rule.name[0] && !tw_id_map_mark(&own_names, arena, name_id(rule.name)))
            tw_problems_add(problems, item, "%s: two rules are named \"%s\"", in.path, rule.name);
        put_rule(arena, rules, &rule);
    }
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].enabled) return rules;
    return NULL;
}
