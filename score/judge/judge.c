#include "score/judge/judge.h"

#include <stdlib.h>

#include "core/base/utf8.h"

enum { SMALLEST_WINDOW_BYTES = 256 };

static tw_str environment_value(const char *name)
{
    return tw_str_trim(tw_str_of(getenv(name)));
}

/* Where in the file a problem with `key` belongs. */
static const cJSON *place_of(const tw_judge_options *options, const char *key)
{
    const cJSON *node = tw_json_get(options->node, key);
    return node ? node : options->node;
}

static const tw_judge_kind *choose_kind(const tw_judge_options *options, tw_problems *problems)
{
    const tw_judge_kind *jev = tw_judge_kind_find("jev"), *local = tw_judge_kind_find("local");
    if (!options->kind[0]) {
        if (options->configured || options->agent[0] || environment_value(jev->api_key_env).len)
            return jev;
        tw_problems_note(problems, NULL,
                         "no judge is configured and %s is not set, so the built-in local judge "
                         "decides",
                         jev->api_key_env);
        return local;
    }
    const tw_judge_kind *kind = tw_judge_kind_find(options->kind);
    if (kind) return kind;
    const char *suggestion =
        tw_setting_suggest(problems->arena, options->kind, tw_judge_kind_names(problems->arena));
    if (!options->endpoint[0]) {
        tw_problems_add(problems, place_of(options, "kind"),
                        "%s.kind \"%s\" is not a known kind, so it needs an endpoint%s",
                        options->path, options->kind, suggestion);
        return local;
    }
    tw_problems_note(problems, place_of(options, "kind"),
                     "%s.kind \"%s\" is taken to be some System One server%s", options->path,
                     options->kind, suggestion);
    return tw_judge_kind_find("systemone");
}

static void require(const tw_judge *judge, const char *value, const char *key,
                    tw_problems *problems)
{
    if (!value[0])
        tw_problems_add(problems, judge->options.node, "%s.%s is required for kind %s",
                        judge->options.path, key, judge->kind->name);
}

static void fill_defaults(tw_judge *judge)
{
    tw_judge_options *options = &judge->options;
    const tw_judge_kind *kind = judge->kind;
    /* An agent's remote judge names its endpoint and model itself. */
    bool has_defaults = !options->agent[0] || !tw_judge_is_remote(judge);
    options->kind = kind->name;
    if (has_defaults && !options->endpoint[0] && kind->endpoint) options->endpoint = kind->endpoint;
    if (has_defaults && !options->model[0] && kind->model) options->model = kind->model;
    if (!options->api_key_env[0] && kind->api_key_env) options->api_key_env = kind->api_key_env;
    if (!options->max_state_bytes) options->max_state_bytes = kind->max_state_bytes;
}

/* Servers print their base URL, with or without /v1, and that is what people paste. */
static const char *with_route(tw_arena *arena, const char *endpoint, tw_judge_via via)
{
    const char *route = via == TW_VIA_LOGPROBS ? "chat/completions" : "systemone";
    tw_str base = tw_str_of(endpoint);
    if (tw_str_ends(base, TW_STR("/"))) base.len--;
    if (tw_str_ends(base, TW_STR("/v1")))
        return tw_str_format(arena, "%.*s/%s", TW_FMT(base), route).ptr;
    tw_str after_scheme = base;
    tw_str_split(&after_scheme, TW_STR("://"));
    if (tw_str_find(after_scheme, TW_STR("/")) || strpbrk(endpoint, "?#")) return endpoint;
    return tw_str_format(arena, "%.*s/v1/%s", TW_FMT(base), route).ptr;
}

static void resolve_endpoint(tw_judge *judge, tw_problems *problems)
{
    tw_judge_options *options = &judge->options;
    require(judge, options->endpoint, "endpoint", problems);
    require(judge, options->model, "model", problems);
    if (!options->endpoint[0]) return;
    options->endpoint = with_route(problems->arena, options->endpoint, judge->kind->via);
    judge->shown_endpoint = tw_url_for_log(problems->arena, options->endpoint).ptr;
}

