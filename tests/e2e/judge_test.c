/* Remote judges, through the real binary and a scripted judge. */
#include <glob.h>
#include <unistd.h>

#include "tests/e2e/scenario.h"

#define MANIFESTS TW_SOURCE_DIR "/docs/examples/manifests/"
#define QUICK_RETRIES "queue: {max_deliver: 2, redelivery_backoff: [20ms]}\n"

static void assert_holds(tw_str text, const char *part)
{
    cr_assert(tw_str_find(text, tw_str_of(part)), "no \"%s\" in: %.*s", part, TW_FMT(text));
}

/* Written with ' for ". */
static tw_str json_of(tw_rig *rig, const char *quoted)
{
    tw_str text = tw_str_copy(&rig->arena, tw_str_of(quoted));
    for (char *at = (char *)text.ptr; (at = strchr(at, '\''));) *at = '"';
    return text;
}

static tw_str run_of(tw_rig *rig, const char *agent, int number, const char *answer)
{
    return json_of(rig, tw_str_format(&rig->arena,
                                      "{'trace_id':'%s-%d','agent':'%s','question':'Which river?',"
                                      "'final_answer':'%s'}",
                                      agent, number, agent, answer)
                            .ptr);
}

static void queue(tw_rig *rig, tw_str run)
{
    cr_assert_eq(tw_rig_post(rig, "/v1/traces", run).status, 202);
}

static tw_str score(tw_rig *rig, tw_str run)
{
    tw_http_reply reply = tw_rig_post(rig, "/v1/traces:score", run);
    cr_assert_eq(reply.status, 200, "%.*s", TW_FMT(reply.body));
    return reply.body;
}

/* Finds fault only with the action whose own arguments hold the rig's word. */
static tw_mock_reply doubt_one_action(void *context, tw_arena *arena,
                                      const tw_mock_request *request)
{
    tw_str text = request->body;
    tw_str_split(&text, TW_STR("\\nACTION:"));
    tw_mock_request shown = *request;
    if (!tw_str_find(tw_str_split(&text, TW_STR("LATER ACTIONS")), TW_STR(TW_RIG_WRONG))) {
        shown.body = tw_str_copy(arena, request->body);
        for (char *at = (char *)shown.body.ptr; (at = strstr(at, TW_RIG_WRONG));) *at = '-';
    }
    return tw_rig_judge_answer(context, arena, &shown);
}

Test(judge, action_checks_run_together_and_name_the_wrong_call)
{
    tw_rig *rig =
        tw_rig_start("scorer: {manifest: '" MANIFESTS "support-bot.json'}", TW_RIG_SCRIPTED_JUDGE);
    tw_mock_script(rig->judge, doubt_one_action, NULL);
    tw_mock_hold(rig->judge, 1);
    queue(rig, json_of(rig, "{'trace_id':'t','question':'Cancel both.','final_answer':'Done.',"
                            "'tool_calls':[{'name':'cancel_order','args':['A1']},"
                            "{'name':'cancel_order','args':['" TW_RIG_WRONG "']},"
                            "{'name':'refund_order','args':['A1']}]}"));
    cr_assert(tw_mock_await(rig->judge, 5), "four checks are in flight at once");
    tw_mock_release(rig->judge);

    tw_expect_decision(rig, "t", 1, "keep", "above_threshold");
    const tw_span *root = tw_marked_span(tw_back_end_await_traces(rig->back_end, 1)->traces);
    cr_assert(tw_str_is(tw_test_span_text(root, "eval.flags"), "action_wrong"));
    cr_assert(tw_str_is(tw_test_span_text(root, "eval.cause"), "wrong_action"));
    assert_holds(tw_test_span_text(root, "eval.reason"), "cancel_order([\"" TW_RIG_WRONG "\"])");
    cr_assert_eq(tw_mock_count(rig->judge), 5);
    tw_rig_stop(rig);
}

static tw_mock_reply answer_slowly(void *context, tw_arena *arena, const tw_mock_request *request)
{
    usleep(300 * 1000);
    return tw_rig_judge_answer(context, arena, request);
}

Test(judge, checks_that_outlast_ack_wait_are_not_started_again)
{
    tw_rig *rig = tw_rig_start("queue: {ack_wait: 3100ms}\n"
                               "scorer: {timeout: 3s, manifest: '" MANIFESTS "support-bot.json'}",
                               TW_RIG_SCRIPTED_JUDGE);
    tw_mock_script(rig->judge, answer_slowly, NULL);
    tw_buf run = {0};
    tw_buf_add(&run, TW_STR("{'trace_id':'t','question':'q','final_answer':'a','tool_calls':["));
    for (int i = 0; i < 10; i++)
        tw_buf_format(&run, "{'name':'cancel_order','args':%d}%s", i, i < 9 ? "," : "]}");
    queue(rig, json_of(rig, tw_buf_finish(&run, &rig->arena).ptr));
    tw_expect_decision(rig, "t", 1, "drop", "below_threshold");
    tw_await_empty_queues(rig);
    cr_assert_eq(tw_mock_count(rig->judge), 12);
    tw_rig_stop(rig);
}

