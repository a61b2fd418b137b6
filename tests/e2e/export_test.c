/* What the back ends receive. */
#include "tests/e2e/scenario.h"

/* The rig's back end is "test"; `other` gets `settings`. */
static tw_rig *open_with_second_back_end(tw_back_end *other, const char *settings)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_rig_configure(rig, tw_str_format(&rig->arena,
                                        "exporters:\n- {name: other, endpoint: '%s', %s}\n"
                                        "- {name: test, endpoint: '$BACK_END'}",
                                        tw_back_end_url(other), settings)
                              .ptr);
    return rig;
}

static tw_str resource_text(const tw_span *span, const char *key)
{
    return tw_attributes_get(tw_resource_attributes(span->group), tw_str_of(key)).text;
}

Test(export, kept_spans_arrive_as_sent_and_dropped_ones_never)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_rig_send_run(rig, 1, TW_RUN_CALLS, TW_GOOD_ANSWER);
    tw_expect_decision(rig, tw_test_trace_hex(&rig->arena, 1), 1, "drop", "below_threshold");

    tw_buf request = {0};
    tw_test_run_add(&request, 2, TW_RUN_CALLS, TW_BAD_ANSWER);
    tw_trace sent = {0};
    tw_bundle_decode(&sent, &rig->arena, tw_str_copy(&rig->arena, tw_buf_str(&request)));
    tw_rig_send(rig, &request);

    const tw_trace *got = tw_back_end_await(rig->back_end, tw_test_trace_id(2), TW_RUN_SPANS);
    const tw_span *root = tw_marked_span(got);
    for (size_t i = 0; i < TW_RUN_SPANS; i++) {
        const tw_span *span = &got->spans[i];
        cr_assert(tw_str_eq(span->group->resource, sent.spans[i].group->resource));
        cr_assert((span == root ? tw_str_starts : tw_str_eq)(span->bytes, sent.spans[i].bytes));
    }
    cr_assert(root && !root->parent_id && tw_test_span_text(root, "eval.reason").len);
    cr_assert(tw_str_is(tw_test_span_text(root, "eval.agent"), "test-agent"));
    cr_assert_eq(tw_attributes_get(tw_span_attributes(root), TW_STR("eval.p_keep")).real, 0.95);
    cr_assert_eq(tw_back_end_traces(rig->back_end)->count, 1);
    tw_rig_stop(rig);
}

Test(export, each_back_end_gets_only_its_own_headers_and_attributes)
{
    tw_back_end *other = tw_back_end_start();
    tw_rig *rig = open_with_second_back_end(other, "headers: {x-team: blue, x-key: stale}, "
                                                   "headers_env: OTHER_HEADERS, "
                                                   "resource_attributes: {project: review}");
    tw_rig_set_env(rig, "OTHER_HEADERS", "X-Key=top%20secret");
    tw_rig_set_env(rig, "OTEL_EXPORTER_OTLP_HEADERS", "x-team=everyone");
    tw_rig_launch(rig);
    const tw_trace_id *ids = tw_send_bad_runs(rig, 2);
    for (size_t i = 0; i < 2; i++) {
        const tw_span *span = tw_back_end_await(other, ids[i], TW_RUN_SPANS)->spans;
        cr_assert(tw_str_is(resource_text(span, "project"), "review"));
        cr_assert(tw_str_is(resource_text(span, "service.name"), i ? "tailwise" : "test-agent"));
        span = tw_back_end_await(rig->back_end, ids[i], TW_RUN_SPANS)->spans;
        cr_assert_eq(resource_text(span, "project").len, 0);
    }
    const tw_mock_request *request = tw_mock_request_at(tw_back_end_mock(other), 0);
    cr_assert_str_eq(tw_mock_header(request, "x-team"), "blue");
    cr_assert_str_eq(tw_mock_header(request, "x-key"), "top secret");
    request = tw_mock_request_at(tw_back_end_mock(rig->back_end), 0);
    cr_assert(!tw_mock_header(request, "x-team") && !tw_mock_header(request, "x-key"));

    tw_rig_await_lines(rig, TW_DECISIONS, 2);
    for (size_t i = 0; i < rig->line_count; i++)
        cr_assert_null(strstr(tw_json_print(&rig->arena, rig->lines[i]).ptr, "secret"));
    tw_rig_stop(rig);
    tw_back_end_stop(other);
}

Test(export, a_stuck_back_end_holds_up_nothing_else_and_then_gets_everything)
{
    enum { RUNS = 200 };
    tw_back_end *stuck = tw_back_end_start();
    tw_mock_hold(tw_back_end_mock(stuck), 0);
    tw_rig *rig = open_with_second_back_end(stuck, "queue_size: 20, concurrency: 2");
    tw_rig_launch(rig);
    const tw_trace_id *ids = tw_send_bad_runs(rig, RUNS);
    tw_await_runs(rig->back_end, ids, RUNS);
    cr_assert_eq(tw_back_end_traces(stuck)->count, 0);

    tw_mock_release(tw_back_end_mock(stuck));
    tw_await_runs(stuck, ids, RUNS);
    cr_assert_eq(tw_back_end_repeats(rig->back_end), 0);
    tw_rig_stop(rig);
    tw_back_end_stop(stuck);
}