static void resolve_key(tw_judge *judge, tw_problems *problems)
{
    const char *name = judge->options.api_key_env, *path = judge->options.path;
    if (!name[0]) return;
    tw_str key = judge->api_key = tw_str_copy(problems->arena, environment_value(name));
    if (!key.len)
        tw_problems_add(problems, place_of(&judge->options, "api_key_env"),
                        "%s is not set, and %s (kind %s) takes its API key from it; "
                        "\"kind: local\" needs no key",
                        name, path, judge->kind->name);
    else if (!tw_str_eq(tw_utf8_printable(problems->arena, key), key))
        tw_problems_add(problems, NULL, "%s holds a control character, so it is not a key", name);
    *TW_PUSH(problems->arena, judge->headers.items, judge->headers.count) =
        (tw_pair){"Authorization", tw_str_format(problems->arena, "Bearer %s", key.ptr).ptr};
}

static void note_manifest(const tw_judge *judge, tw_problems *problems)
{
    const tw_manifest *manifest = &judge->manifest;
    const char *path = judge->options.path;
    if (tw_judge_is_remote(judge) && !judge->options.manifest[0])
        tw_problems_note(problems, NULL,
                         "%s has no manifest, so it is asked the built-in questions, which are "
                         "worded for any agent",
                         path);
    if (!tw_judge_is_remote(judge) && (manifest->has_own_questions || manifest->decider_count > 1))
        tw_problems_note(problems, NULL,
                         "%s is of kind %s, which asks no questions, so the manifest's questions "
                         "and action checks are not used",
                         path, judge->kind->name);
}

/* Where each question is a request of its own, those whose answer nothing reads are not asked. */
static void choose_questions(tw_judge *judge, tw_arena *arena)
{
    const tw_manifest *manifest = &judge->manifest;
    for (size_t i = 0; i < manifest->questions.count; i++) {
        const tw_question *question = &manifest->questions.items[i];
        if (judge->kind->via != TW_VIA_LOGPROBS || question->type == TW_QUESTION_NOUL
            || question == manifest->reason_question)
            *TW_PUSH(arena, judge->asked.items, judge->asked.count) = *question;
    }
}

void tw_judge_init(tw_judge *judge, const tw_judge_options *options, double keep_threshold,
                   const tw_rules *shared_rules, tw_problems *problems)
{
    *judge =
        (tw_judge){.options = *options, .kind = choose_kind(options, problems), .first = judge};
    pthread_mutex_init(&judge->fault_lock, NULL);
    tw_spend_init(&judge->spend, options->max_requests_per_second, options->max_tokens_per_day);
    judge->spend_key =
        tw_str_format(problems->arena, "spend/%.*s", TW_RUN_MAX_AGENT_BYTES, options->agent);
    fill_defaults(judge);
    if (judge->options.max_state_bytes < SMALLEST_WINDOW_BYTES)
        tw_problems_add(problems, place_of(options, "max_state_bytes"),
                        "%s.max_state_bytes must be at least %d", options->path,
                        SMALLEST_WINDOW_BYTES);
    if (tw_judge_is_remote(judge)) {
        resolve_endpoint(judge, problems);
        resolve_key(judge, problems);
    }
    tw_manifest_source source = {.file = options->manifest,
                                 .owner = options->path,
                                 .place = place_of(options, "manifest"),
                                 .decision_question = options->decision_question,
                                 .reason_question = options->reason_question,
                                 .keep_threshold = keep_threshold,
                                 .max_options = judge->kind->max_options,
                                 .inherited_rules = shared_rules};
    judge->manifest = tw_manifest_load(&source, problems);
    choose_questions(judge, problems->arena);
    note_manifest(judge, problems);
}

void tw_judge_fini(tw_judge *judge)
{
    tw_spend_fini(&judge->spend);
    pthread_mutex_destroy(&judge->fault_lock);
}

void tw_judge_set_fault(tw_judge *judge, const tw_error *fault)
{
    pthread_mutex_lock(&judge->first->fault_lock);
    judge->first->fault = *fault;
    pthread_mutex_unlock(&judge->first->fault_lock);
}

tw_error tw_judge_fault(tw_judge *judge)
{
    pthread_mutex_lock(&judge->first->fault_lock);
    tw_error fault = judge->first->fault;
    pthread_mutex_unlock(&judge->first->fault_lock);
    return fault;
}