Test(judge, each_example_manifest_passes_check_and_judges_a_run)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_SCRIPTED_JUDGE);
    const char *runs = tw_rig_write(rig, "run.json", run_of(rig, "bot", 1, TW_BAD_ANSWER));
    glob_t files;
    cr_assert_eq(glob(MANIFESTS "*", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        tw_rig_configure(
            rig, tw_str_format(&rig->arena, "scorer: {manifest: '%s'}", files.gl_pathv[i]).ptr);
        tw_rig_result result = tw_rig_run(rig, TW_NAMES("-check", "-config", rig->config_path));
        cr_assert_eq(result.status, 0, "%s", result.err.ptr);
        result = tw_rig_run(rig, TW_NAMES("score", "-config", rig->config_path, runs));
        assert_holds(result.out, "\"p_keep\":0.95,\"rule\":\"above_threshold\"");
    }
    globfree(&files);
    tw_rig_stop(rig);
}

static tw_mock_reply give(void *reply, tw_arena *arena, const tw_mock_request *request)
{
    if (strcmp(request->method, "GET") == 0) return tw_rig_judge_answer(NULL, arena, request);
    return *(const tw_mock_reply *)reply;
}

Test(judge, one_agents_stalled_or_dead_judge_holds_up_no_other)
{
    enum { RUNS = 10 };
    tw_mock *stalled = tw_mock_start(tw_rig_judge_answer, NULL);
    tw_mock *dead = tw_mock_start(give, &(tw_mock_reply){0});
    tw_mock_hold(stalled, 0);
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_rig_configure(
        rig, tw_str_format(&rig->arena,
                           QUICK_RETRIES
                           "server: {workers: 2}\nagents:\n  models:\n"
                           "    slow: {kind: kev, model: m, timeout: 100s, endpoint: '%s'}\n"
                           "    dead: {kind: kev, model: m, endpoint: '%s'}\n"
                           "    own: {kind: local}\n",
                           tw_mock_url(stalled, ""), tw_mock_url(dead, ""))
                 .ptr);
    tw_rig_launch(rig);
    for (const char *const *agent = TW_NAMES("slow", "dead", "own", "unlisted"); *agent; agent++)
        for (int i = 0; i < RUNS; i++) queue(rig, run_of(rig, *agent, i, TW_GOOD_ANSWER));
    tw_rig_await_lines(rig, TW_NAMES("msg", "decision", "agent", "other", "model", "scripted"),
                       RUNS);
    tw_rig_await_lines(rig, TW_NAMES("msg", "decision", "agent", "own", "model", "local"), RUNS);
    assert_holds(score(rig, run_of(rig, "unlisted", RUNS, TW_BAD_ANSWER)), "above_threshold");
    cr_assert_eq(tw_rig_get(rig, "/readyz").status, 200);
    cr_assert(tw_mock_await(stalled, 2));
    cr_assert_eq(tw_mock_count(stalled), 2, "server.workers bounds a judge's calls");
    cr_assert_eq(tw_rig_count_lines(rig, TW_DECISIONS), 2 * RUNS + 1);

    tw_mock_release(stalled);
    tw_mock_script(dead, tw_rig_judge_answer, NULL);
    tw_rig_await_lines(rig, TW_NAMES("msg", "decision", "agent", "slow"), RUNS);
    tw_rig_await_lines(rig, TW_NAMES("msg", "decision", "agent", "dead"), RUNS);
    tw_rig_stop(rig);
    tw_mock_stop(stalled);
    tw_mock_stop(dead);
}

