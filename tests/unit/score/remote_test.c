/* Calls to a System One judge: the wire, each class of failure, spend and readiness. */
#include <math.h>
#include <stdlib.h>

#include "score/judge/spend.h"
#include "tests/unit/score/fixture.h"

TestSuite(remote, .fini = score_fixture_release);

#define WRONG                                                         \
    {                                                                 \
        .body = score_reply("answer_wrong=0.9 why_wrong:unsupported") \
    }

Test(remote, one_call_carries_the_key_the_slice_and_every_question)
{
    setenv("JEV_API_KEY", "key-1\n", 1);
    tw_scorer_options *options = score_options("jev");
    tw_mock *judge = SCRIPT(
        &options->judge,
        {.body = "{'model':'jev-1.14.0','latency_ms':12.5,'usage':{'input_tokens':412},'answers':{"
                 "'why_wrong':{'choice':'unsupported'},'unsupported_answer':{'noul':7},"
                 "'surprise':{'noul':1},'answer_wrong':{'noul':0.91}}}"});
    tw_scorer *scorer = score_open(options);
    const tw_run *run = score_run("{'question':'Charge 4111111111111111','final_answer':'No.'}");
    const tw_decision *decision = score_decide(scorer, run);
    cr_assert(decision->keep && decision->p_keep == 0.91 && decision->answer_count == 1);
    cr_assert(decision->latency_ms == 12.5 && decision->input_tokens == 412 && !decision->trimmed);
    assert_text(decision->model, "jev-1.14.0");
    assert_text(decision->cause, "unsupported");

    const tw_mock_request *request = tw_mock_request_at(judge, 0);
    cr_assert_eq(tw_mock_count(judge), 1);
    cr_assert_str_eq(request->path, "/v1/systemone");
    cr_assert_str_eq(tw_mock_header(request, "Authorization"), "Bearer key-1");
    cr_assert_eq(cJSON_GetArraySize(score_request(0)), 3);
    cr_assert(tw_json_text_is(tw_json_get(score_request(0), "model"), "jev-latest"));
    cr_assert_eq(cJSON_GetArraySize(tw_json_get(score_request(0), "questions")), 7);
    assert_text(score_state(0), tw_scorer_slice(scorer, &score_arena, run).ptr);
    assert_holds(score_state(0), "Charge [card-1]\n");
}

Test(remote, each_way_of_saying_too_long_gets_a_shorter_state)
{
    static const score_step refusals[] = {
        {.status = 400, .body = "{'detail':{'error_type':'max_tokens_exceeded'}}"},
        {.status = 413, .body = "<html>Too Large</html>"},
        {.status = 422, .body = "{'detail':'state has 70,000 tokens; the limit is 65,536'}"},
        {.status = 400, .body = "{'error':{'type':'exceed_context_size_error'}}"},
        {.status = 500, .body = "{'error':{'message':'input is too large to process'}}"},
        {.status = 400, .body = "{'error':'question 1 does not fit; input is never truncated'}"},
        {.status = 400, .body = "{'error':{'message':'The maximum context length is 4096'}}"},
    };
    tw_run *run = score_plain_run();
    run->final_answer = score_repeat("word ", 2000);
    for (size_t i = 0; i < TW_COUNT(refusals); i++) {
        tw_scorer_options *options = score_options("kev");
        score_step once = refusals[i];
        once.times = 1;
        SCRIPT(&options->judge, once, WRONG);
        const tw_decision *decision = score_queued(score_open(options), run).decision;
        cr_assert(decision && decision->rule == TW_RULE_ABOVE_THRESHOLD, "%s", once.body);
        cr_assert(decision->trimmed);
        cr_assert_eq(score_state(2 * i + 1).len, score_state(2 * i).len / 2);
    }
}

