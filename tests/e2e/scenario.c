#include "tests/e2e/scenario.h"

#include <inttypes.h>

#include "export/rebuild.h"

tw_json_run tw_json_run_make(tw_rig *rig, uint64_t number, const char *answer)
{
    tw_json_run made = {.id = tw_str_format(&rig->arena, "run-%" PRIu64, number).ptr};
    made.json = tw_str_format(
        &rig->arena,
        "{\"trace_id\":\"%s\",\"question\":\"Which river flows through Paris?\",\"tool_calls\":["
        "{\"name\":\"search\",\"args\":{\"query\":\"Paris\"},\"output\":\"A city on a river.\"},"
        "{\"name\":\"open\",\"args\":{\"page\":1},\"output\":\"The Seine flows through Paris.\"}],"
        "\"final_answer\":\"%s\"}",
        made.id, answer);
    tw_run run;
    TW_ASSERT(tw_run_from_json(&rig->arena, made.json, &run, &(tw_error){0}));
    made.rebuilt = tw_rebuilt_trace_id(&run);
    return made;
}

tw_json_run tw_json_run_queue(tw_rig *rig, uint64_t number, const char *answer)
{
    tw_json_run run = tw_json_run_make(rig, number, answer);
    tw_http_reply reply = tw_rig_post(rig, "/v1/traces", run.json);
    cr_assert_eq(reply.status, 202, "the API answered %ld: %s", reply.status, reply.body.ptr);
    return run;
}

const tw_trace_id *tw_send_bad_runs(tw_rig *rig, size_t count)
{
    tw_trace_id *ids = TW_NEW(&rig->arena, tw_trace_id, count);
    for (size_t number = 1; number <= count; number++) {
        if (number % 2) tw_rig_send_run(rig, number, TW_RUN_CALLS, TW_BAD_ANSWER);
        ids[number - 1] = number % 2 ? tw_test_trace_id(number)
                                     : tw_json_run_queue(rig, number, TW_BAD_ANSWER).rebuilt;
    }
    return ids;
}

void tw_await_runs(tw_back_end *back_end, const tw_trace_id *ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const tw_trace *trace = tw_back_end_await(back_end, ids[i], TW_RUN_SPANS);
        const tw_span *root = tw_marked_span(trace);
        cr_assert(trace->span_count == TW_RUN_SPANS && root && !root->parent_id);
        cr_assert(tw_str_is(tw_test_span_text(root, "eval.rule"), "above_threshold"));
    }
}

const cJSON *tw_expect_decision(tw_rig *rig, const char *trace_id, size_t count,
                                const char *decision, const char *rule)
{
    const cJSON *line =
        tw_rig_await_lines(rig, TW_NAMES("msg", "decision", "trace_id", trace_id), count);
    cr_assert(tw_json_text_is(tw_json_get(line, "decision"), decision)
                  && tw_json_text_is(tw_json_get(line, "rule"), rule),
              "expected %s by %s: %s", decision, rule, tw_json_print(&rig->arena, line).ptr);
    return line;
}

size_t tw_count_decisions(tw_rig *rig, const char *trace_id)
{
    return tw_rig_count_lines(rig, TW_NAMES("msg", "decision", "trace_id", trace_id));
}

static bool queues_are_empty(tw_rig *rig, void *context)
{
    (void)context;
    return tw_rig_metric(rig, "tailwise_queue_depth", NULL) == 0;
}

void tw_await_empty_queues(tw_rig *rig)
{
    tw_rig_await(rig, "empty queues", queues_are_empty, NULL);
}