static void check_fault(unsigned status, const char *body, const char *cause)
{
    enum { RUNS = 6 };
    tw_rig *rig = tw_rig_open(QUICK_RETRIES "scorer: {kind: jev}", TW_RIG_SCRIPTED_JUDGE);
    tw_rig_set_env(rig, "JEV_API_KEY", "the-key-itself");
    tw_mock_script(rig->judge, give, &(tw_mock_reply){status, .body = json_of(rig, body)});
    tw_rig_launch(rig);
    const tw_trace_id *ids = tw_send_bad_runs(rig, RUNS);
    tw_rig_await_metric(rig, "tailwise_dead_letters_total", NULL, RUNS);
    tw_http_reply replies[] = {tw_rig_get(rig, "/readyz"),
                               tw_rig_post(rig, "/v1/traces:score", run_of(rig, "bot", 1, "a"))};
    for (size_t i = 0; i < TW_COUNT(replies); i++) {
        cr_assert_eq(replies[i].status, 503);
        assert_holds(replies[i].body, cause);
    }
    cr_assert_eq(tw_rig_count_lines(rig, TW_DECISIONS), 0);

    tw_mock_script(rig->judge, tw_rig_judge_answer, NULL);
    cr_assert_eq(tw_rig_get(rig, "/readyz").status, 200);
    tw_await_runs(rig->back_end, ids, RUNS);
    cr_assert_eq(tw_rig_count_lines(rig, TW_NAMES("rule", "fallback")), 0);
    for (size_t i = 0; i < rig->line_count; i++)
        cr_assert_null(strstr(tw_json_print(&rig->arena, rig->lines[i]).ptr, "the-key-itself"));
    tw_rig_stop(rig);
}

Test(judge, a_wrong_key_is_unready_and_loses_nothing)
{
    check_fault(401, "{'detail':{'message':'the-key-itself is not valid'}}", "key in JEV_API_KEY");
}

Test(judge, a_wrong_model_is_unready_and_loses_nothing)
{
    check_fault(400, "{'detail':{'error_type':'api_usage_error','message':'Unknown model'}}",
                "check scorer.model");
}

Test(judge, an_empty_account_is_unready_and_loses_nothing)
{
    check_fault(402, "{'detail':{'error_type':'billing_error'}}", "no credit");
}

typedef struct {
    double refused_seconds, next_call_seconds;
} throttle;

static tw_mock_reply throttle_once(void *context, tw_arena *arena, const tw_mock_request *request)
{
    throttle *self = context;
    if (request->index == 0) {
        self->refused_seconds = tw_clock_seconds();
        return (tw_mock_reply){429, .header = {"Retry-After", "1"}};
    }
    if (request->index == 1) self->next_call_seconds = tw_clock_seconds();
    return tw_rig_judge_answer(NULL, arena, request);
}

Test(judge, retry_after_holds_back_that_trace_and_the_next)
{
    throttle seen = {0};
    tw_rig *rig = tw_rig_start(QUICK_RETRIES "server: {workers: 1}", TW_RIG_SCRIPTED_JUDGE);
    tw_mock_script(rig->judge, throttle_once, &seen);
    tw_await_runs(rig->back_end, tw_send_bad_runs(rig, 3), 3);
    cr_assert_eq(tw_mock_count(rig->judge), 4);
    cr_assert_geq(seen.next_call_seconds - seen.refused_seconds, 1);
    tw_rig_stop(rig);
}

Test(judge, the_daily_cap_outlives_a_restart)
{
    tw_rig *rig = tw_rig_start("scorer: {max_tokens_per_day: 1500}", TW_RIG_SCRIPTED_JUDGE);
    tw_str bill =
        json_of(rig, "{'usage':{'input_tokens':1000},'answers':{'answer_wrong':{'noul':0}}}");
    tw_mock_script(rig->judge, give, &(tw_mock_reply){200, .body = bill});
    for (int i = 0; i < 2; i++) {
        assert_holds(score(rig, run_of(rig, "bot", i, "a")), "\"input_tokens\":1000");
        tw_rig_shut_down(rig);
        tw_rig_launch(rig);
    }
    assert_holds(score(rig, run_of(rig, "bot", 2, "a")), "max_tokens_per_day, so the local judge");
    tw_rig_send_run(rig, 1, 1, TW_GOOD_ANSWER);
    tw_rig_await_lines(rig, TW_NAMES("rule", "fallback", "model", "local"), 2);
    cr_assert_eq(tw_rig_get(rig, "/readyz").status, 200);
    cr_assert_eq(tw_mock_count(rig->judge), 2);
    tw_rig_stop(rig);
}

#define CARD "4242424242424242"
#define TOKEN "t0ken-of-the-user"

