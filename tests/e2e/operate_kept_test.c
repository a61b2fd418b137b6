/* Reading, marking and explaining runs, through a running engine and on a stopped store. */
#include "tests/e2e/operating.h"

#define ERRORS_POLICY                                                                     \
    "tail_sampling: {decision_wait: 200ms, policies: [{name: errors, type: status_code, " \
    "status_code: {status_codes: [ERROR]}}]}\n"
#define KEEP_ALL "policy: {random_floor: 1}\n"

/* Runs `check` against the running engine, then against its stopped store. */
static void check_both_ways(tw_rig *rig, void (*check)(tw_rig *))
{
    check(rig);
    tw_rig_shut_down(rig);
    check(rig);
    tw_rig_stop(rig);
}

static void score(tw_rig *rig, const char *id, const char *agent, const char *question,
                  const char *answer)
{
    tw_str run = tw_str_format(
        &rig->arena,
        "{\"trace_id\":\"%s\",\"agent\":\"%s\",\"question\":\"%s\",\"final_answer\":\"%s\"}", id,
        agent, question, answer);
    cr_assert_eq(tw_rig_post(rig, "/v1/traces:score", run).status, 200);
}

static void expect_list(tw_rig *rig, const char *expected, const char *const *arguments)
{
    tw_buf ids = {0};
    const cJSON *runs = tw_at(tw_operate_json(rig, arguments), "runs"), *run;
    cJSON_ArrayForEach (run, runs)
        tw_buf_format(&ids, "%s%s", ids.len ? " " : "", tw_at(run, "trace_id")->valuestring);
    const char *found = tw_buf_finish(&ids, &rig->arena).ptr;
    cr_assert(strcmp(found, expected) == 0, "listed \"%s\", not \"%s\"", found, expected);
}

#define LIST(rig, expected, ...) expect_list(rig, expected, TW_NAMES("kept", "ls", __VA_ARGS__))

static void check_list(tw_rig *rig)
{
    LIST(rig, "empty wrong2 wrong1 good", "-sort", "severity");
    LIST(rig, "wrong2 good empty wrong1", "-sort", "newest");
    LIST(rig, "wrong2 wrong1", "-offset", "1", "-limit", "2");
    LIST(rig, "wrong2 good", "-agent", "maps & co");
    LIST(rig, "empty", "-cause", "no_answer");
    LIST(rig, "wrong2 wrong1", "-flag", "answer_wrong");
    LIST(rig, "good", "-rule", "random_floor");
    LIST(rig, "wrong1 good", "-q", "RIVER");
    LIST(rig, "good", "-q", "seine  river");
    LIST(rig, "wrong2", "-q", "Zürich");
    LIST(rig, "", "-since", "2999-01-01T00:00:00+02:00");
    LIST(rig, "", "-until", "7d");
    LIST(rig, "empty wrong1", "-since", "1h", "-agent", "atlas");

    const cJSON *list = tw_operate_json(rig, TW_NAMES("kept", "ls", "-agent", "atlas"));
    tw_expect_at(rig, list, "total", "2");
    tw_expect_at(rig, list, "stored", "4");
    tw_expect_at(rig, list, "facets.agent.1", "{\"value\":\"maps & co\",\"count\":2}");
    tw_expect_at(rig, list, "facets.flag", "[{\"value\":\"answer_wrong\",\"count\":1}]");
    tw_operate_refused(rig, "since must be", TW_NAMES("kept", "ls", "-since", "yesterday"));
    tw_operate_refused(rig, "limit must be", TW_NAMES("kept", "ls", "-limit", "1001"));
}

Test(operate_kept, the_list_is_ordered_filtered_and_paged)
{
    tw_rig *rig = tw_rig_start(KEEP_ALL, TW_RIG_SCRIPTED_JUDGE);
    score(rig, "wrong1", "atlas", "Which river runs through Paris?", TW_BAD_ANSWER);
    score(rig, "empty", "atlas", "How high is the tower?", "");
    score(rig, "good", "maps & co", "Of all that flow through Paris, name a river", TW_GOOD_ANSWER);
    score(rig, "wrong2", "maps & co", "What flows through Zürich?", TW_BAD_ANSWER);
    check_both_ways(rig, check_list);
}

