/* The configuration, rules and `tailwise test`, through the real binary. */
#include <unistd.h>

#include "tests/e2e/rig.h"

#define EXAMPLES TW_SOURCE_DIR "/docs/examples/"

static void expect_text(tw_str output, const char *text)
{
    cr_expect(strstr(output.ptr, text), "no \"%s\" in:\n%s", text, output.ptr);
}

Test(configuration, check_lists_every_problem_with_its_line)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    tw_rig_write(rig, "bad.yaml",
                 TW_STR("server:\n"
                        "  wokers: 4\n"
                        "policy: {keep_threshold: 2}\n"
                        "rules:\n"
                        "  - name: shape\n"
                        "    final_answer:\n"
                        "      json_schema: {requird: [a]}\n"
                        "tail_sampling:\n"
                        "  policies: [{name: slow, type: latncy}]\n"
                        "scorer: {kind: lokal}\n"));
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("-check", "-config", "bad.yaml"));
    cr_expect_eq(result.status, 1);
    expect_text(result.err, "has 5 problems");
    expect_text(result.err, "bad.yaml:2: unknown key server.wokers; did you mean \"workers\"?");
    expect_text(result.err, "bad.yaml:3: policy.keep_threshold is 2");
    expect_text(result.err, "bad.yaml:7: rules[0](shape).final_answer.json_schema");
    expect_text(result.err, "bad.yaml:9: tail_sampling.policies[0]");
    expect_text(result.err, "bad.yaml:10: scorer.kind");

    result = tw_rig_run(rig, TW_NAMES("-check", "-config", "absent.yaml"));
    cr_expect_eq(result.status, 1);
    expect_text(result.err, "cannot open absent.yaml");
    tw_rig_stop(rig);
}

Test(configuration, check_accepts_a_file_saved_on_windows_and_creates_nothing)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    tw_rig_write(rig, "good.yaml", TW_STR("\xEF\xBB\xBFqueue:\r\n\r\n  store_dir: unmade\r\n"));
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("--check", "--config", "good.yaml"));
    cr_expect_eq(result.status, 0, "%s", result.err.ptr);
    expect_text(result.out, "the configuration is valid");
    cr_expect_neq(access(tw_str_format(&rig->arena, "%s/unmade", rig->dir).ptr, F_OK), 0);
    tw_rig_stop(rig);
}

Test(configuration, the_example_cases_pass)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("test", EXAMPLES "tail-sampling.cases.yaml"));
    cr_expect_eq(result.status, 0, "%s%s", result.out.ptr, result.err.ptr);
    expect_text(result.out, "6 of 6 cases passed\n"
                            "policies that never matched: ordinary-control-group\n");
    result = tw_rig_run(rig, TW_NAMES("test", "-json", EXAMPLES "rules.cases.yaml"));
    cr_expect_eq(result.status, 0, "%s%s", result.out.ptr, result.err.ptr);
    expect_text(result.out, "{\"cases\":4,\"failed\":0,\"policies_never_matched\":[],"
                            "\"rules_never_fired\":[]}\n");
    tw_rig_stop(rig);
}

Test(configuration, test_fails_on_a_miss_and_says_what_differs)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    tw_rig_write(
        rig, "cases.yaml",
        TW_STR("cases:\n"
               "- name: renamed\n"
               "  spans: [{name: a, attributes: {tool.failed: true}}]\n"
               "  expect: {verdict: keep, policies: [failed-tool-call]}\n"
               "- {name: extra, spans: [{name: a, status: error}], expect: {policies: []}}"));
    const char *config = EXAMPLES "tail-sampling.yaml";
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("test", "-config", config, "cases.yaml"));
    cr_expect_eq(result.status, 1);
    expect_text(result.out, "FAIL  renamed: drop (no_policy)");
    expect_text(result.out, "verdict: expected keep, got drop");
    expect_text(result.out, "policies: expected [], got [workflow-errors]");
    expect_text(result.out, "never matched: failed-tool-call, expensive-request");

    tw_rig_write(rig, "cases.yaml",
                 TW_STR("cases:\n"
                        "- {name: a, spans: [{name: a}]}\n"
                        "- {name: b, spans: [{name: a, parent: z}], expect: {verdict: drop}}\n"
                        "- {name: c, expect: {verdict: drop}}\n"));
    result = tw_rig_run(rig, TW_NAMES("test", "cases.yaml"));
    cr_expect_eq(result.status, 1);
    expect_text(result.err, "cases.yaml:2: cases[0]: expect needs");
    expect_text(result.err, "cases.yaml:3: cases[1]: spans[0]: no earlier span is named \"z\"");
    expect_text(result.err, "cases.yaml:4: cases[2]: give exactly one of");
    tw_rig_stop(rig);
}

