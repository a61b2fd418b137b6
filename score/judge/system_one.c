#include <math.h>

#include "score/judge/protocol.h"

enum { BYTES_PER_TOKEN = 3, QUESTION_TOKENS = 128, LONGEST_MAX_LEN = 8192 };

static cJSON *encode(tw_arena *arena, const tw_request *request)
{
    const tw_judge *judge = request->judge;
    cJSON *body = tw_json_add_object(arena, NULL, NULL);
    tw_json_add_text(arena, body, "model", tw_str_of(judge->options.model));
    tw_json_add_text(arena, body, "state", request->state);
    cJSON *questions = tw_json_add_object(arena, body, "questions");
    for (size_t i = 0; i < request->questions.count; i++) {
        const tw_question *question = &request->questions.items[i];
        tw_json_add_node(arena, questions, question->id, question->json);
    }
    int64_t window = judge->options.max_state_bytes;
    if (judge->kind->takes_max_len && window > judge->kind->max_state_bytes)
        tw_json_add_int(arena, body, "max_len",
                        TW_MIN(window / BYTES_PER_TOKEN + QUESTION_TOKENS, LONGEST_MAX_LEN));
    return body;
}

static void read_choice(const tw_question *question, const cJSON *answer, tw_finding *finding)
{
    const cJSON *options = tw_json_get(question->json, "criteria"), *option;
    const cJSON *chosen = tw_json_get(answer, "choice");
    double highest = 0;
    cJSON_ArrayForEach (option, options) {
        double p =
            tw_json_real(tw_json_get(tw_json_get(answer, "probabilities"), option->string), 0);
        if (tw_json_text_is(chosen, option->string)) {
            finding->choice = option;
        } else if (p > highest) {
            highest = p;
            finding->runner_up = option;
        }
    }
}

static bool decode(tw_arena *arena, const tw_request *request, const cJSON *body, tw_reply *reply,
                   tw_error *err)
{
    const cJSON *answers = tw_json_get(body, "answers"), *usage = tw_json_get(body, "usage");
    if (!answers && tw_json_get(body, "choices"))
        return tw_fail(err, TW_MISCONFIGURED, "the reply is a chat completion; use kind openai");
    reply->model = tw_json_text(arena, tw_json_get(body, "model"));
    reply->latency_ms = tw_json_real(tw_json_get(body, "latency_ms"),
                                     tw_json_real(tw_json_get(body, "evaluation_time_ms"), NAN));
    tw_json_int(tw_json_get(usage, "input_tokens"), &reply->input_tokens);
    reply->truncated = cJSON_IsTrue(tw_json_get(body, "truncated"))
                       || cJSON_IsTrue(tw_json_get(usage, "truncated"));
    for (size_t i = 0; i < request->questions.count; i++) {
        const tw_question *question = &request->questions.items[i];
        const cJSON *answer = tw_json_get(answers, question->id);
        double yes = tw_json_real(tw_json_get(answer, "noul"), NAN);
        if (question->type == TW_QUESTION_CHOICE)
            read_choice(question, answer, &reply->findings[i]);
        if (question->type == TW_QUESTION_NOUL && yes >= 0 && yes <= 1)
            reply->findings[i].yes = yes;
        else if (question->required)
            return tw_fail(err, TW_UNAVAILABLE, "the reply has no probability for \"%s\"",
                           question->id);
    }
    return true;
}

const tw_protocol tw_system_one = {encode, decode};
