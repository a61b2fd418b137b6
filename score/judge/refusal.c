#include "score/judge/refusal.h"

#include "core/base/utf8.h"

enum { QUOTED_BYTES = 200 };

typedef enum { TOO_LONG, KEY, CREDIT, MODEL, ADDRESS, QUESTIONS, INPUT, OUTAGE } cause;

/* What servers say, in order of trust. Both phrases must appear, in any letter case. */
static const struct {
    cause meaning;
    const char *phrase, *with;
} wordings[] = {
    {TOO_LONG, "exceed_context_size", ""},
    {TOO_LONG, "too large to process", ""},
    {TOO_LONG, "never truncated", ""},
    {TOO_LONG, "context tokens", ""},
    {TOO_LONG, "context_length_exceeded", ""},
    {TOO_LONG, "context length", ""},
    {TOO_LONG, "maximum model length", ""},
    {TOO_LONG, "KEV_TRUNCATE_STATES", ""},
    {TOO_LONG, "state", "too long"},
    {TOO_LONG, "state", " tokens"},
    {TOO_LONG, "prompt", "too long"},
    {TOO_LONG, "input", "too long"},
    {TOO_LONG, " tokens", "exceed"},
    {CREDIT, "billing_error", ""},
    {CREDIT, "insufficient_quota", ""},
    {CREDIT, "credit", "balance"},
    {CREDIT, "budget", "exceeded"},
    {KEY, "authentication_error", ""},
    {KEY, "api key", ""},
    {MODEL, "unknown model", ""},
    {MODEL, "invalid model", ""},
    {MODEL, "model", "not found"},
    {MODEL, "model", "not_found"},
    {MODEL, "model", "does not exist"},
    {MODEL, "model", "not support"},
    {QUESTIONS, "api_usage_error", ""},
    {QUESTIONS, "question", ""},
    {QUESTIONS, "criteria", ""},
    {QUESTIONS, "options", ""},
    {QUESTIONS, "levels", ""},
    {QUESTIONS, "logprobs", ""},
    {QUESTIONS, "max_len", ""},
    {QUESTIONS, "unsupported", "parameter"},
    {QUESTIONS, "unrecognized", "argument"},
};

/* Gathers an error's own words. Other members may echo the request, and so say anything. */
static void gather_words(tw_buf *out, const cJSON *node)
{
    if (cJSON_IsString(node)) tw_buf_format(out, "%s%s", out->len ? " " : "", node->valuestring);
    for (const cJSON *child = node->child; child; child = child->next) {
        const char *const *key = TW_NAMES("detail", "error", "error_type", "type", "code",
                                          "message", "msg", "loc", "param");
        while (child->string && *key && strcmp(*key, child->string) != 0) key++;
        if (*key) gather_words(out, child);
    }
}

static tw_str words_of(tw_arena *arena, const tw_judge *judge, const cJSON *json, tw_str body)
{
    tw_buf words = {0}, safe = {0};
    if (json) gather_words(&words, json);
    for (tw_str rest = json ? tw_buf_str(&words) : tw_str_trim(body); rest.len;) {
        size_t len = rest.len;
        tw_str part = tw_str_split(&rest, judge->api_key);
        tw_buf_add(&safe, part);
        if (part.len < len) tw_buf_add(&safe, TW_STR("[key]"));
    }
    tw_buf_fini(&words);
    return tw_buf_finish(&safe, arena);
}

static cause cause_in_words(const char *words)
{
    for (size_t i = 0; i < TW_COUNT(wordings); i++)
        if (strcasestr(words, wordings[i].phrase) && strcasestr(words, wordings[i].with))
            return wordings[i].meaning;
    return INPUT;
}

static cause cause_of(const tw_http_reply *reply, const cJSON *json, const char *words)
{
    cause said = cause_in_words(words);
    switch (reply->status) {
    case 400:
    case 422:
        if (tw_str_find(reply->body, TW_STR("max_tokens_exceeded"))) return TOO_LONG;
        /* A list of schema violations. */
        return said != TOO_LONG && cJSON_IsArray(tw_json_get(json, "detail")) ? QUESTIONS : said;
    case 401:
    case 403: return KEY;
    case 402: return CREDIT;
    case 404: return said == MODEL ? MODEL : ADDRESS;
    case 408:
    case 409:
    case 425: return OUTAGE;
    case 413: return TOO_LONG;
    case 429: return strstr(words, "insufficient_quota") ? CREDIT : OUTAGE;
    case 500: return said == TOO_LONG ? TOO_LONG : OUTAGE;
    case 501: return MODEL;
    default: return reply->status >= 500 ? OUTAGE : ADDRESS;
    }
}

static tw_error blame(const tw_judge_options *options, cause meaning)
{
    tw_error err = {0};
    const char *path = options->path;
    switch (meaning) {
    case TOO_LONG: tw_error_set(&err, TW_TOO_LARGE, "the state is too long for the judge"); break;
    case KEY:
        if (options->api_key_env[0])
            tw_error_set(&err, TW_MISCONFIGURED, "the judge refused the API key in %s",
                         options->api_key_env);
        else
            tw_error_set(&err, TW_MISCONFIGURED, "the judge wants an API key; set %s.api_key_env",
                         path);
        break;
    case CREDIT: tw_error_set(&err, TW_MISCONFIGURED, "the judge's account has no credit"); break;
    case MODEL:
        tw_error_set(&err, TW_MISCONFIGURED, "the judge cannot use model \"%s\"; check %s.model",
                     options->model, path);
        break;
    case ADDRESS:
        tw_error_set(&err, TW_MISCONFIGURED,
                     "no judge of kind %s is at this URL; check %s.endpoint", options->kind, path);
        break;
    case QUESTIONS:
        tw_error_set(&err, TW_MISCONFIGURED,
                     "the judge refused model \"%s\" or the questions; check %s.model and "
                     "%s.manifest",
                     options->model, path, path);
        break;
    case INPUT: tw_error_set(&err, TW_REJECTED, "the judge refused this run"); break;
    case OUTAGE: tw_error_set(&err, TW_UNAVAILABLE, "the judge is unavailable"); break;
    }
    return err;
}

tw_refusal tw_refusal_read(const tw_judge *judge, const tw_http_reply *reply)
{
    tw_refusal refusal = {.error = reply->error};
    if (reply->status == 0) {
        tw_error_prefix(&refusal.error, "no answer from the judge at %s", judge->shown_endpoint);
        return refusal;
    }
    tw_arena arena = {0};
    const cJSON *json = tw_json_parse(&arena, reply->body, NULL);
    tw_str words = words_of(&arena, judge, json, reply->body);
    tw_error summary = blame(&judge->options, cause_of(reply, json, words.ptr));
    tw_error_set(&refusal.error, summary.kind, "%s: HTTP %ld%s%s", summary.message, reply->status,
                 words.len ? ": " : "",
                 tw_utf8_printable(&arena, tw_utf8_clip(words, QUOTED_BYTES)).ptr);

    const cJSON *details = tw_json_get(json, "error");
    double window = tw_json_real(tw_json_get(details, "n_ctx"), 0);
    double sent = tw_json_real(tw_json_get(details, "n_prompt_tokens"), 0);
    if (window > 0 && sent >= window) refusal.share_that_fits = window / sent;
    tw_arena_fini(&arena);
    return refusal;
}
