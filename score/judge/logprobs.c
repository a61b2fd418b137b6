/* Any OpenAI-compatible chat server as a judge: one token is generated, and the probabilities of
 * the labels that it could have been are the answer. */
#include <math.h>

#include "score/judge/protocol.h"

enum { TOP_LOGPROBS = 20, MOST_BYTES_PER_TOKEN = 10 };
/* Below this share of the first token's probability, the model was about to say something else. */
#define LEAST_LABEL_MASS 0.05

/* Two ways to turn thinking off. Each server takes one, and some refuse the other. */
enum { EXTRA_TEMPLATE = 1, EXTRA_EFFORT = 2 };

unsigned tw_logprobs_extras_named(tw_str message)
{
    return (tw_str_find(message, TW_STR("chat_template_kwargs")) ? EXTRA_TEMPLATE : 0U)
           | (tw_str_find(message, TW_STR("reasoning_effort")) ? EXTRA_EFFORT : 0U);
}

/* The state comes first, so that a server's prefix cache serves every question after the first. */
static tw_str prompt_for(tw_arena *arena, tw_str state, const tw_question *question)
{
    const cJSON *criteria = tw_json_get(question->json, "criteria"), *criterion;
    bool is_choice = question->type == TW_QUESTION_CHOICE;
    char letter = 'A';
    tw_buf out = {0};
    tw_buf_add(&out, TW_STR("<record>\n"));
    tw_buf_add(&out, state);
    tw_buf_add(&out, TW_STR("\n</record>\n\nYou are reviewing the record above. "));
    tw_buf_add(&out, tw_question_wording(arena, tw_json_get(question->json, "instructions")));
    cJSON_ArrayForEach (criterion, criteria) {
        tw_str wording = tw_question_wording(arena, criterion);
        if (is_choice)
            tw_buf_format(&out, "\n%c. ", letter++);
        else
            tw_buf_format(&out,
                          "\n%s means: ", strcmp(criterion->string, "true") == 0 ? "Yes" : "No");
        tw_buf_add(&out, wording.len ? wording : tw_str_of(criterion->string));
    }
    tw_buf_add(&out, is_choice ? TW_STR("\nReply with one letter and nothing else.")
                               : TW_STR("\nReply with one word: Yes or No."));
    return tw_buf_finish(&out, arena);
}

static cJSON *encode(tw_arena *arena, const tw_request *request)
{
    cJSON *body = tw_json_add_object(arena, NULL, NULL);
    tw_json_add_text(arena, body, "model", tw_str_of(request->judge->options.model));
    cJSON *message = tw_json_add_object(arena, tw_json_add_array(arena, body, "messages"), NULL);
    tw_json_add_text(arena, message, "role", TW_STR("user"));
    tw_json_add_text(arena, message, "content",
                     prompt_for(arena, request->state, request->questions.items));
    tw_json_add_int(arena, body, "max_tokens", 1);
    tw_json_add_int(arena, body, "temperature", 0);
    tw_json_add_bool(arena, body, "stream", false);
    tw_json_add_bool(arena, body, "logprobs", true);
    tw_json_add_int(arena, body, "top_logprobs", TOP_LOGPROBS);
    if (!(request->refused_extras & EXTRA_TEMPLATE))
        tw_json_add_raw(arena, body, "chat_template_kwargs", TW_STR("{\"enable_thinking\":false}"));
    if (!(request->refused_extras & EXTRA_EFFORT))
        tw_json_add_text(arena, body, "reasoning_effort", TW_STR("none"));
    return body;
}

/* Some servers show a token's leading space as its tokenizer's own mark. */
static tw_str word_of(tw_arena *arena, const cJSON *candidate)
{
    tw_str token = tw_json_text(arena, tw_json_get(candidate, "token"));
    for (const char *const *mark = TW_NAMES("\u2581", "\u0120"); *mark; mark++)
        if (tw_str_starts(token, tw_str_of(*mark))) token = tw_str_skip(token, strlen(*mark));
    return tw_str_trim(token);
}

static double mass_of(tw_arena *arena, const cJSON *candidates, tw_str label)
{
    double mass = 0;
    const cJSON *candidate;
    cJSON_ArrayForEach (candidate, candidates)
        if (tw_str_eq_nocase(word_of(arena, candidate), label))
            mass += exp(fmin(tw_json_real(tw_json_get(candidate, "logprob"), -INFINITY), 0));
    return mass;
}

static tw_finding read_choice(tw_arena *arena, const tw_question *question, const cJSON *candidates)
{
    const cJSON *options = tw_json_get(question->json, "criteria"), *option;
    tw_finding finding = {.yes = NAN};
    double highest = 0, second = 0, total = 0;
    char letter = 'A';
    cJSON_ArrayForEach (option, options) {
        double mass = mass_of(arena, candidates, (tw_str){&letter, 1});
        letter++;
        total += mass;
        if (mass > highest) {
            finding = (tw_finding){NAN, option, finding.choice};
            second = highest;
            highest = mass;
        } else if (mass > second) {
            finding.runner_up = option;
            second = mass;
        }
    }
    return total >= LEAST_LABEL_MASS ? finding : (tw_finding){.yes = NAN};
}

static const cJSON *first_of(const cJSON *list)
{
    return cJSON_IsArray(list) ? list->child : NULL;
}

static bool decode(tw_arena *arena, const tw_request *request, const cJSON *body, tw_reply *reply,
                   tw_error *err)
{
    const tw_question *question = request->questions.items;
    const cJSON *choice = first_of(tw_json_get(body, "choices"));
    const cJSON *tokens = tw_json_get(tw_json_get(choice, "logprobs"), "content");
    const cJSON *candidates = tw_json_get(first_of(tokens), "top_logprobs");
    if (!choice) return tw_fail(err, TW_UNAVAILABLE, "the reply has no choices");
    reply->model = tw_json_text(arena, tw_json_get(body, "model"));
    tw_json_int(tw_json_get(tw_json_get(body, "usage"), "prompt_tokens"), &reply->input_tokens);
    /* Ollama cuts a long prompt without a word; too few tokens for the text give that away. */
    reply->truncated = reply->input_tokens > 0
                       && (size_t)reply->input_tokens < request->state.len / MOST_BYTES_PER_TOKEN;

    /* A model that stops at once has no token to give logprobs for. */
    bool said_nothing =
        tw_json_text_is(tw_json_get(choice, "finish_reason"), "stop")
        && !tw_json_text(arena, tw_json_get(tw_json_get(choice, "message"), "content")).len;
    if (!first_of(candidates) && !said_nothing)
        return tw_fail(err, TW_MISCONFIGURED, "the reply has no logprobs, which kind openai needs");
    if (mass_of(arena, candidates, TW_STR("<think>")) > 1 - LEAST_LABEL_MASS)
        return tw_fail(err, TW_MISCONFIGURED,
                       "the model starts by thinking, so its first token is no answer");

    if (question->type == TW_QUESTION_CHOICE) {
        reply->findings[0] = read_choice(arena, question, candidates);
        return true;
    }
    double yes = mass_of(arena, candidates, TW_STR("yes"));
    double total = yes + mass_of(arena, candidates, TW_STR("no"));
    if (total >= LEAST_LABEL_MASS)
        reply->findings[0].yes = round(yes / total * 1e6) / 1e6;
    else if (question->required)
        return tw_fail(err, TW_REJECTED, "the model answered \"%s\" with neither yes nor no",
                       question->id);
    return true;
}

const tw_protocol tw_logprobs = {encode, decode};