Test(operate_kept, pages_of_a_long_list_neither_repeat_nor_skip)
{
    enum { RUNS = 2500, PAGE = 400 };
    tw_rig *rig = tw_rig_start(KEEP_ALL "exporters: []", TW_RIG_LOCAL_JUDGE);
    tw_buf spans = {0};
    for (uint64_t i = 1; i <= RUNS; i++)
        tw_test_run_add(&spans, i, i % 7, i % 5 ? "Done" : "Sorry");
    tw_rig_send(rig, &spans);
    tw_rig_await_lines(rig, TW_DECISIONS, RUNS);
    tw_id_map seen = {0};
    double severity = 1;
    for (int offset = 0; offset < RUNS; offset += PAGE) {
        const char *from = tw_str_format(&rig->arena, "%d", offset).ptr;
        const cJSON *runs = tw_at(
            tw_operate_json(rig, TW_NAMES("kept", "ls", "-limit", "400", "-offset", from)), "runs");
        for (const cJSON *run = runs->child; run; run = run->next) {
            cr_assert(tw_id_map_mark(&seen, &rig->arena, (uint64_t)tw_at(run, "id")->valuedouble));
            cr_assert_leq(tw_at(run, "severity")->valuedouble, severity);
            severity = tw_at(run, "severity")->valuedouble;
        }
    }
    cr_assert_eq(seen.count, RUNS);
    size_t lines = 0;
    for (tw_str rest = tw_operate(rig, TW_NAMES("kept", "export")).out; rest.len; lines++)
        tw_str_split(&rest, TW_STR("\n"));
    cr_assert_eq(lines, RUNS);
    tw_rig_stop(rig);
}

static void check_whole_run(tw_rig *rig)
{
    const char *id = tw_test_trace_hex(&rig->arena, 1);
    const cJSON *run =
        tw_await_at(rig, TW_NAMES("kept", "show", id), "deliveries.0.state", "delivered");
    tw_expect_at(rig, run, "span_count", "3");
    tw_expect_at(rig, run, "spans.0.name", "agent");
    tw_expect_at(rig, run, "spans.1.name", "lookup");
    tw_expect_at(rig, run, "spans.1.status", "error");
    tw_expect_at(rig, run, "spans.2.depth", "2");
    tw_expect_at(rig, run, "run.final_answer", "It failed");
    tw_expect_at(rig, run, "decision.policies", "[\"errors\"]");
    const cJSON *list = tw_operate_json(rig, TW_NAMES("kept", "ls", "-policy", "errors"));
    tw_expect_at(rig, list, "runs.0.question", "Where is it?");
    tw_expect_at(rig, list, "runs.0.spans", "3");
}

Test(operate_kept, a_run_kept_early_is_shown_with_its_late_spans)
{
    tw_rig *rig = tw_rig_start(ERRORS_POLICY, TW_RIG_SCRIPTED_JUDGE);
    tw_rig_send_span(rig,
                     (tw_test_span){1, 2, 1, "lookup", .kind = "TOOL", .status = TW_STATUS_ERROR});
    tw_back_end_await(rig->back_end, tw_test_trace_id(1), 1);
    tw_rig_send_span(rig, (tw_test_span){1, 3, 2, .name = "query"});
    tw_back_end_await(rig->back_end, tw_test_trace_id(1), 2);
    tw_rig_send_span(rig, (tw_test_span){1, 1, 0, "agent", .kind = "AGENT", .input = "Where is it?",
                                         .output = "It failed"});
    tw_back_end_await(rig->back_end, tw_test_trace_id(1), 3);
    check_both_ways(rig, check_whole_run);
}

Test(operate_kept, spans_whose_parents_form_a_cycle_are_each_shown_once)
{
    tw_rig *rig = tw_rig_start(ERRORS_POLICY, TW_RIG_LOCAL_JUDGE);
    tw_buf spans = {0};
    const uint64_t parents[] = {2, 3, 1, 4, 1};
    for (size_t i = 0; i < TW_COUNT(parents); i++)
        tw_test_span_add(&spans, (tw_test_span){1, i + 1, parents[i], .status = TW_STATUS_ERROR});
    tw_rig_send(rig, &spans);
    const cJSON *run = tw_await_at(rig, TW_NAMES("kept", "show", "1"), "span_count", "5");
    cr_assert_eq(cJSON_GetArraySize(tw_at(run, "spans")), 5);
    tw_expect_at(rig, run, "run", "null");
    tw_rig_stop(rig);
}

static void check_why(tw_rig *rig)
{
    const char *bad = tw_test_trace_hex(&rig->arena, 1), *good = tw_test_trace_hex(&rig->arena, 2);
    const cJSON *why = tw_await_at(rig, TW_NAMES("why", bad), "deliveries.0.state", "delivered");
    tw_expect_at(rig, why, "state", "kept");
    tw_expect_at(rig, why, "checks.0",
                 "{\"name\":\"answer_wrong\",\"value\":0.95,\"threshold\":0.5,\"flagged\":true}");
    const cJSON *slice = tw_at(tw_operate_json(rig, TW_NAMES("kept", "show", bad)), "slice");
    cr_assert(strstr(slice->valuestring, TW_RIG_WRONG));

    why = tw_operate_json(rig, TW_NAMES("why", good));
    tw_expect_at(rig, why, "state", "dropped");
    tw_expect_at(rig, why, "decision.rule", "below_threshold");
    tw_expect_at(rig, why, "checks.0.value", "0.05");
    tw_expect_at(rig, why, "policies.0.name", "errors");
    tw_expect_at(rig, why, "policies.0.vote", "none");

    why = tw_operate_json(rig, TW_NAMES("why", tw_test_trace_hex(&rig->arena, 3)));
    tw_expect_at(rig, why, "rule", "no_policy");
    cr_assert(strstr(tw_at(why, "policies.0.saw")->valuestring, "ERROR"));
    why = tw_operate_json(rig, TW_NAMES("why", tw_test_trace_hex(&rig->arena, 4)));
    tw_expect_at(rig, why, "state", "waiting");
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("why", "a/b ?c")), "state", "dropped");
    tw_operate_refused(rig, "nothing is known", TW_NAMES("why", "never-sent"));
}

