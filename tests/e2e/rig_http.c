/* The rig's side of HTTP: requests to the engine, and the scripted judge's answers. */
#include "tests/e2e/rig.h"

tw_http_reply tw_rig_request(tw_rig *rig, const char *addr, const char *path,
                             const char *content_type, tw_str body)
{
    tw_http_request request = {.url = tw_str_format(&rig->arena, "http://%s%s", addr, path).ptr,
                               .content_type = content_type,
                               .body = body,
                               .timeout_ms = TW_MOCK_DEADLINE_SECONDS * 1000,
                               .max_reply_bytes = 16 * TW_MIB};
    return tw_http_call(rig->http, &rig->arena, &request);
}

tw_http_reply tw_rig_get(tw_rig *rig, const char *path)
{
    return tw_rig_request(rig, rig->api_addr, path, NULL, (tw_str){0});
}

tw_http_reply tw_rig_post(tw_rig *rig, const char *path, tw_str json)
{
    return tw_rig_request(rig, rig->api_addr, path, "application/json", json);
}

void tw_rig_send(tw_rig *rig, tw_buf *request)
{
    tw_http_reply reply = tw_rig_request(rig, rig->otlp_http_addr, "/v1/traces",
                                         "application/x-protobuf", tw_buf_str(request));
    tw_buf_fini(request);
    cr_assert_eq(reply.status, 200, "OTLP/HTTP answered %ld: %s%s", reply.status, reply.body.ptr,
                 reply.error.message);
}

void tw_rig_send_span(tw_rig *rig, tw_test_span span)
{
    tw_buf request = {0};
    tw_test_span_add(&request, span);
    tw_rig_send(rig, &request);
}

void tw_rig_send_run(tw_rig *rig, uint64_t trace, size_t tool_calls, const char *answer)
{
    tw_buf request = {0};
    tw_test_run_add(&request, trace, tool_calls, answer);
    tw_rig_send(rig, &request);
}

double tw_rig_metric(tw_rig *rig, const char *name, const char *label)
{
    tw_http_reply reply = tw_rig_get(rig, "/metrics");
    cr_assert_eq(reply.status, 200, "/metrics answered %ld %s", reply.status, reply.error.message);
    double sum = 0, value;
    for (tw_str rest = reply.body; rest.len;) {
        tw_str line = tw_str_split(&rest, TW_STR("\n"));
        if (!tw_str_is(tw_str_head(line, strcspn(line.ptr, "{ \n")), name)) continue;
        if (label && !tw_str_find(line, tw_str_of(label))) continue;
        const char *space = memrchr(line.ptr, ' ', line.len);
        TW_ASSERT(space);
        TW_ASSERT(tw_str_to_real(tw_str_skip(line, (size_t)(space - line.ptr) + 1), &value));
        sum += value;
    }
    return sum;
}

typedef struct {
    const char *name, *label;
    double at_least;
} goal;

static bool is_reached(tw_rig *rig, void *context)
{
    const goal *self = context;
    return tw_rig_metric(rig, self->name, self->label) >= self->at_least;
}

void tw_rig_await_metric(tw_rig *rig, const char *name, const char *label, double at_least)
{
    tw_str what = tw_str_format(&rig->arena, "%s{%s} >= %g", name, label ? label : "", at_least);
    tw_rig_await(rig, what.ptr, is_reached, &(goal){name, label, at_least});
}

static void add_answer(tw_arena *arena, cJSON *answers, const cJSON *question, bool wrong)
{
    cJSON *answer = tw_json_add_object(arena, answers, question->string);
    tw_json_add_node(arena, answer, "type", tw_json_get(question, "type"));
    if (!tw_json_text_is(tw_json_get(question, "type"), "choice")) {
        tw_json_add_real(arena, answer, "noul", wrong ? 0.95 : 0.05);
        return;
    }
    const cJSON *options = tw_json_get(question, "criteria"), *option;
    cJSON_ArrayForEach (option, options) {
        if (wrong == (strcmp(option->string, "correct") == 0)) continue;
        tw_json_add_text(arena, answer, "choice", tw_str_of(option->string));
        return;
    }
}

tw_mock_reply tw_rig_judge_answer(void *context, tw_arena *arena, const tw_mock_request *request)
{
    (void)context;
    if (strcmp(request->method, "GET") == 0)
        return (tw_mock_reply){200, .body = TW_STR("{\"models\":[]}")};
    tw_arena scratch = {0};
    const cJSON *call = tw_json_parse(&scratch, request->body, NULL);
    const cJSON *questions = tw_json_get(call, "questions"), *question;
    tw_str state = tw_json_text(&scratch, tw_json_get(call, "state"));
    cJSON *reply = tw_json_add_object(&scratch, NULL, NULL);
    tw_json_add_text(&scratch, reply, "model", TW_STR("scripted"));
    cJSON *answers = tw_json_add_object(&scratch, reply, "answers");
    cJSON_ArrayForEach (question, questions)
        add_answer(&scratch, answers, question, tw_str_find(state, TW_STR(TW_RIG_WRONG)));
    tw_str body = tw_json_print(arena, reply);
    tw_arena_fini(&scratch);
    return (tw_mock_reply){200, .body = body};
}
