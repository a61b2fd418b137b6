#include "score/operations/assessment.h"

#include "core/base/file.h"
#include "score/judge/protocol.h"

#define MAX_REPLY_BYTES (64 * TW_KIB)

TW_EMBED(operation_questions, "score/operations/questions.json")

const struct tw_operation_score tw_operation_scores[] = {
    {"diagnostic_value", TW_OPERATION_PREFIX "operation.diagnostic_value"},
    {"business_criticality", TW_OPERATION_PREFIX "operation.business_criticality"},
    {"keep", TW_OPERATION_PREFIX "operation.keep_probability"},
};

tw_http_request tw_assessment_request(tw_arena *arena, const tw_operations_options *options,
                                      tw_str state)
{
    cJSON *body = tw_json_add_object(arena, NULL, NULL);
    tw_json_add_text(arena, body, "model", tw_str_of(options->model));
    tw_json_add_raw(arena, body, "state", state);
    tw_json_add_raw(arena, body, "questions", tw_json_compact(arena, operation_questions()));
    return (tw_http_request){.url = options->url,
                             .headers = options->headers,
                             .content_type = "application/json",
                             .body = tw_json_print(arena, body),
                             .timeout_ms = options->timeout_ms,
                             .max_reply_bytes = MAX_REPLY_BYTES};
}

static bool read_scores(tw_arena *arena, const tw_http_reply *reply, tw_assessment *out)
{
    if (reply->body_cut) return tw_fail(&out->error, TW_UNAVAILABLE, "the reply is over 64 KiB");
    const cJSON *body = tw_json_parse(arena, reply->body, NULL);
    if (!body) return tw_fail(&out->error, TW_UNAVAILABLE, "the reply is not JSON");
    if (!tw_json_get(body, "answers"))
        return tw_fail(&out->error, TW_UNAVAILABLE, "the reply has no answers");
    tw_finding findings[TW_OPERATION_SCORES];
    tw_reply decoded = {.findings = findings};
    tw_question questions[TW_OPERATION_SCORES];
    for (size_t i = 0; i < TW_OPERATION_SCORES; i++)
        questions[i] =
            (tw_question){tw_operation_scores[i].question, TW_QUESTION_NOUL, .required = true};
    tw_request request = {.questions = {questions, TW_OPERATION_SCORES}};
    if (!tw_system_one.decode(arena, &request, body, &decoded, &out->error)) return false;
    for (size_t i = 0; i < TW_OPERATION_SCORES; i++) {
        const char *id = tw_operation_scores[i].question;
        const cJSON *answer = tw_json_get(tw_json_get(body, "answers"), id);
        if (!tw_json_text_is(tw_json_get(answer, "type"), "noul"))
            return tw_fail(&out->error, TW_UNAVAILABLE, "the answer to \"%s\" is not a noul", id);
        out->scores.of[i] = findings[i].yes;
    }
    out->input_tokens = TW_MIN(TW_MAX(decoded.input_tokens, 0), INT32_MAX);
    return true;
}

/* The first row that holds the status. A 403 or a 5xx may be a gateway's or a server's answer to
 * one operation's text, so those are not the service's for certain. */
static const struct {
    long lowest, highest;
    tw_assessment_fault fault;
    tw_error_kind kind;
    const char *meaning;
} refusals[] = {
    {400, 400, TW_FAULT_OF_OPERATION, TW_REJECTED, "the operation or jevtraces.model was refused"},
    {422, 422, TW_FAULT_OF_OPERATION, TW_REJECTED, "the operation or jevtraces.model was refused"},
    {413, 413, TW_FAULT_OF_OPERATION, TW_TOO_LARGE, "the operation is too large for the server"},
    {401, 401, TW_FAULT_OF_SERVICE, TW_MISCONFIGURED, "check jevtraces.api_key"},
    {403, 403, TW_FAULT_UNCLEAR, TW_MISCONFIGURED, "check jevtraces.api_key"},
    {402, 402, TW_FAULT_OF_SERVICE, TW_MISCONFIGURED, "the account has no credit"},
    {408, 408, TW_FAULT_UNCLEAR, TW_TIMEOUT, "the server timed out"},
    {429, 429, TW_FAULT_OF_SERVICE, TW_UNAVAILABLE, "too many requests"},
    {500, 599, TW_FAULT_UNCLEAR, TW_UNAVAILABLE, "the server failed"},
    {0, 0, TW_FAULT_OF_SERVICE, TW_MISCONFIGURED, "check jevtraces.base_url and jevtraces.model"},
};

tw_assessment tw_assessment_read(const tw_http_reply *reply)
{
    tw_assessment out = {0};
    if (reply->status == 0) {
        bool timed_out = reply->error.kind == TW_TIMEOUT;
        out.fault = timed_out ? TW_FAULT_UNCLEAR : TW_FAULT_OF_SERVICE;
        tw_error_set(&out.error, reply->error.kind, "%s",
                     timed_out ? "no answer within jevtraces.timeout"
                               : "no answer from the server at jevtraces.base_url");
    } else if (reply->status >= 200 && reply->status < 300) {
        tw_arena arena = {0};
        if (!read_scores(&arena, reply, &out)) out.fault = TW_FAULT_UNCLEAR;
        tw_arena_fini(&arena);
    } else {
        size_t row = 0;
        while (row < TW_COUNT(refusals) - 1
               && (reply->status < refusals[row].lowest || reply->status > refusals[row].highest))
            row++;
        out.fault = refusals[row].fault;
        out.retry_after_ms = reply->retry_after_ms;
        tw_error_set(&out.error, refusals[row].kind, "HTTP %ld: %s", reply->status,
                     refusals[row].meaning);
    }
    return out;
}