Test(operate_kept, why_explains_keeps_drops_and_waiting_traces)
{
    tw_rig *rig = tw_rig_start(ERRORS_POLICY, TW_RIG_SCRIPTED_JUDGE);
    tw_rig_send_run(rig, 1, 2, TW_BAD_ANSWER);
    tw_rig_send_run(rig, 2, 2, TW_GOOD_ANSWER);
    tw_rig_send_span(rig, (tw_test_span){3, .id = 1});
    tw_rig_send_span(rig, (tw_test_span){4, 2, .parent = 1});
    score(rig, "a/b ?c", "atlas", "Which river?", TW_GOOD_ANSWER);
    tw_rig_await_lines(rig, TW_DECISIONS, 4);
    check_both_ways(rig, check_why);
}

static void check_harmless(tw_rig *rig)
{
    const char *const *const commands[] = {
        TW_NAMES("kept", "ls"),       TW_NAMES("kept", "show", "1"),
        TW_NAMES("why", "id\033[2J"), TW_NAMES("status"),
        TW_NAMES("dlq", "ls"),        TW_NAMES("dlq", "show", "exports", "1")};
    for (size_t i = 0; i < TW_COUNT(commands); i++) {
        tw_rig_result result = tw_operate(rig, commands[i]);
        cr_assert(strstr(result.out.ptr, "\\u001b"), "%s%s", result.out.ptr, result.err.ptr);
        cr_assert(!strpbrk(result.out.ptr, "\033\a\r") && !strstr(result.out.ptr, "\xC2\x9B")
                      && !strstr(result.out.ptr, "\xE2\x80\xAE"), /* NOLINT(misc-misleading-*) */
                  "%s", commands[i][0]);
    }
}

Test(operate_kept, trace_text_cannot_steer_the_terminal)
{
    tw_rig *rig = tw_rig_start(KEEP_ALL, TW_RIG_LOCAL_JUDGE);
    tw_back_end_answer(rig->back_end, 400);
    score(rig, "id\\u001b[2J", "bot\\u001b[31m", "<b>\\u001b]0;x\\u0007 \\u202eevil\\r\\u009b1m",
          "a\\u001b[1A\\nb\\u0000c");
    tw_operate_json(rig, TW_NAMES("kept", "mark", "1", "failed"));
    tw_await_at(rig, TW_NAMES("dlq", "ls"), "total", "1");
    check_both_ways(rig, check_harmless);
}

#define REFUND "{\"agent\":\"shop\",\"question\":\"Refund it\",\"final_answer\":\"Voucher sent\"}"

static double p_keep_of_refund(tw_rig *rig)
{
    tw_http_reply reply = tw_rig_post(rig, "/v1/traces:score", TW_STR(REFUND));
    return tw_at(tw_json_parse(&rig->arena, reply.body, NULL), "p_keep")->valuedouble;
}

static void mark_twenty(tw_rig *rig, bool clears)
{
    for (int i = 1; i <= 20; i++)
        tw_operate_json(rig, TW_NAMES("kept", "mark", tw_str_format(&rig->arena, "%d", i).ptr,
                                      clears  ? "none"
                                      : i % 4 ? "failed"
                                              : "fine"));
}

static tw_rig *start_with_twenty_runs(const char *yaml)
{
    tw_rig *rig = tw_rig_start(yaml, TW_RIG_LOCAL_JUDGE);
    for (int i = 1; i <= 20; i++)
        score(rig, tw_str_format(&rig->arena, "run-%d", i).ptr, "shop",
              i % 4 ? "Refund it" : "Track it", i % 4 ? "Voucher sent" : "Arrives today");
    return rig;
}