Test(remote, a_judge_for_which_nothing_is_short_enough_leaves_it_to_the_local_one)
{
    tw_scorer_options *options = score_options("kev");
    tw_mock *judge = SCRIPT(&options->judge, {.status = 413});
    tw_run *run = score_plain_run();
    run->final_answer = score_repeat("word ", 20000);
    const tw_decision *decision = score_queued(score_open(options), run).decision;
    cr_assert(decision && decision->rule == TW_RULE_FALLBACK);
    cr_assert_eq(score_state(0).len, 24000);
    cr_assert_eq(score_state(tw_mock_count(judge) - 1).len, 256);
}

Test(remote, a_state_that_the_server_cut_is_marked)
{
    for (const char *const *sign = TW_NAMES("'truncated':true", "'usage':{'truncated':true}");
         *sign; sign++) {
        tw_scorer_options *options = score_options("laya");
        SCRIPT(&options->judge,
               {.body =
                    tw_str_format(&score_arena, "{%s,'answers':{'answer_wrong':{'noul':0}}}", *sign)
                        .ptr});
        cr_assert(score_decide(score_open(options), score_plain_run())->trimmed);
    }
}

Test(remote, laya_is_told_of_a_wider_window)
{
    tw_scorer_options *options = score_options("laya");
    SCRIPT(&options->judge, WRONG);
    score_decide(score_open(options), score_plain_run());
    options->judge.max_state_bytes = 6000;
    score_decide(score_open(options), score_plain_run());
    cr_assert_null(tw_json_get(score_request(0), "max_len"));
    cr_assert_eq(tw_json_real(tw_json_get(score_request(1), "max_len"), 0), 2128);
}

Test(remote, a_wrong_setting_decides_nothing_and_is_unready_until_mended)
{
    static const struct {
        unsigned status;
        const char *body, *named;
    } faults[] = {
        {401, "{'detail':{'message':'bad key key-1'}}",
         "API key in JEV_API_KEY: HTTP 401: bad key [key]"},
        {403, "", "API key"},
        {402, "{'detail':{'error_type':'billing_error'}}", "no credit"},
        {429, "{'error':{'code':'insufficient_quota'}}", "no credit"},
        {400, "{'detail':{'error_type':'api_usage_error','message':'no'}}", "\"jev-latest\""},
        {400, "{'detail':'a choice takes at most 255 options'}", "scorer.manifest"},
        {422, "{'detail':[{'loc':['body','x'],'msg':'Field required','input':'state too long'}]}",
         "body x Field required"},
        {404, "{'error':'model nimble not found'}", "check scorer.model"},
        {404, "{'detail':'Not Found'}", "check scorer.endpoint"},
        {301, "", "check scorer.endpoint"},
        {501, "{'error':{'message':'not a decision model'}}", "check scorer.model"},
        {200, "{'choices':[]}", "use kind openai"},
    };
    setenv("JEV_API_KEY", "key-1", 1);
    for (size_t i = 0; i < TW_COUNT(faults); i++) {
        tw_scorer_options *options = score_options("jev");
        tw_mock *judge =
            SCRIPT(&options->judge, {.status = faults[i].status, .body = faults[i].body});
        tw_scorer *scorer = score_open(options);
        size_t before = tw_mock_count(judge);
        tw_judged judged = score_now(scorer, score_plain_run());
        cr_assert(!judged.decision && judged.error.kind == TW_MISCONFIGURED, "%s", faults[i].body);
        cr_assert_eq(tw_mock_count(judge), before + 1, "asking again would not help");
        assert_holds(tw_str_of(judged.error.message), faults[i].named);
        tw_error problem = score_readiness(scorer);
        cr_assert_str_eq(problem.message, judged.error.message);
        SCRIPT(&options->judge, WRONG);
        cr_assert_eq(score_readiness(scorer).kind, TW_OK);
    }
}

Test(remote, readiness_never_waits_for_a_turn)
{
    tw_scorer_options *options = score_options("kev");
    tw_mock *judge = SCRIPT(&options->judge, {.status = 402});
    options->judge.max_requests_per_second = 0.001;
    tw_scorer *scorer = score_open(options);
    score_queued(scorer, score_plain_run());
    cr_assert_eq(score_readiness(scorer).kind, TW_MISCONFIGURED);
    cr_assert_eq(tw_mock_count(judge), 1);
}

