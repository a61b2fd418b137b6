#include "cfg/changes.h"

#include "cfg/values.h"

/* What a judge is asked and shown, as against which judge it is and how it is called. */
static const char *const judge_keys[] = {"manifest",
                                         "decision_question",
                                         "reason_question",
                                         "system_prompt",
                                         "evidence",
                                         "evidence_budget",
                                         NULL};

static void take_judge_keys(tw_judge_options *judge, const tw_judge_options *fresh)
{
    judge->node = fresh->node;
    judge->manifest = fresh->manifest;
    judge->decision_question = fresh->decision_question;
    judge->reason_question = fresh->reason_question;
    judge->system_prompt = fresh->system_prompt;
    judge->evidence = fresh->evidence;
    judge->evidence_budget = fresh->evidence_budget;
}

tw_scorer_options tw_config_reloaded_scorer(tw_arena *arena, const tw_config *running,
                                            const tw_config *fresh)
{
    const tw_scorer_options *before = &running->scorer, *after = &fresh->scorer;
    tw_scorer_options options = *after;
    options.judge = before->judge;
    take_judge_keys(&options.judge, &after->judge);
    options.model_count = before->model_count;
    options.models = TW_NEW(arena, tw_judge_options, before->model_count);
    for (size_t i = 0; i < before->model_count; i++) {
        options.models[i] = before->models[i];
        for (size_t j = 0; j < after->model_count; j++)
            if (strcmp(after->models[j].agent, before->models[i].agent) == 0)
                take_judge_keys(&options.models[i], &after->models[j]);
    }
    return options;
}

static bool is_among(const char *key, const char *const *keys)
{
    while (*keys && strcmp(*keys, key) != 0) keys++;
    return *keys;
}

/* A mapping of the file, in both versions. Either node may be missing. */
typedef struct {
    const cJSON *before, *after;
    const char *path;
    bool is_judge;
} section;

static bool reloads(const section *in, const char *key)
{
    if (in->is_judge) return is_among(key, judge_keys);
    if (strcmp(in->path, "tail_sampling") == 0)
        return !is_among(key, TW_NAMES("decision_wait", "decision_wait_after_root_received",
                                       "sampling_strategy"));
    return !in->path[0] && is_among(key, TW_NAMES("rules", "policy"));
}

static const cJSON *member_of(const cJSON *node, const char *key)
{
    const cJSON *member = tw_json_get(node, key);
    return tw_node_is_set(member) ? member : NULL;
}

static void compare(tw_problems *names, const section *in, tw_names *changed);

static void compare_key(tw_problems *names, const section *in, const char *key, tw_names *changed)
{
    bool is_agent = strcmp(in->path, "agents.models") == 0;
    section inner = {member_of(in->before, key), member_of(in->after, key),
                     tw_setting_path(names, in->path, key), is_agent};
    inner.is_judge |= strcmp(inner.path, "scorer") == 0;
    if (reloads(in, key) || (!inner.before && !inner.after)) return;
    bool is_whole = is_agent && (!inner.before || !inner.after);
    if (!is_whole && (!inner.before || cJSON_IsObject(inner.before))
        && (!inner.after || cJSON_IsObject(inner.after)))
        compare(names, &inner, changed);
    else if (!cJSON_Compare(inner.before, inner.after, true))
        *TW_PUSH(names->arena, changed->items, changed->count) = inner.path;
}

static void compare(tw_problems *names, const section *in, tw_names *changed)
{
    const cJSON *member;
    cJSON_ArrayForEach (member, in->after) compare_key(names, in, member->string, changed);
    cJSON_ArrayForEach (member, in->before)
        if (!tw_json_get(in->after, member->string))
            compare_key(names, in, member->string, changed);
}

tw_names tw_config_awaiting_restart(tw_arena *arena, const tw_config *running,
                                    const tw_config *fresh)
{
    tw_names changed = {0};
    compare(&(tw_problems){.arena = arena}, &(section){running->tree, fresh->tree, "", false},
            &changed);
    return changed;
}
