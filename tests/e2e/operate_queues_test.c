/* Looking at streams, and replaying and purging what they hold. */
#include "tests/e2e/operating.h"

#define DLQ(...) TW_NAMES("dlq", __VA_ARGS__)
#define STREAM(...) TW_NAMES("stream", __VA_ARGS__)

static tw_mock_reply be_away(void *context, tw_arena *arena, const tw_mock_request *request)
{
    (void)context, (void)arena, (void)request;
    return (tw_mock_reply){.status = 503};
}

static void replay_refused_exports(bool while_running)
{
    enum { RUNS = 4 };
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_back_end_answer(rig->back_end, 400);
    const tw_trace_id *ids = tw_send_bad_runs(rig, RUNS);
    const cJSON *letters = tw_await_at(rig, DLQ("ls"), "total", "4");
    tw_expect_at(rig, letters, "letters.0.reason", "given_up");
    tw_expect_at(rig, letters, "letters.0.replays_itself", "false");
    if (!while_running) tw_rig_shut_down(rig);

    const char *first = tw_test_trace_hex(&rig->arena, 1);
    const cJSON *letter = tw_operate_json(rig, DLQ("show", first));
    tw_expect_at(rig, letter, "headers.Tailwise-Exporter", "test");
    tw_expect_at(rig, tw_operate_json(rig, DLQ("ls", "exports", first)), "total", "1");
    tw_expect_at(rig, tw_operate_json(rig, DLQ("show", "exports", first)),
                 "headers.Tailwise-Trace-Id", first);
    tw_expect_at(rig, letter, "payload.final_answer", TW_BAD_ANSWER);
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("why", first)), "deliveries.0.state", "dead");
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("status")), "dead_letters.dead", "4");

    tw_expect_at(rig, tw_operate_json(rig, DLQ("ls", "-reason", "Given_Up")), "total", "4");
    tw_operate_refused(rig, "reason must be one of", DLQ("ls", "-reason", "givenup"));
    tw_operate_refused(rig, "cannot be listed", TW_NAMES("stream", "info", "spans"));

    tw_back_end_answer(rig->back_end, 200);
    tw_expect_at(rig, tw_operate_json(rig, DLQ("replay", "-exporter", "other")), "replayed", "0");
    tw_expect_at(rig, tw_operate_json(rig, DLQ("replay", "exports", "2")), "replayed", "1");
    tw_operate_refused(rig, "no such dead letter", DLQ("replay", "exports", "2"));
    tw_expect_at(rig, tw_operate_json(rig, DLQ("replay")), "replayed", "3");
    if (!while_running) tw_rig_launch(rig);
    tw_await_runs(rig->back_end, ids, RUNS);
    tw_await_at(rig, TW_NAMES("why", first), "deliveries.0.state", "delivered");
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("verify")), "ok", "true");
    tw_rig_stop(rig);
}

Test(operate_queues, refused_exports_are_replayed_by_a_running_engine)
{
    replay_refused_exports(true);
}

Test(operate_queues, refused_exports_are_replayed_on_a_stopped_store)
{
    replay_refused_exports(false);
}

Test(operate_queues, a_replayed_trace_is_not_taken_for_a_duplicate)
{
    tw_rig *rig = tw_rig_start("queue: {max_deliver: 1}", TW_RIG_SCRIPTED_JUDGE);
    tw_mock_script(rig->judge, be_away, NULL);
    tw_json_run run = tw_json_run_queue(rig, 1, TW_BAD_ANSWER);
    const cJSON *status = tw_await_at(rig, TW_NAMES("status"), "dead_letters.awaiting_replay", "1");
    tw_expect_at(rig, status, "judges.0.state", "failing");
    cr_assert(strstr(tw_at(status, "judges.0.last_error")->valuestring, "503"));
    tw_await_at(rig, TW_NAMES("why", run.id), "state", "dead_letter");
    tw_rig_shut_down(rig);

    tw_operate_json(rig, DLQ("replay", "traces"));
    tw_expect_at(rig, tw_operate_json(rig, STREAM("info", "traces")), "messages", "1");
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("why", run.id)), "state", "queued");
    tw_mock_script(rig->judge, tw_rig_judge_answer, NULL);
    tw_rig_launch(rig);
    tw_back_end_await(rig->back_end, run.rebuilt, TW_RUN_SPANS);
    tw_await_at(rig, TW_NAMES("status"), "judges.0.state", "ok");
    tw_rig_stop(rig);
}

/* One trace of spans and one of JSON, waiting for a judge that is away. */
static tw_rig *start_with_queued_traces(tw_json_run *run)
{
    tw_rig *rig = tw_rig_start("queue: {redelivery_backoff: [1h]}", TW_RIG_SCRIPTED_JUDGE);
    tw_mock_script(rig->judge, be_away, NULL);
    tw_rig_send_run(rig, 1, 2, TW_BAD_ANSWER);
    cr_assert(tw_mock_await(rig->judge, 1));
    *run = tw_json_run_queue(rig, 2, TW_BAD_ANSWER);
    tw_rig_await_metric(rig, "tailwise_errors_total", NULL, 2);
    return rig;
}

