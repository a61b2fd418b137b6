#include "score/operations/sampling.h"

#include "score/operations/assessment.h"

static const char keep_all[] = "{\"policies\": [{\"name\": \"jevtraces\","
                               "                 \"type\": \"always_sample\"}]}";

/* A latency policy takes whole milliseconds above its threshold, so 999 means a second or more. */
static const char adaptive[] =
    "[{\"name\": \"errors\", \"type\": \"status_code\","
    "  \"status_code\": {\"status_codes\": [\"ERROR\"]}},"
    " {\"name\": \"slow-traces\", \"type\": \"latency\", \"latency\": {\"threshold_ms\": 999}},"
    " {\"name\": \"protect-or-retain\", \"type\": \"ottl_condition\","
    "  \"ottl_condition\": {\"span\": [%s]}},"
    " {\"name\": \"routine-baseline\", \"type\": \"probabilistic\", \"probabilistic\":"
    "  {\"sampling_percentage\": 10, \"hash_salt\": \"jevtraces-experiment-v1\"}}]";

static const cJSON *adaptive_policies(tw_arena *arena)
{
    /* Negated whole, so that a missing attribute keeps the trace. */
    tw_buf condition = {0};
    tw_buf_format(&condition, "not (attributes[\"%s\"] == \"scored\"", TW_OPERATION_STATE_KEY);
    for (size_t i = 0; i < TW_OPERATION_SCORES; i++)
        tw_buf_format(&condition, " and attributes[\"%s\"] < %g", tw_operation_scores[i].attribute,
                      TW_ADAPTIVE_THRESHOLD);
    tw_buf_byte(&condition, ')');
    const cJSON *text = tw_json_add_text(arena, NULL, NULL, tw_buf_finish(&condition, arena));
    return tw_json_parse(arena, tw_str_format(arena, adaptive, tw_json_print(arena, text).ptr),
                         NULL);
}

static const cJSON *find_policy(const cJSON *policies, const char *name)
{
    const cJSON *policy;
    cJSON_ArrayForEach (policy, policies)
        if (tw_json_text_is(tw_json_get(policy, "name"), name)) return policy;
    return NULL;
}

static void add_adaptive(cJSON *block, tw_problems *problems)
{
    tw_arena *arena = problems->arena;
    cJSON *policies = (cJSON *)tw_json_get(block, "policies");
    if (!policies) policies = tw_json_add_array(arena, block, "policies");
    if (!cJSON_IsArray(policies)) return; /* compiling it says so */
    const cJSON *ours = adaptive_policies(arena), *policy;
    cJSON_ArrayForEach (policy, ours) {
        const char *name = tw_json_get(policy, "name")->valuestring;
        const cJSON *theirs = find_policy(policies, name);
        if (theirs)
            tw_problems_note(problems, theirs,
                             "the policy \"%s\" replaces that of jevtraces.mode: adaptive", name);
        else
            tw_json_add_node(arena, policies, NULL, policy);
    }
}

const cJSON *tw_operations_sampling(const tw_operations_options *options, cJSON *tail_sampling,
                                    tw_problems *problems)
{
    if (!options) return tail_sampling;
    if (options->mode == TW_OPERATIONS_ANNOTATE) {
        if (tail_sampling) return tail_sampling;
        tw_problems_note(problems, NULL,
                         "jevtraces.mode is annotate and there is no tail_sampling block, so every "
                         "trace sent as spans is kept, without a judge");
        return tw_json_parse(problems->arena, tw_str_of(keep_all), NULL);
    }
    if (!tail_sampling) tail_sampling = tw_json_add_object(problems->arena, NULL, NULL);
    if (cJSON_IsObject(tail_sampling)) add_adaptive(tail_sampling, problems);
    return tail_sampling;
}
