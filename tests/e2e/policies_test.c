/* Policies that read runs or remember traces, and metrics per operation, in a running engine. */
#include "tests/e2e/scenario.h"

#define NO_JUDGE "scorer: {kind: none}\notlp: {idle_timeout: 50ms}\n"
#define POLICIES(list) "tail_sampling: {policies: [" list "]}\n"
#define ERRORS "{name: errors, type: status_code, status_code: {status_codes: [ERROR]}}"
#define REQUESTS "tailwise_operation_requests_total"
#define REPLY "tailwise_operation=\"reply\""

enum { ROOT = 1, NS_PER_MS = 1000000, FIRST_BYSTANDER = 1000 };

static tw_rig *rig;

static void expect(uint64_t trace, size_t count, const char *decision, const char *rule)
{
    tw_expect_decision(rig, tw_test_trace_hex(&rig->arena, trace), count, decision, rule);
}

/* Whatever went quiet before this trace has been looked at. */
static void await_bystander(void)
{
    static uint64_t trace = FIRST_BYSTANDER;
    tw_rig_send_span(rig, (tw_test_span){++trace, ROOT, .name = "GET /health"});
    expect(trace, 1, "drop", "no_policy");
}

static void send_root(uint64_t trace, const char *name, uint64_t ms)
{
    tw_rig_send_span(rig,
                     (tw_test_span){trace, ROOT, .name = name, .kind = "AGENT", .input = "Q?",
                                    .output = "A.", .start_ns = 1, .duration_ns = ms * NS_PER_MS});
}

static void send_tool(uint64_t trace, uint64_t id, tw_status status)
{
    tw_rig_send_span(rig, (tw_test_span){trace, id, ROOT, "lookup", .kind = "TOOL", .input = "{}",
                                         .output = "x", .status = status, .start_ns = id,
                                         .duration_ns = 1});
}

static void add_call(tw_buf *request, uint64_t trace, uint64_t id, const char *model,
                     const char *cached)
{
    tw_test_span_add(
        request, (tw_test_span){
                     trace, id, ROOT, "chat", .kind = "LLM", .start_ns = id, .duration_ns = 1,
                     .attributes = TW_NAMES("llm.model_name", model, "llm.token_count.prompt",
                                            "10000", "llm.token_count.completion", "1000",
                                            "llm.token_count.prompt_details.cache_read", cached)});
}

static void send_priced_run(uint64_t trace, const char *cached)
{
    tw_buf request = {0};
    add_call(&request, trace, 2, "small", "0");
    add_call(&request, trace, 3, "big-2025-01-01", cached);
    tw_test_span_add(&request, (tw_test_span){trace, ROOT, .name = "reply", .kind = "AGENT",
                                              .input = "Q?", .output = "A.", .start_ns = 1});
    tw_rig_send(rig, &request);
}

#define PRICES \
    "prices: {small: {input: 1, output: 2}, big: {input: 10, cached_input: 1, output: 30}}\n"

Test(policies, a_run_of_two_models_is_priced_for_the_policy_and_the_metrics)
{
    rig = tw_rig_start(NO_JUDGE PRICES POLICIES("{name: dear, type: cost, cost: {min_usd: 0.1}}"),
                       TW_RIG_LOCAL_JUDGE);
    send_priced_run(1, "0");
    send_priced_run(2, "9000");
    expect(1, 1, "keep", "policy");
    expect(2, 1, "drop", "no_policy");
    cr_expect_float_eq(tw_rig_metric(rig, "tailwise_operation_cost_usd_total", REPLY),
                       0.142 + 0.061, 1e-9);
    cr_expect_eq(tw_rig_metric(rig, "tailwise_operation_tokens_total", "\"input\""), 40000);
    cr_expect_eq(tw_rig_metric(rig, "tailwise_operation_cached_tokens_total", REPLY), 9000);
    tw_rig_stop(rig);
}

