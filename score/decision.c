#include "score/decision.h"

#include <math.h>

static const char *const rule_names[] = {
    [TW_RULE_DROP_POLICY] = "drop_policy",
    [TW_RULE_KEEP_RULE] = "keep_rule",
    [TW_RULE_POLICY] = "policy",
    [TW_RULE_NO_POLICY] = "no_policy",
    [TW_RULE_UNFINISHED] = "unfinished",
    [TW_RULE_ABOVE_THRESHOLD] = "above_threshold",
    [TW_RULE_RANDOM_FLOOR] = "random_floor",
    [TW_RULE_BELOW_THRESHOLD] = "below_threshold",
    [TW_RULE_FALLBACK] = "fallback",
    [TW_RULE_OVER_BUDGET] = "over_budget",
};

/* Booleans that appear only when true. */
static const struct {
    const char *key;
    size_t offset;
} marks[] = {{"trimmed", offsetof(tw_decision, trimmed)},
             {"content_missing", offsetof(tw_decision, content_missing)},
             {"revised", offsetof(tw_decision, revised)},
             {"partial", offsetof(tw_decision, partial)}};

const char *tw_rule_name(tw_rule rule)
{
    return rule_names[rule];
}

static void add_names(tw_arena *arena, cJSON *object, const char *key, tw_names names)
{
    cJSON *list = names.count ? tw_json_add_array(arena, object, key) : NULL;
    for (size_t i = 0; i < names.count; i++)
        tw_json_add_text(arena, list, NULL, tw_str_of(names.items[i]));
}

static void add_fired_rule(tw_arena *arena, cJSON *list, const tw_fired_rule *rule, bool name_only)
{
    cJSON *parent = name_only ? list : tw_json_add_object(arena, list, NULL);
    tw_json_add_text(arena, parent, name_only ? NULL : "name", tw_str_of(rule->name));
    if (name_only) return;
    tw_json_add_text(arena, parent, "on_fail", rule->keeps ? TW_STR("keep") : TW_STR("signal"));
    tw_json_add_text(arena, parent, "reason", rule->reason);
}

void tw_decision_add_json(tw_arena *arena, cJSON *object, const tw_decision *decision, bool for_log)
{
    tw_json_add_text(arena, object, "trace_id", decision->trace_id);
    tw_json_add_text(arena, object, "agent",
                     for_log ? tw_str_of(decision->agent_label) : decision->agent);
    tw_json_add_text(arena, object, "decision", decision->keep ? TW_STR("keep") : TW_STR("drop"));
    tw_json_add_real(arena, object, "p_keep", decision->p_keep);
    tw_json_add_text(arena, object, "rule", tw_str_of(tw_rule_name(decision->rule)));
    tw_json_add_text(arena, object, "reason", decision->reason);
    if (decision->cause.len) tw_json_add_text(arena, object, "cause", decision->cause);
    tw_json_add_text(arena, object, "model", decision->model);
    tw_json_add_real(arena, object, "latency_ms", decision->latency_ms);
    tw_json_add_bool(arena, object, "exported", decision->exported);

    cJSON *answers = decision->answer_count ? tw_json_add_object(arena, object, "answers") : NULL;
    for (size_t i = 0; i < decision->answer_count; i++)
        tw_json_add_real(arena, answers, decision->answers[i].question, decision->answers[i].value);
    add_names(arena, object, "flags", decision->flags);
    tw_json_add_real(arena, object, "severity", decision->severity);
    add_names(arena, object, "policies", decision->policies);
    cJSON *rules = decision->rule_count ? tw_json_add_array(arena, object, "rules") : NULL;
    for (size_t i = 0; i < decision->rule_count; i++)
        add_fired_rule(arena, rules, &decision->rules[i], for_log);
    if (decision->input_tokens)
        tw_json_add_int(arena, object, "input_tokens", decision->input_tokens);
    for (size_t i = 0; i < TW_COUNT(marks); i++)
        if (*(const bool *)((const char *)decision + marks[i].offset))
            tw_json_add_bool(arena, object, marks[i].key, true);
}

static tw_str text_at(tw_arena *arena, const cJSON *object, const char *key)
{
    return tw_json_text(arena, tw_json_get(object, key));
}

static tw_names names_at(tw_arena *arena, const cJSON *object, const char *key)
{
    tw_names names = {0};
    const cJSON *list = tw_json_get(object, key), *item;
    cJSON_ArrayForEach (item, list)
        if (cJSON_IsString(item)) *TW_PUSH(arena, names.items, names.count) = item->valuestring;
    return names;
}

void tw_decision_from_json(tw_arena *arena, const cJSON *object, tw_decision *decision)
{
    *decision = (tw_decision){
        .trace_id = text_at(arena, object, "trace_id"),
        .agent = text_at(arena, object, "agent"),
        .agent_label = "",
        .keep = tw_json_text_is(tw_json_get(object, "decision"), "keep"),
        .p_keep = tw_json_real(tw_json_get(object, "p_keep"), NAN),
        .severity = tw_json_real(tw_json_get(object, "severity"), NAN),
        .reason = text_at(arena, object, "reason"),
        .cause = text_at(arena, object, "cause"),
        .model = text_at(arena, object, "model"),
        .latency_ms = tw_json_real(tw_json_get(object, "latency_ms"), 0),
        .flags = names_at(arena, object, "flags"),
        .policies = names_at(arena, object, "policies"),
        .exported = cJSON_IsTrue(tw_json_get(object, "exported")),
    };
    tw_json_int(tw_json_get(object, "input_tokens"), &decision->input_tokens);
    for (size_t i = 0; i < TW_COUNT(rule_names); i++)
        if (tw_json_text_is(tw_json_get(object, "rule"), rule_names[i]))
            decision->rule = (tw_rule)i;
    for (size_t i = 0; i < TW_COUNT(marks); i++)
        *(bool *)((char *)decision + marks[i].offset) =
            cJSON_IsTrue(tw_json_get(object, marks[i].key));

    const cJSON *answers = tw_json_get(object, "answers"), *rules = tw_json_get(object, "rules");
    const cJSON *item;
    cJSON_ArrayForEach (item, answers)
        if (item->string && tw_json_is_number(item))
            *TW_PUSH(arena, decision->answers, decision->answer_count) =
                (tw_answer){item->string, item->valuedouble};
    cJSON_ArrayForEach (item, rules) {
        const char *name = cJSON_GetStringValue(tw_json_get(item, "name"));
        if (name)
            *TW_PUSH(arena, decision->rules, decision->rule_count) =
                (tw_fired_rule){name, tw_json_text_is(tw_json_get(item, "on_fail"), "keep"),
                                text_at(arena, item, "reason")};
    }
}