Test(operate_queues, a_queued_trace_is_shown_as_a_run_with_its_spans)
{
    tw_json_run run;
    tw_rig *rig = start_with_queued_traces(&run);
    const cJSON *list = tw_operate_json(rig, STREAM("get", "TAILWISE_TRACES", "-after", "1"));
    tw_expect_at(rig, list, "messages.0.trace_id", run.id);
    const cJSON *json = tw_operate_json(rig, STREAM("get", "traces", "2"));
    tw_expect_at(rig, json, "payload.final_answer", TW_BAD_ANSWER);
    tw_expect_at(rig, json, "payload.otlp_spans", "missing");

    const cJSON *message = tw_operate_json(rig, STREAM("get", "traces", "1"));
    tw_expect_at(rig, message, "headers.Tailwise-Trace-Id", tw_test_trace_hex(&rig->arena, 1));
    tw_expect_at(rig, message, "payload.final_answer", TW_BAD_ANSWER);
    tw_str spans;
    tw_trace trace = {0};
    cr_assert(tw_str_unbase64(
        &rig->arena, tw_json_text(&rig->arena, tw_at(message, "payload.otlp_spans")), &spans));
    tw_bundle_decode(&trace, &rig->arena, spans);
    cr_assert_eq(trace.span_count, 3);
    tw_operate_refused(rig, "holds no message 3", STREAM("get", "traces", "3"));
    tw_operate_refused(rig, "TAILWISE_TRACES_DLQ", STREAM("info", "tracez"));
    tw_rig_stop(rig);
}

Test(operate_queues, a_purged_trace_is_settled_and_can_be_sent_again)
{
    tw_json_run run;
    tw_rig *rig = start_with_queued_traces(&run);
    const char *id = tw_test_trace_hex(&rig->arena, 1);
    tw_operate_refused(rig, "2 messages of TAILWISE_TRACES", STREAM("purge", "traces"));
    tw_expect_at(rig, tw_operate_json(rig, STREAM("purge", "traces", "-yes")), "purged", "2");
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("why", id)), "state", "purged");
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("status")), "store.open_traces", "0");

    tw_mock_script(rig->judge, tw_rig_judge_answer, NULL);
    tw_json_run_queue(rig, 2, TW_BAD_ANSWER);
    tw_back_end_await(rig->back_end, run.rebuilt, TW_RUN_SPANS);
    tw_rig_send_span(rig, (tw_test_span){1, 9, .parent = 1});
    tw_back_end_await(rig->back_end, tw_test_trace_id(1), 4);
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("verify")), "ok", "true");
    tw_rig_stop(rig);
}

Test(operate_queues, a_purged_export_is_not_called_delivered)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_back_end_answer(rig->back_end, 400);
    tw_json_run run = tw_json_run_queue(rig, 1, TW_BAD_ANSWER);
    tw_await_at(rig, DLQ("ls"), "total", "1");
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("status")), "exporters.0.state", "failing");
    tw_operate_refused(rig, "add -yes", DLQ("purge"));
    tw_operate_refused(rig, "must be some text", DLQ("purge", "-yes", "-trace", ""));
    tw_operate_refused(rig, "not a dead-letter stream", DLQ("purge", "-yes", "exports_test"));
    tw_expect_at(rig, tw_operate_json(rig, DLQ("purge", "-yes")), "purged", "1");
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("why", run.id)), "deliveries.0.state",
                 "not_delivered");
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("verify")), "ok", "true");
    tw_rig_stop(rig);
}

Test(operate_queues, a_purge_goes_on_past_one_write)
{
    enum { RUNS = 5000 };
    tw_rig *rig = tw_rig_start(
        "policy: {random_floor: 1}\n"
        "exporters: [{name: test, endpoint: '$BACK_END', queue_size: 10, backoff: [1h]}]",
        TW_RIG_LOCAL_JUDGE);
    tw_back_end_answer(rig->back_end, 503);
    tw_buf spans = {0};
    for (uint64_t i = 1; i <= RUNS; i++) tw_test_run_add(&spans, i, 0, TW_GOOD_ANSWER);
    tw_rig_send(rig, &spans);
    tw_rig_await_metric(rig, "tailwise_decisions_total", NULL, RUNS);
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("status")), "totals.kept", "5000");
    tw_expect_at(rig, tw_operate_json(rig, DLQ("purge", "-yes", "-reason", "overflow")), "purged",
                 "4990");
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("verify")), "ok", "true");
    tw_rig_stop(rig);
}