Test(configuration, chance_keeps_no_case_that_has_the_default_id)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    tw_rig_write(
        rig, "chance.yaml",
        TW_STR("policy: {keep_threshold: 1, random_floor: 0.99}\n"
               "tail_sampling:\n"
               "  policies:\n"
               "  - {name: p, type: probabilistic, probabilistic: {sampling_percentage: 99}}"));
    tw_rig_write(rig, "run.json",
                 TW_STR("{\"trace_id\":\"a\",\"question\":\"q\",\"final_answer\":\"a\"}"));
    tw_rig_write(
        rig, "cases.yaml",
        TW_STR("config: chance.yaml\n"
               "cases:\n"
               "- {name: a, spans: [{name: a}], expect: {verdict: drop}}\n"
               "- {name: b, run: {question: q, final_answer: a}, expect: {verdict: drop}}\n"
               "- {name: c, file: run.json, expect: {rule: random_floor}}\n"
               "- name: d\n"
               "  trace_id: 0af7651916cd43dd8448eb211c80319c\n"
               "  spans: [{name: a}]\n"
               "  expect: {policies: [p]}\n"));
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("test", "cases.yaml"));
    cr_expect_eq(result.status, 0, "%s%s", result.out.ptr, result.err.ptr);
    tw_rig_stop(rig);
}

static tw_str marked_text(tw_rig *rig, uint64_t trace, size_t span_count, const char *key)
{
    const tw_span *root =
        tw_marked_span(tw_back_end_await(rig->back_end, tw_test_trace_id(trace), span_count));
    cr_assert(root);
    return tw_str_copy(&rig->arena, tw_test_span_text(root, key));
}

Test(configuration, a_keep_rule_exports_the_run_without_asking_the_judge)
{
    tw_rig *rig = tw_rig_start("rules:\n"
                               "- name: shape\n"
                               "  on_fail: keep\n"
                               "  final_answer: {json_schema: {required: [status]}}\n",
                               TW_RIG_SCRIPTED_JUDGE);
    tw_rig_send_run(rig, 1, 1, "{\"order\": 7}");
    cr_expect_str_eq(marked_text(rig, 1, 2, "eval.rule").ptr, "keep_rule");
    cr_expect_str_eq(marked_text(rig, 1, 2, "eval.reason").ptr,
                     "The final answer does not match the schema: at '': missing property "
                     "'status'.");
    for (size_t i = 0; i < tw_mock_count(rig->judge); i++)
        cr_expect_null(strstr(tw_mock_request_at(rig->judge, i)->body.ptr, "order"));

    tw_rig_send_run(rig, 2, 1, "{\"status\": \"sent\"}");
    const cJSON *decision = tw_rig_await_decision(rig, tw_test_trace_hex(&rig->arena, 2));
    cr_expect(tw_json_text_is(tw_json_get(decision, "rule"), "below_threshold"));
    tw_rig_stop(rig);
}

Test(configuration, variables_reach_the_engine_and_their_secrets_stay_out_of_the_log)
{
    tw_rig *rig = tw_rig_open("exporters:\n"
                              "- {name: own, headers: {X-Team: a}, headers_env: HEADERS}\n"
                              "tail_sampling:\n"
                              "  decision_wait: ${env:WAIT}\n"
                              "  policies:\n"
                              "  - name: all-${env:STAGE:-dev}\n"
                              "    type: always_sample\n",
                              TW_RIG_LOCAL_JUDGE);
    tw_rig_set_env(rig, "TAILWISE_EXPORT_ENDPOINT", tw_back_end_url(rig->back_end));
    tw_rig_set_env(rig, "TAILWISE_STORE_DIR", "moved");
    tw_rig_set_env(rig, "HEADERS", "Authorization=Bearer%20hush-hush");
    tw_rig_set_env(rig, "WAIT", "100ms");
    tw_rig_launch(rig);
    tw_rig_send_span(rig, (tw_test_span){.trace = 1, .id = 1});
    cr_expect_str_eq(marked_text(rig, 1, 1, "tailsampling.policy").ptr, "all-dev");
    const tw_mock_request *request = tw_mock_request_at(tw_back_end_mock(rig->back_end), 0);
    cr_expect_str_eq(tw_mock_header(request, "Authorization"), "Bearer hush-hush");
    cr_expect_str_eq(tw_mock_header(request, "X-Team"), "a");
    cr_expect_eq(access(tw_str_format(&rig->arena, "%s/moved", rig->dir).ptr, F_OK), 0);

    tw_rig_shut_down(rig);
    cr_assert_eq(tw_rig_count_lines(rig, TW_NAMES("msg", "exporter configured")), 1);
    for (size_t i = 0; i < rig->line_count; i++)
        cr_expect_null(strstr(tw_json_print(&rig->arena, rig->lines[i]).ptr, "hush"));
    tw_rig_stop(rig);
}

Test(configuration, operating_a_store_takes_none_of_the_engines_variables)
{
    tw_rig *rig =
        tw_rig_open("exporters: [{name: own, endpoint: $BACK_END, headers_env: HEADERS}]\n"
                    "server: {ingest_token_env: INGEST}\n"
                    "tail_sampling: {decision_wait: '${env:WAIT}', policies: "
                    "[{name: all, type: always_sample}]}\n",
                    TW_RIG_LOCAL_JUDGE);
    tw_names bare = rig->environment;
    tw_rig_set_env(rig, "HEADERS", "Authorization=hush");
    tw_rig_set_env(rig, "INGEST", "sesame");
    tw_rig_set_env(rig, "WAIT", "100ms");
    tw_rig_launch(rig);
    rig->environment = bare;
    tw_rig_result status = tw_rig_run(rig, TW_NAMES("status", "-config", rig->config_path));
    cr_expect(status.status == 0 && strstr(status.out.ptr, "running"), "%s", status.err.ptr);
    cr_expect_eq(tw_rig_run(rig, TW_NAMES("-check", "-config", rig->config_path)).status, 1);
    tw_rig_stop(rig);
}
