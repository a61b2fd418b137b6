#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tests/e2e/scenario.h"

#define RELOADED TW_NAMES("msg", "configuration reloaded")
#define REFUSED TW_NAMES("msg", "configuration not reloaded; the earlier one stays in force")
#define RELEASED TW_NAMES("msg", "replaced settings released")
#define RESTART "msg", "a changed setting needs a restart"
#define POLICIES(list) "otlp: {idle_timeout: 20ms}\ntail_sampling: {policies: [" list "]}\n"
#define SEINE_RULE "rules: [{name: seine, on_fail: keep, final_answer: {not_matches: Seine}}]\n"

static void hang_up(tw_rig *rig, const char *const *outcome)
{
    size_t before = tw_rig_count_lines(rig, outcome);
    cr_assert_eq(kill(rig->pid, SIGHUP), 0);
    tw_rig_await_lines(rig, outcome, before + 1);
}

/* With the listeners' ports at 0, as they were at the start. */
static void rewrite(tw_rig *rig, const char *yaml)
{
    pid_t pid = rig->pid;
    rig->pid = 0;
    tw_rig_configure(rig, yaml);
    rig->pid = pid;
}

static void reload(tw_rig *rig, const char *yaml)
{
    rewrite(rig, yaml);
    hang_up(rig, RELOADED);
}

static const cJSON *score(tw_rig *rig, uint64_t number, const char *answer)
{
    tw_http_reply reply =
        tw_rig_post(rig, "/v1/traces:score", tw_json_run_make(rig, number, answer).json);
    cr_assert_eq(reply.status, 200, "%s", reply.body.ptr);
    return tw_json_parse(&rig->arena, reply.body, NULL);
}

static void expect_rule(const cJSON *decision, const char *rule)
{
    cr_assert_str_eq(tw_json_get(decision, "rule")->valuestring, rule);
}

/* Sends a trace of one plain span. */
static void expect_span(tw_rig *rig, uint64_t trace, uint64_t duration_ms, const char *rule)
{
    tw_rig_send_span(rig,
                     (tw_test_span){trace, 1, .name = "op", .duration_ns = duration_ms * 1000000});
    expect_rule(tw_rig_await_decision(rig, tw_test_trace_hex(&rig->arena, trace)), rule);
}

Test(reload, takes_up_rules_thresholds_and_policies)
{
    tw_rig *rig = tw_rig_start("otlp: {idle_timeout: 20ms}", TW_RIG_SCRIPTED_JUDGE);
    expect_rule(score(rig, 1, TW_GOOD_ANSWER), "below_threshold");
    expect_rule(score(rig, 2, "The Thames"), "below_threshold");
    expect_span(rig, 1, 5, "no_policy");

    reload(rig, SEINE_RULE
           "policy: {keep_threshold: 0.01}\n" POLICIES("{name: all, type: always_sample}"));
    expect_rule(score(rig, 3, TW_GOOD_ANSWER), "keep_rule");
    tw_expect_decision(rig, tw_json_run_queue(rig, 4, "The Thames").id, 1, "keep",
                       "above_threshold");
    expect_span(rig, 2, 5, "policy");

    reload(rig, "otlp: {idle_timeout: 20ms}");
    expect_rule(score(rig, 5, TW_GOOD_ANSWER), "below_threshold");
    expect_span(rig, 3, 5, "no_policy");
    tw_rig_await_metric(rig, "tailwise_policy_votes_total", "\"all\"", 1);
    cr_assert_eq(tw_rig_metric(rig, "tailwise_config_reloads_total", "applied"), 2);
    cr_assert_eq(tw_rig_count_lines(rig, TW_NAMES(RESTART)), 0);
    tw_rig_stop(rig);
}

static void write_manifest(tw_rig *rig, const char *question)
{
    tw_rig_write(rig, "m.json",
                 tw_str_format(&rig->arena,
                               "{\"questions\": {\"answer_wrong\": {\"type\": \"noul\", "
                               "\"instructions\": \"%s\"}}}",
                               question));
}

static void expect_asked(tw_rig *rig, const char *question)
{
    size_t index = tw_mock_count(rig->judge);
    score(rig, index, TW_GOOD_ANSWER);
    tw_str body = tw_mock_request_at(rig->judge, index)->body;
    cr_assert(strstr(body.ptr, question), "%s", body.ptr);
}