Test(operate_kept, marks_teach_the_judge_until_they_are_cleared)
{
    tw_rig *rig = start_with_twenty_runs(KEEP_ALL);
    double untaught = p_keep_of_refund(rig);
    mark_twenty(rig, false);
    tw_rig_kill(rig);
    tw_rig_launch(rig);
    double taught = p_keep_of_refund(rig);
    cr_assert_gt(taught, 1.5 * untaught, "%g, then %g", untaught, taught);
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("status")), "precision",
                 "[{\"agent\":\"shop\",\"failed\":15,\"fine\":5,\"precision\":0.75}]");
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("kept", "ls", "-mark", "fine")), "total", "5");
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("kept", "ls", "-mark", "any")), "total", "20");

    tw_rig_shut_down(rig);
    mark_twenty(rig, true);
    tw_rig_launch(rig);
    cr_assert_float_eq(p_keep_of_refund(rig), untaught, 0.02);
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("status")), "precision", "[]");
    tw_operate_refused(rig, "mark must be", TW_NAMES("kept", "mark", "1", "maybe"));
    tw_operate_refused(rig, "no kept run", TW_NAMES("kept", "mark", "99999", "fine"));
    tw_rig_stop(rig);
}

Test(operate_kept, marks_outlive_their_runs_and_export_for_eval_and_learn)
{
    tw_rig *rig = start_with_twenty_runs(KEEP_ALL);
    tw_await_empty_queues(rig);
    mark_twenty(rig, false);
    tw_rig_shut_down(rig);
    tw_rig_configure(rig, KEEP_ALL "review: {max_age: 1s}");
    tw_rig_launch(rig);
    tw_await_at(rig, TW_NAMES("kept", "ls"), "stored", "0");
    tw_str labels = tw_operate(rig, TW_NAMES("kept", "export", "-labelled")).out;
    const char *file = tw_rig_write(rig, "labels.jsonl", labels);
    cr_assert_eq(tw_operate(rig, TW_NAMES("eval", file)).status, 0);
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("verify")), "ok", "true");

    tw_rig *other = tw_rig_start(NULL, TW_RIG_LOCAL_JUDGE);
    const char *refund = tw_rig_write(other, "refund.json", TW_STR(REFUND));
    const cJSON *trained = tw_operate_json(other, TW_NAMES("score", "-train", file, refund));
    tw_expect_at(other, tw_operate_json(other, TW_NAMES("learn", file)), "failed", "15");
    cr_assert_float_eq(p_keep_of_refund(other), tw_at(trained, "p_keep")->valuedouble, 1e-6);
    tw_rig_stop(other);
    tw_rig_stop(rig);
}

Test(operate_kept, labelled_runs_are_redacted_once_like_the_runs_they_teach_about)
{
    tw_rig *rig =
        tw_rig_start("redact: [{pattern: 'could not|chars', action: length}]", TW_RIG_LOCAL_JUDGE);
    tw_buf rows = {0};
    for (int i = 0; i < 20; i++)
        tw_buf_format(&rows,
                      "{\"question\":\"Order %d?\",\"final_answer\":\"I %s\",\"label\":\"%s\"}\n",
                      i, i % 4 ? "could not" : "did", i % 4 ? "failed" : "succeeded");
    const char *file = tw_rig_write(rig, "labels.jsonl", tw_buf_finish(&rows, &rig->arena));
    const char *refund = tw_rig_write(rig, "refund.json", TW_STR(REFUND));
    const cJSON *trained = tw_operate_json(rig, TW_NAMES("score", "-train", file, refund));
    tw_operate_json(rig, TW_NAMES("learn", file));
    cr_assert_float_eq(p_keep_of_refund(rig), tw_at(trained, "p_keep")->valuedouble, 1e-6);
    tw_rig_stop(rig);
}

Test(operate_kept, an_export_goes_on_past_large_runs_and_other_traces)
{
    enum { RUNS = 8 };
    tw_rig *rig = tw_rig_start("exporters: []\ntail_sampling: {decision_wait: 100ms, policies: "
                               "[{name: all, type: always_sample}]}",
                               TW_RIG_LOCAL_JUDGE);
    const char *answer = memset(tw_arena_array(&rig->arena, 3 * TW_MIB + 1, 1), 'x', 3 * TW_MIB);
    for (uint64_t trace = 1; trace <= RUNS; trace++) tw_rig_send_run(rig, trace, 1, answer);
    tw_rig_send_span(rig, (tw_test_span){RUNS + 1, 1, .name = "GET /cart"});
    tw_rig_await_lines(rig, TW_DECISIONS, RUNS + 1);
    tw_rig_result result = tw_operate(rig, TW_NAMES("kept", "export"));
    cr_expect(strstr(result.err.ptr, "or just expired: 1"), "%s", result.err.ptr);
    for (uint64_t trace = 1; trace <= RUNS; trace++)
        cr_expect(strstr(result.out.ptr, tw_test_trace_hex(&rig->arena, trace)));
    cr_expect_eq(result.out.len / (3 * TW_MIB), RUNS);
    tw_rig_stop(rig);
}