Test(policies, a_failed_tool_call_waits_for_its_retry)
{
    rig = tw_rig_start(NO_JUDGE POLICIES("{name: tools, type: tool_failure}"), TW_RIG_LOCAL_JUDGE);
    send_tool(1, 2, TW_STATUS_ERROR);
    send_tool(2, 2, TW_STATUS_ERROR);
    await_bystander();
    send_tool(1, 3, TW_STATUS_OK);
    send_root(1, "reply", 5);
    send_root(2, "reply", 5);
    expect(1, 1, "drop", "no_policy");
    expect(2, 1, "keep", "policy");
    tw_rig_stop(rig);
}

Test(policies, outliers_are_per_operation_and_survive_a_restart)
{
    enum { SAMPLES = 10 };
    rig = tw_rig_start(
        NO_JUDGE POLICIES("{name: slow, type: outlier, outlier: {quantile: 0.9, min_samples: 10}}"),
        TW_RIG_LOCAL_JUDGE);
    for (uint64_t i = 1; i <= SAMPLES; i++) {
        send_root(i, "reply", 100 * i);
        send_root(100 + i, "check", 9000);
    }
    tw_rig_await_metric(rig, REQUESTS, NULL, 2 * SAMPLES);
    cr_expect_eq(tw_rig_metric(rig, "tailwise_decisions_total", "\"keep\""), 0);
    tw_rig_shut_down(rig);
    tw_rig_launch(rig);
    send_root(201, "reply", 5000);
    send_root(202, "check", 9000);
    send_root(203, "new", 60000);
    expect(201, 1, "keep", "policy");
    expect(202, 1, "drop", "no_policy");
    expect(203, 1, "drop", "no_policy");
    tw_rig_stop(rig);
}

Test(policies, a_trace_is_counted_once_however_often_it_is_looked_at)
{
    rig = tw_rig_start(NO_JUDGE PRICES POLICIES(ERRORS), TW_RIG_LOCAL_JUDGE);
    send_tool(1, 2, TW_STATUS_OK);
    await_bystander();
    send_root(1, "reply", 2000);
    expect(1, 1, "drop", "no_policy");
    send_tool(1, 3, TW_STATUS_OK);
    expect(1, 2, "drop", "no_policy");

    /* This one is kept before its root names its operation. */
    tw_buf request = {0};
    add_call(&request, 2, 4, "big", "0");
    tw_rig_send(rig, &request);
    send_tool(2, 2, TW_STATUS_ERROR);
    expect(2, 1, "keep", "policy");
    send_root(2, "reply", 3000);
    tw_back_end_await(rig->back_end, tw_test_trace_id(2), 3);
    send_tool(2, 3, TW_STATUS_OK);
    tw_back_end_await(rig->back_end, tw_test_trace_id(2), 4);
    await_bystander();

    cr_expect_eq(tw_rig_metric(rig, REQUESTS, REPLY), 2);
    cr_expect_eq(tw_rig_metric(rig, REQUESTS, NULL), 4);
    cr_expect_eq(tw_rig_metric(rig, "tailwise_operation_errors_total", REPLY), 1);
    cr_expect_eq(tw_rig_metric(rig, "tailwise_operation_duration_seconds_sum", REPLY), 5);
    cr_expect_float_eq(tw_rig_metric(rig, "tailwise_operation_cost_usd_total", REPLY), 0.13, 1e-9);
    tw_rig_stop(rig);
}

Test(policies, span_ingest_does_not_wait_for_decision_wait)
{
    rig = tw_rig_start("scorer: {kind: none}\ntail_sampling: {decision_wait: 30m, "
                       "sampling_strategy: span-ingest, policies: [" ERRORS "]}",
                       TW_RIG_LOCAL_JUDGE);
    send_tool(1, 2, TW_STATUS_ERROR);
    expect(1, 1, "keep", "policy");
    tw_rig_stop(rig);
}

Test(policies, the_example_for_agent_runs_passes_its_cases)
{
    rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    tw_rig_result result =
        tw_rig_run(rig, TW_NAMES("test", TW_SOURCE_DIR "/docs/examples/agent-runs.cases.yaml"));
    cr_expect_eq(result.status, 0, "%s%s", result.out.ptr, result.err.ptr);
    cr_expect(strstr(result.out.ptr, "8 of 8 cases passed"), "%s", result.out.ptr);
    tw_rig_stop(rig);
}