Test(reload, reads_a_manifest_again_and_keeps_it_when_the_next_is_bad)
{
    tw_rig *rig =
        tw_rig_open("scorer: {manifest: m.json, reason_question: ''}", TW_RIG_SCRIPTED_JUDGE);
    write_manifest(rig, "Is it first?");
    tw_rig_launch(rig);
    write_manifest(rig, "Is it second?");
    expect_asked(rig, "Is it first?");
    hang_up(rig, RELOADED);
    expect_asked(rig, "Is it second?");
    tw_rig_write(rig, "m.json", TW_STR("{\"questions\": "));
    hang_up(rig, REFUSED);
    const cJSON *line = tw_rig_await_lines(rig, TW_NAMES("msg", "reload configuration"), 1);
    cr_assert(strstr(tw_json_get(line, "error")->valuestring, "m.json"));
    expect_asked(rig, "Is it second?");
    tw_rig_stop(rig);
}

static void expect_refusal(tw_rig *rig, const char *why)
{
    const char *const *problems = TW_NAMES("msg", "reload configuration", "kind", "invalid");
    size_t before = tw_rig_count_lines(rig, problems);
    hang_up(rig, REFUSED);
    const char *said =
        tw_json_get(tw_rig_await_lines(rig, problems, before + 1), "error")->valuestring;
    cr_assert(strstr(said, why), "%s", said);
    expect_rule(score(rig, before, TW_GOOD_ANSWER), "keep_rule");
}

Test(reload, a_bad_file_changes_nothing_and_says_why)
{
    tw_rig *rig = tw_rig_start(SEINE_RULE, TW_RIG_LOCAL_JUDGE);
    rewrite(rig, "rules: []\npolicy: {keep_threshold: 2}");
    expect_refusal(rig, "tailwise.yaml:2: policy.keep_threshold");
    rewrite(rig, POLICIES("{name: a, type: latncy}"));
    expect_refusal(rig, "latncy");
    rewrite(rig, "jevtraces: {mode: adaptive, api_key: k, base_url: '$BACK_END'}");
    expect_refusal(rig, "needs a restart");
    tw_rig_write(rig, "tailwise.yaml", TW_STR("rules: [\n"));
    expect_refusal(rig, "tailwise.yaml");
    cr_assert_eq(remove(rig->config_path), 0);
    expect_refusal(rig, "No such file");
    cr_assert_eq(mkfifo(rig->config_path, 0600), 0);
    expect_refusal(rig, "not a regular file");
    cr_assert_eq(tw_rig_metric(rig, "tailwise_config_reloads_total", "refused"), 6);
    tw_rig_stop(rig);
}

Test(reload, names_each_change_that_needs_a_restart_and_applies_the_rest)
{
    tw_rig *rig = tw_rig_start("server: {workers: 3}\nagents: {models: {old: {kind: none}}}\n"
                               "tail_sampling: {decision_wait: 1s, policies: []}",
                               TW_RIG_SCRIPTED_JUDGE);
    reload(rig, SEINE_RULE "agents: {models: {new: {kind: none}}}\nscorer: {model: s3cret}\n"
                           "tail_sampling: {decision_wait: 2s, policies: []}\nexporters: []");
    const char *const named[] = {"server.workers",    "agents.models.old",
                                 "agents.models.new", "scorer.model",
                                 "exporters",         "tail_sampling.decision_wait"};
    for (size_t i = 0; i < TW_COUNT(named); i++)
        cr_expect_eq(tw_rig_count_lines(rig, TW_NAMES(RESTART, "setting", named[i])), 1, "%s",
                     named[i]);
    cr_assert_eq(tw_rig_count_lines(rig, TW_NAMES(RESTART)), TW_COUNT(named));
    expect_rule(score(rig, 1, TW_GOOD_ANSWER), "keep_rule");
    tw_back_end_await_traces(rig->back_end, 1);
    score(rig, 2, "The Thames");
    cr_assert(!strstr(tw_mock_request_at(rig->judge, 0)->body.ptr, "s3cret"));
    tw_rig_stop(rig);
}

Test(reload, a_trace_with_its_judge_finishes_under_the_settings_it_started_with)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    reload(rig, "policy: {keep_threshold: 0.6}");
    tw_mock_hold(rig->judge, 0);
    tw_json_run early = tw_json_run_queue(rig, 1, TW_BAD_ANSWER);
    cr_assert(tw_mock_await(rig->judge, 1));
    reload(rig, "policy: {keep_threshold: 0.99}");
    tw_json_run late = tw_json_run_queue(rig, 2, TW_BAD_ANSWER);
    cr_assert(tw_mock_await(rig->judge, 2));
    cr_assert_eq(tw_rig_count_lines(rig, RELEASED), 0);
    tw_mock_release(rig->judge);
    tw_expect_decision(rig, early.id, 1, "keep", "above_threshold");
    tw_expect_decision(rig, late.id, 1, "drop", "below_threshold");
    tw_rig_await_lines(rig, RELEASED, 1);
    tw_rig_stop(rig);
}

static tw_mock_reply bill_a_thousand(void *context, tw_arena *arena, const tw_mock_request *request)
{
    (void)context, (void)arena, (void)request;
    return (tw_mock_reply){200, .body = TW_STR("{\"usage\":{\"input_tokens\":1000},"
                                               "\"answers\":{\"answer_wrong\":{\"noul\":0}}}")};
}