static tw_mock_reply limit_size(void *refusals, tw_arena *arena, const tw_mock_request *request)
{
    (void)arena;
    bool too_large = request->body.len > 4 * TW_KIB;
    *(_Atomic size_t *)refusals += too_large;
    return (tw_mock_reply){.status = too_large ? 413 : 200};
}

Test(export, a_backlog_shares_requests_and_a_413_splits_them)
{
    enum { RUNS = 60, MANY_CALLS = 100 };
    _Atomic size_t refusals = 0;
    tw_rig *rig = tw_rig_start("exporters: [{name: test, endpoint: '$BACK_END', concurrency: 1}]",
                               TW_RIG_SCRIPTED_JUDGE);
    tw_mock *mock = tw_back_end_mock(rig->back_end);
    tw_back_end_script(rig->back_end, limit_size, (void *)&refusals);
    tw_mock_hold(mock, 0);
    const tw_trace_id *ids = tw_send_bad_runs(rig, RUNS);
    tw_rig_await_lines(rig, TW_DECISIONS, RUNS);
    tw_mock_release(mock);
    tw_await_runs(rig->back_end, ids, RUNS);
    /* Each of these traces fits alone, so only a shared request can have been refused. */
    cr_assert_gt(refusals, 0);

    tw_rig_send_run(rig, RUNS + 1, MANY_CALLS, TW_BAD_ANSWER);
    tw_back_end_await(rig->back_end, tw_test_trace_id(RUNS + 1), MANY_CALLS + 1);
    tw_await_empty_queues(rig);
    cr_assert_eq(tw_rig_metric(rig, "tailwise_dead_letters_total", NULL), 0);
    tw_rig_stop(rig);
}

static tw_mock_reply refuse_poison(void *context, tw_arena *arena, const tw_mock_request *request)
{
    (void)context, (void)arena;
    return (tw_mock_reply){.status = tw_str_find(request->body, TW_STR("poison")) ? 400 : 200};
}

Test(export, a_trace_the_back_end_refuses_is_dead_lettered_alone)
{
    enum { RUNS = 20 };
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_back_end_script(rig->back_end, refuse_poison, NULL);
    tw_rig_send_run(rig, RUNS + 1, 0, "poison, " TW_RIG_WRONG);
    tw_await_runs(rig->back_end, tw_send_bad_runs(rig, RUNS), RUNS);
    tw_rig_await_metric(rig, "tailwise_dead_letters_total", NULL, 1);
    tw_await_empty_queues(rig);
    cr_assert_eq(tw_rig_metric(rig, "tailwise_dead_letters_total", NULL), 1);
    tw_rig_stop(rig);
}

Test(export, a_redelivered_json_run_is_the_same_spans_again)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_mock *mock = tw_back_end_mock(rig->back_end);
    tw_mock_hold(mock, 0);
    tw_json_run run = tw_json_run_queue(rig, 1, TW_BAD_ANSWER);
    cr_assert(tw_mock_await(mock, 1));
    tw_rig_kill(rig);
    tw_mock_release(mock);
    tw_rig_launch(rig);
    cr_assert(tw_mock_await(mock, 2));
    cr_assert(tw_str_eq(tw_mock_request_at(mock, 0)->body, tw_mock_request_at(mock, 1)->body));
    const tw_span *root = tw_marked_span(tw_back_end_await(rig->back_end, run.rebuilt, 3));
    cr_assert(tw_str_is(tw_test_span_text(root, "tailwise.source_trace_id"), run.id));
    tw_rig_stop(rig);
}

Test(export, a_json_id_is_a_new_run_only_with_new_content)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_json_run first = tw_json_run_queue(rig, 1, TW_BAD_ANSWER);
    tw_await_runs(rig->back_end, &first.rebuilt, 1);
    tw_json_run_queue(rig, 1, TW_BAD_ANSWER);
    tw_json_run changed = tw_json_run_queue(rig, 1, "The Rhine, " TW_RIG_WRONG);
    tw_await_runs(rig->back_end, &changed.rebuilt, 1);
    tw_await_empty_queues(rig);
    cr_assert(tw_mock_count(rig->judge) == 2 && tw_back_end_repeats(rig->back_end) == 0);
    tw_rig_stop(rig);
}

Test(export, with_no_exporters_a_keep_is_only_logged)
{
    tw_rig *rig = tw_rig_start("exporters: []", TW_RIG_SCRIPTED_JUDGE);
    tw_json_run run = tw_json_run_queue(rig, 1, TW_BAD_ANSWER);
    const cJSON *line = tw_expect_decision(rig, run.id, 1, "keep", "above_threshold");
    cr_assert(cJSON_IsFalse(tw_json_get(line, "exported")));
    tw_rig_stop(rig);
}