Test(remote, a_refusal_of_one_run_is_decided_locally)
{
    tw_scorer_options *options = score_options("kev");
    SCRIPT(&options->judge,
           {.status = 400, .body = "{'detail':'invalid UTF-8','input':'unknown model question'}"});
    tw_scorer *scorer = score_open(options);
    const tw_decision *decision = score_queued(scorer, score_plain_run()).decision;
    cr_assert(decision && decision->rule == TW_RULE_FALLBACK && !isnan(decision->p_keep));
    assert_text(decision->model, "local");
    assert_holds(decision->reason, "could not score this run");
    cr_assert_eq(score_readiness(scorer).kind, TW_OK);
}

Test(remote, an_outage_costs_a_queued_trace_one_call_and_score_its_retries)
{
    static const score_step outages[] = {{.status = 503, .body = "context length of the queue"},
                                         {.status = 529},
                                         {.status = 429},
                                         {.status = 408},
                                         {.body = "<html>"},
                                         {.body = "{'answers':{}}"},
                                         {.body = "{'answers':{'answer_wrong':{'noul':1.5}}}"}};
    for (size_t i = 0; i < TW_COUNT(outages); i++) {
        tw_scorer_options *options = score_options("kev");
        tw_mock *judge = SCRIPT(&options->judge, outages[i]);
        tw_scorer *scorer = score_open(options);
        tw_judged judged = score_queued(scorer, score_plain_run());
        cr_assert(!judged.decision && judged.error.kind == TW_UNAVAILABLE, "case %zu", i);
        cr_assert_eq(tw_mock_count(judge), 5 * i + 1);
        cr_assert_eq(score_decide(scorer, score_plain_run())->rule, TW_RULE_FALLBACK);
        cr_assert_eq(tw_mock_count(judge), 5 * i + 5);
    }
}

Test(remote, a_judge_that_never_answers_times_out)
{
    tw_scorer_options *options = score_options("kev");
    tw_mock_hold(SCRIPT(&options->judge, WRONG), 0);
    options->judge.timeout_ms = 50;
    cr_assert_eq(score_queued(score_open(options), score_plain_run()).error.kind, TW_TIMEOUT);
}

static void store_outcome(void *outcome, const tw_judged *judged)
{
    *(tw_judged *)outcome = *judged;
}

Test(remote, a_shutdown_is_an_error_and_never_a_fallback)
{
    tw_scorer_options *options = score_options("kev");
    tw_mock_hold(SCRIPT(&options->judge, WRONG), 0);
    options->judge.max_retries = 0;
    tw_http *http = tw_http_open();
    tw_case subject = {.run = score_plain_run()};
    tw_judged judged = {0};
    tw_scorer_ask(score_open(options), http, &score_arena, &subject, true, store_outcome, &judged);
    tw_http_close(http);
    cr_assert(!judged.decision && judged.error.kind == TW_UNAVAILABLE);
}

Test(remote, a_short_retry_after_is_waited_out)
{
    tw_scorer_options *options = score_options("kev");
    SCRIPT(&options->judge, {.times = 1, .status = 429, .header = {"retry-after-ms", "300"}},
           WRONG);
    tw_scorer *scorer = score_open(options);
    double started = tw_clock_seconds();
    cr_assert_eq(score_decide(scorer, score_plain_run())->rule, TW_RULE_ABOVE_THRESHOLD);
    cr_assert_geq(tw_clock_seconds() - started, 0.3);
}

Test(remote, a_long_retry_after_holds_back_every_trace)
{
    tw_scorer_options *options = score_options("kev");
    tw_mock *judge = SCRIPT(&options->judge, {.status = 429, .header = {"Retry-After", "600"}});
    tw_scorer *scorer = score_open(options);
    cr_assert_eq(score_queued(scorer, score_plain_run()).retry_after_ms, 600000);
    cr_assert_gt(score_queued(scorer, score_plain_run()).retry_after_ms, 500000);
    cr_assert_eq(score_decide(scorer, score_plain_run())->rule, TW_RULE_FALLBACK);
    cr_assert_eq(tw_mock_count(judge), 1);
}