Test(reload, the_days_tokens_are_kept_and_saved)
{
    const char *yaml = "scorer: {max_tokens_per_day: 1500}";
    tw_rig *rig = tw_rig_start(yaml, TW_RIG_SCRIPTED_JUDGE);
    tw_mock_script(rig->judge, bill_a_thousand, NULL);
    for (uint64_t i = 0; i < 2; i++) {
        expect_rule(score(rig, i, TW_GOOD_ANSWER), "below_threshold");
        reload(rig, yaml);
    }
    expect_rule(score(rig, 2, TW_GOOD_ANSWER), "fallback");
    tw_rig_shut_down(rig);
    tw_rig_launch(rig);
    expect_rule(score(rig, 3, TW_GOOD_ANSWER), "fallback");
    tw_rig_stop(rig);
}

/* The local judge's opinion of an odd run after `usual` ordinary ones. */
static double opinion(uint64_t usual, bool with_reload)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_LOCAL_JUDGE);
    for (uint64_t i = 0; i < usual; i++) score(rig, i, TW_GOOD_ANSWER);
    if (with_reload) reload(rig, NULL);
    const cJSON *decision =
        score(rig, usual, "Perhaps 17 or 42 rivers, though Lyon has more of them");
    double p_keep = tw_json_real(tw_json_get(decision, "p_keep"), -1);
    tw_rig_stop(rig);
    return p_keep;
}

Test(reload, the_local_judge_remembers_its_agents)
{
    double informed = opinion(30, false);
    cr_assert_neq(opinion(0, false), informed);
    cr_assert_eq(opinion(30, true), informed);
}

#define LIMITER                                                            \
    "{name: few, type: and, and: {and_sub_policy: [{type: rate_limiting, " \
    "rate_limiting: {spans_per_second: 0, burst_capacity: 2}}]}}"

Test(reload, a_limiter_remembers_what_it_spent_wherever_it_moves)
{
    tw_rig *rig = tw_rig_start(POLICIES(LIMITER), TW_RIG_LOCAL_JUDGE);
    expect_span(rig, 1, 5, "policy");
    reload(rig, POLICIES("{name: slow, type: latency, latency: {threshold_ms: 9000}}, " LIMITER));
    expect_span(rig, 2, 5, "policy");
    expect_span(rig, 3, 5, "no_policy");
    tw_rig_stop(rig);
}

#define OUTLIER "{name: odd, type: outlier, outlier: {min_samples: 4, quantile: 0.5}}"

Test(reload, outlier_baselines_outlast_their_policy_and_a_restart)
{
    tw_rig *rig = tw_rig_start(POLICIES(OUTLIER), TW_RIG_LOCAL_JUDGE);
    for (uint64_t trace = 1; trace <= 4; trace++) {
        expect_span(rig, trace, 5, "no_policy");
        if (trace == 2) reload(rig, POLICIES(OUTLIER));
    }
    reload(rig, POLICIES(""));
    tw_rig_shut_down(rig);
    tw_rig_launch(rig);
    expect_span(rig, 5, 900, "no_policy");
    reload(rig, POLICIES(OUTLIER));
    expect_span(rig, 6, 900, "policy");
    tw_rig_stop(rig);
}

Test(reload, traffic_goes_on_through_many_and_each_edition_is_freed)
{
    enum { ROUNDS = 25, SPANS = 40 };
    const char *const editions[] = {POLICIES(OUTLIER ", " LIMITER) SEINE_RULE
                                    "budget: {share: 0.9}",
                                    POLICIES(LIMITER) "budget: {share: 0.9}"};
    tw_rig *rig = tw_rig_start(editions[0], TW_RIG_SCRIPTED_JUDGE);
    uint64_t traces = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        tw_buf request = {0};
        for (size_t i = 0; i < SPANS; i++)
            tw_test_span_add(&request, (tw_test_span){++traces, .id = 1});
        tw_test_run_add(&request, ++traces, 2, TW_BAD_ANSWER);
        tw_rig_send(rig, &request);
        tw_json_run_queue(rig, ++traces, TW_BAD_ANSWER);
        reload(rig, editions[round % 2]);
        score(rig, ++traces, TW_BAD_ANSWER);
        tw_rig_get(rig, round % 2 ? "/metrics" : "/readyz");
    }
    tw_rig_await_metric(rig, "tailwise_decisions_total", NULL, (double)traces);
    tw_rig_await_lines(rig, RELEASED, ROUNDS - 1);
    cr_assert_eq(tw_rig_metric(rig, "tailwise_decisions_total", NULL), (double)traces);
    tw_rig_stop(rig);
}