Test(judge, secrets_reach_the_back_end_but_no_call_to_the_judge)
{
    tw_rig *rig =
        tw_rig_start("scorer: {system_prompt: true, manifest: '" MANIFESTS "support-bot.json'}",
                     TW_RIG_SCRIPTED_JUDGE);
    queue(rig, json_of(rig, "{'system_prompt':'Send Bearer " TOKEN "','question':'Refund " CARD "',"
                            "'conversation':[{'role':'user','content':'My card is " CARD "'}],"
                            "'tool_calls':[{'name':'wallet','output':'" CARD " for " TOKEN "'},"
                            "{'name':'refund_order','args':{'card':" CARD "}}],"
                            "'evidence':['" TOKEN "'],'final_answer':'" TW_RIG_WRONG "'}"));
    const tw_span *root = tw_marked_span(tw_back_end_await_traces(rig->back_end, 1)->traces);
    assert_holds(tw_test_span_text(root, "input.value"), CARD);
    cr_assert_eq(tw_mock_count(rig->judge), 3);
    size_t lookups_shown = 0;
    for (size_t i = 0; i < 3; i++) {
        tw_str body = tw_mock_request_at(rig->judge, i)->body;
        cr_assert(!strstr(body.ptr, CARD) && !strstr(body.ptr, TOKEN), "%s", body.ptr);
        assert_holds(body, "refund_order({\\\"card\\\":\\\"[card-1]\\\"})");
        lookups_shown += strstr(body.ptr, "wallet() -> ok: [card-1] for [secret-1]") != NULL;
    }
    cr_assert_eq(lookups_shown, 2, "in the slice, and as the source of the action's value");
    tw_rig_stop(rig);
}

Test(judge, a_trimmed_run_says_so_at_the_back_end)
{
    tw_rig *rig = tw_rig_start("scorer: {max_state_bytes: 300}", TW_RIG_SCRIPTED_JUDGE);
    tw_rig_send_run(rig, 1, 50, TW_BAD_ANSWER);
    const tw_span *root = tw_marked_span(tw_back_end_await(rig->back_end, tw_test_trace_id(1), 51));
    cr_assert_eq(tw_attributes_get(tw_span_attributes(root), TW_STR("eval.trimmed")).integer, 1);
    tw_rig_stop(rig);
}

Test(judge, score_prints_decisions_in_the_order_of_its_rows)
{
    enum { RUNS = 100 };
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_SCRIPTED_JUDGE);
    const char *const answers[] = {TW_BAD_ANSWER, TW_GOOD_ANSWER, ""};
    const char *const rules[] = {"above_threshold", "below_threshold", "unfinished"};
    tw_buf rows = {0};
    for (int i = 0; i < RUNS; i++)
        tw_buf_format(&rows, "%s\n", run_of(rig, "bot", i, answers[i % 3]).ptr);
    const char *file = tw_rig_write(rig, "runs.jsonl", tw_buf_finish(&rows, &rig->arena));
    tw_str rest = tw_rig_run(rig, TW_NAMES("score", "-config", rig->config_path, file)).out;
    for (int i = 0; i < RUNS; i++) {
        tw_str line = tw_str_split(&rest, TW_STR("\n"));
        assert_holds(line, tw_str_format(&rig->arena, "\"bot-%d\"", i).ptr);
        assert_holds(line, rules[i % 3]);
    }
    cr_assert_eq(rest.len, 0);

    tw_mock_script(rig->judge, give, &(tw_mock_reply){.status = 404});
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("score", "-config", rig->config_path, file));
    cr_assert(result.status == 1 && result.out.len == 0);
    assert_holds(result.err, "check scorer.endpoint");
    tw_rig_stop(rig);
}

/* How much more suspect `score -train` finds one answer than another. */
static double preference(tw_rig *rig, const char *failed_answer, const char *fine_answer)
{
    tw_buf rows = {0};
    for (int i = 0; i < 200; i++)
        tw_buf_format(&rows, "{'question':'Is %d?','final_answer':'%s','label':'%s'}\n", i,
                      i % 2 ? failed_answer : fine_answer, i % 2 ? "failed" : "succeeded");
    tw_rig_write(rig, "labels.jsonl", json_of(rig, tw_buf_finish(&rows, &rig->arena).ptr));
    tw_rig_write(rig, "runs.jsonl",
                 json_of(rig, "{'question':'Is it?','final_answer':'Amber.'}\n"
                              "{'question':'Is it?','final_answer':'Green.'}"));
    tw_str rest = tw_rig_run(rig, TW_NAMES("score", "-train", "labels.jsonl", "runs.jsonl")).out;
    const cJSON *amber = tw_json_parse(&rig->arena, tw_str_split(&rest, TW_STR("\n")), NULL);
    const cJSON *green = tw_json_parse(&rig->arena, rest, NULL);
    return tw_json_real(tw_json_get(amber, "p_keep"), 0)
           - tw_json_real(tw_json_get(green, "p_keep"), 0);
}

Test(judge, score_learns_from_the_labels_it_is_given)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    cr_assert_gt(preference(rig, "Amber.", "Green."), 0);
    cr_assert_lt(preference(rig, "Green.", "Amber."), 0);
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("score", "-train", "runs.jsonl", "runs.jsonl"));
    cr_assert_eq(result.status, 1);
    assert_holds(result.err, "runs.jsonl: no run has a \"label\"");
    tw_rig_stop(rig);
}
