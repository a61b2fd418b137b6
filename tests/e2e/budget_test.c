#include "tests/e2e/scenario.h"

#define CONTROL_GROUP                                                             \
    "scorer: {kind: none}\notlp: {idle_timeout: 50ms, root_wait: 3s}\n"           \
    "tail_sampling: {policies: [{name: all, type: probabilistic, probabilistic: " \
    "{sampling_percentage: 100}}]}\n"
#define DECISIONS "tailwise_decisions_total"

static void send_traces(tw_rig *rig, uint64_t first, size_t count, tw_status status)
{
    tw_buf request = {0};
    for (uint64_t i = first; i < first + count; i++)
        tw_test_span_add(&request, (tw_test_span){i, 1, .name = "GET /", .status = status});
    tw_rig_send(rig, &request);
    tw_rig_await_metric(rig, DECISIONS, NULL, (double)(first + count - 1));
}

Test(budget, a_share_sheds_the_control_group_but_never_errors)
{
    tw_rig *rig = tw_rig_start(CONTROL_GROUP "budget: {share: 0.1}", TW_RIG_LOCAL_JUDGE);
    const char *const *incidents = TW_NAMES("component", "budget");
    send_traces(rig, 1, 300, TW_STATUS_OK);
    double kept = tw_rig_metric(rig, DECISIONS, "\"keep\"");
    cr_expect(kept >= 30 && kept <= 34, "%g", kept);
    cr_expect_eq(tw_rig_metric(rig, DECISIONS, "\"over_budget\""), 300 - kept);
    cr_expect_eq(tw_rig_metric(rig, "tailwise_budget_shed_total", NULL), 300 - kept);
    cr_expect_eq(tw_rig_count_lines(rig, incidents), 0);

    send_traces(rig, 301, 100, TW_STATUS_ERROR);
    cr_expect_eq(tw_back_end_await_traces(rig->back_end, (size_t)kept + 100)->count, kept + 100);
    cr_expect_eq(tw_rig_count_lines(rig, incidents), 1);
    cr_expect_gt(tw_rig_metric(rig, "tailwise_budget_overruns_total", "budget.share"), 0);
    tw_rig_stop(rig);
}

Test(budget, a_late_error_brings_back_a_trace_that_gave_way)
{
    tw_rig *rig = tw_rig_start(CONTROL_GROUP "budget: {bytes_per_second: 1}", TW_RIG_LOCAL_JUDGE);
    send_traces(rig, 1, 1, TW_STATUS_OK);
    send_traces(rig, 2, 1, TW_STATUS_OK);
    tw_expect_decision(rig, tw_test_trace_hex(&rig->arena, 2), 1, "drop", "over_budget");
    tw_rig_send_span(rig, (tw_test_span){1, 2, 1, .name = "late"});
    tw_rig_send_span(rig, (tw_test_span){2, 2, 1, .name = "late", .status = TW_STATUS_ERROR});
    tw_back_end_await(rig->back_end, tw_test_trace_id(1), 2);
    tw_back_end_await(rig->back_end, tw_test_trace_id(2), 2);
    tw_rig_stop(rig);
}

Test(budget, an_early_keep_without_room_waits_and_a_crashed_run_is_never_shed)
{
    tw_rig *rig = tw_rig_start(CONTROL_GROUP "budget: {bytes_per_second: 1}", TW_RIG_LOCAL_JUDGE);
    send_traces(rig, 1, 1, TW_STATUS_OK);
    for (uint64_t trace = 2; trace <= 3; trace++)
        tw_rig_send_span(rig, (tw_test_span){trace, 2, 1, "search", .kind = "TOOL", .input = "{}",
                                             .output = "x"});
    tw_rig_await_metric(rig, "tailwise_policy_votes_total", NULL, 3);
    tw_rig_send_span(rig, (tw_test_span){2, 1, .kind = "AGENT", .input = "Q?", .output = "A."});
    tw_expect_decision(rig, tw_test_trace_hex(&rig->arena, 2), 1, "drop", "over_budget");
    tw_expect_decision(rig, tw_test_trace_hex(&rig->arena, 3), 1, "keep", "policy");
    cr_expect_eq(tw_rig_metric(rig, "tailwise_budget_shed_total", NULL), 1);
    tw_rig_stop(rig);
}

Test(budget, a_judge_that_keeps_everything_leaves_the_worst)
{
    enum { RUNS = 200, ONE_IN = 25 };
    tw_rig *rig =
        tw_rig_start("policy: {keep_threshold: 0}\nbudget: {share: 0.05}", TW_RIG_SCRIPTED_JUDGE);
    for (uint64_t i = 1; i <= RUNS; i++)
        tw_json_run_queue(rig, i, i % ONE_IN ? TW_GOOD_ANSWER : TW_BAD_ANSWER);
    tw_rig_await_lines(rig, TW_DECISIONS, RUNS);
    for (uint64_t i = ONE_IN; i <= RUNS; i += ONE_IN)
        tw_expect_decision(rig, tw_json_run_make(rig, i, TW_BAD_ANSWER).id, 1, "keep",
                           "above_threshold");
    cr_expect_leq(tw_rig_metric(rig, DECISIONS, "\"keep\""), RUNS * 0.05 + 5);
    tw_rig_stop(rig);
}