Test(remote, requests_keep_to_the_rate)
{
    tw_scorer_options *options = score_options("kev");
    SCRIPT(&options->judge, WRONG);
    options->judge.max_requests_per_second = 20;
    tw_scorer *scorer = score_open(options);
    double started = tw_clock_seconds();
    for (int i = 0; i < 5; i++) score_decide(scorer, score_plain_run());
    cr_assert_geq(tw_clock_seconds() - started, 0.199);
}

Test(remote, idle_time_earns_no_burst_and_a_new_day_has_new_tokens)
{
    tw_spend spend;
    tw_spend_init(&spend, 0.5, 100);
    cr_assert_eq(tw_spend_book_turn_ms(&spend, (tw_mono){1000}), 0);
    cr_assert_eq(tw_spend_book_turn_ms(&spend, (tw_mono){1500}), 1500);
    cr_assert_eq(tw_spend_book_turn_ms(&spend, (tw_mono){90000}), 0);
    cr_assert_eq(tw_spend_book_turn_ms(&spend, (tw_mono){90000}), 2000);
    const tw_wall evening = {86399999}, midnight = {86400000};
    tw_spend_add_tokens(&spend, 100, evening);
    cr_assert(tw_spend_exhausted(&spend, evening));
    cr_assert_not(tw_spend_exhausted(&spend, midnight));
    tw_spend_add_tokens(&spend, 99, midnight);
    cr_assert_not(tw_spend_exhausted(&spend, midnight));
    tw_spend_fini(&spend);
}

static void keep_spend(void *saved, tw_str key, tw_str value)
{
    if (tw_str_starts(key, TW_STR("local/"))) return;
    *(tw_pair *)saved =
        (tw_pair){tw_str_copy(&score_arena, key).ptr, tw_str_copy(&score_arena, value).ptr};
}

Test(remote, the_daily_cap_counts_what_was_billed_and_is_saved)
{
    tw_scorer_options *options = score_options("kev");
    tw_mock *judge = SCRIPT(&options->judge, {.times = 3, .status = 503}, WRONG);
    options->judge.max_tokens_per_day = 200;
    tw_scorer *scorer = score_open(options);
    cr_assert_eq(score_decide(scorer, score_plain_run())->rule, TW_RULE_ABOVE_THRESHOLD);
    tw_pair saved = {0};
    tw_scorer_save(scorer, keep_spend, &saved);

    scorer = score_open(options);
    tw_scorer_load(scorer, tw_str_of(saved.key), tw_str_of(saved.value));
    cr_assert_eq(score_decide(scorer, score_plain_run())->rule, TW_RULE_ABOVE_THRESHOLD);
    const tw_decision *decision = score_decide(scorer, score_plain_run());
    cr_assert_eq(decision->rule, TW_RULE_FALLBACK);
    assert_holds(decision->reason, "max_tokens_per_day");
    cr_assert_eq(tw_mock_count(judge), 5);
}

Test(remote, readiness_asks_for_the_list_of_models)
{
    static const struct {
        const char *kind, *body;
        unsigned status;
        tw_error_kind expected;
    } cases[] = {
        {"kev", "", 404, TW_OK},
        {"kev", "", 401, TW_MISCONFIGURED},
        {"kev", "", 503, TW_UNAVAILABLE},
        {"kev", "{'data':[{'id':'other'}]}", 200, TW_OK},
        {"vllm", "{'data':[{'id':'other'}]}", 200, TW_MISCONFIGURED},
        {"ollama", "{'data':[{'id':'other'},{'id':'m:latest'}]}", 200, TW_OK},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_scorer_options *options = score_options(cases[i].kind);
        options->judge.model = "m";
        tw_mock *judge =
            SCRIPT(&options->judge, {"GET", .status = cases[i].status, .body = cases[i].body});
        cr_assert_eq(score_readiness(score_open(options)).kind, cases[i].expected, "case %zu", i);
        cr_assert_str_eq(tw_mock_request_at(judge, i)->path, "/v1/models");
    }
}
