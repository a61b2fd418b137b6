#include "score/judge/actions.h"

#include <math.h>

#include "tests/unit/score/fixture.h"

TestSuite(actions, .fini = score_fixture_release);

static tw_pair tools[] = {{"cancel", "cancel an order"}, {"refund", "get a refund"}};
static const tw_pairs actions = {tools, TW_COUNT(tools)};

static tw_run *shop_run(void)
{
    return score_run(
        "{'question':'Cancel the lamp and the desk.','final_answer':'Done.','tool_calls':["
        "{'name':'orders','output':'W1001 lamp, W1002 rug'},{'name':'hours','output':'9 to 5'},"
        "{'name':'cancel','args':{'id':'W1001'},'output':'cancelled W1001, not W1002'},"
        "{'name':'cancel','args':{'id':'W1002'},'status':'error','output':'has shipped'}]}");
}

Test(actions, an_action_is_shown_with_the_lookups_it_drew_on)
{
    assert_text(tw_action_state(&score_arena, shop_run(), actions, 2, 40000).text,
                "USER REQUEST:\nCancel the lamp and the desk.\n\n"
                "LOOKUP RESULTS THE ACTION'S VALUES CAME FROM:\n"
                "[1] orders() -> ok: W1001 lamp, W1002 rug\n\n"
                "ACTION:\ncancel({\"id\":\"W1001\"}) -> ok\n\n"
                "LATER ACTIONS IN THIS RUN:\n- cancel({\"id\":\"W1002\"}) -> error");
    assert_lacks(tw_action_state(&score_arena, shop_run(), actions, 3, 40000).text, "[2]");
}

Test(actions, the_whole_run_is_shown_with_its_latest_turns)
{
    tw_run *run = shop_run();
    assert_holds(tw_request_state(&score_arena, run, actions, 40000).text,
                 "\n\nUSER REQUEST:\nCancel the lamp and the desk.\n\nAGENT ACTIONS:\n"
                 "1. cancel({\"id\":\"W1001\"}) -> ok\n"
                 "2. cancel({\"id\":\"W1002\"}) -> error: has shipped\n\nFINAL ANSWER:\nDone.");
    run->turns = (tw_turn[]){{TW_ROLE_USER, score_repeat("old ", 6000)},
                             {TW_ROLE_USER, TW_STR("Hello")},
                             {TW_ROLE_ASSISTANT, score_repeat("é", 601)}};
    run->turn_count = 3;
    tw_str expected =
        tw_str_format(&score_arena, "CONVERSATION:\nUSER: Hello\n\nAGENT: %s [...]\n\n",
                      score_repeat("é", 600).ptr);
    assert_holds(tw_request_state(&score_arena, run, actions, 40000).text, expected.ptr);
}

static tw_scorer_options *shop_options(void)
{
    tw_scorer_options *options = score_options("kev");
    options->judge.manifest =
        score_manifest("{'actions':{'refund':'get a refund','cancel':'cancel an order'}}");
    return options;
}

static score_step on(const char *when, const char *answers)
{
    return (score_step){when, .body = score_reply(answers)};
}

#define MAIN on("why_wrong", "answer_wrong=0.1 why_wrong:correct")
#define ALL_HANDLED \
    on("NOTES:", "requested_cancel=1 handled_cancel=0.8 requested_refund=0 handled_refund=0")
#define SECOND_ACTION "ACTION:\\ncancel({\\\"id\\\":\\\"W1002"

Test(actions, the_worst_call_keeps_the_run_and_is_named)
{
    tw_scorer_options *options = shop_options();
    tw_mock *judge = SCRIPT(&options->judge, MAIN, ALL_HANDLED,
                            on(SECOND_ACTION, "action_wrong=0.9"), on(NULL, "action_wrong=0.3"));
    const tw_decision *decision = score_decide(score_open(options), shop_run());
    cr_assert(decision->keep && decision->p_keep == 0.9 && decision->severity == 0.4);
    cr_assert_eq(score_answer(decision, "unhandled_request"), 0.2);
    cr_assert(tw_mock_count(judge) == 4 && decision->input_tokens == 400);
    assert_text(decision->cause, "wrong_action");
    assert_holds(decision->reason, "cancel({\"id\":\"W1002\"})");
}

Test(actions, a_request_never_acted_on_keeps_a_run_without_actions)
{
    tw_scorer_options *options = shop_options();
    SCRIPT(
        &options->judge, MAIN,
        on(NULL, "requested_cancel=0.1 handled_cancel=0 requested_refund=0.9 handled_refund=0.3"));
    const tw_decision *decision = score_decide(score_open(options), score_plain_run());
    cr_assert(decision->p_keep == 0.7 && score_answer(decision, "action_wrong") == 0);
    assert_text(decision->cause, "unhandled_request");
    assert_holds(decision->reason, "asked to get a refund");
}

Test(actions, a_failed_check_redelivers_a_queued_trace_and_is_left_out_of_score)
{
    tw_scorer_options *options = shop_options();
    SCRIPT(&options->judge, MAIN, ALL_HANDLED, {.status = 503});
    tw_scorer *scorer = score_open(options);
    cr_assert_eq(score_queued(scorer, shop_run()).error.kind, TW_UNAVAILABLE);
    const tw_decision *decision = score_decide(scorer, shop_run());
    cr_assert(isnan(score_answer(decision, "action_wrong")));
    cr_assert(decision->rule == TW_RULE_BELOW_THRESHOLD && decision->severity == 0.15);
}

Test(actions, only_the_last_ten_calls_are_checked_each_within_the_window)
{
    tw_scorer_options *options = shop_options();
    options->judge.max_state_bytes = 2000;
    tw_mock *judge =
        SCRIPT(&options->judge, MAIN, ALL_HANDLED, on("ACTION:\\nrefund(489)", "action_wrong=1"),
               on("ACTION:\\nrefund(490)", "action_wrong=0.4"), on(NULL, "action_wrong=0"));
    tw_run *run = score_plain_run();
    run->question = score_repeat("please ", 9000);
    for (int i = 0; i < 500; i++)
        *TW_PUSH(&score_arena, run->calls, run->call_count) = (tw_tool_call){
            TW_STR("refund"), tw_str_format(&score_arena, "%d", i), TW_STR("ok"), TW_STR("")};
    const tw_decision *decision = score_decide(score_open(options), run);
    cr_assert(decision->trimmed && decision->p_keep == 0.4);
    cr_assert_eq(tw_mock_count(judge), 12);
    for (size_t i = 0; i < 12; i++) cr_assert_leq(score_state(i).len, 2000);
}

Test(actions, more_questions_than_a_server_takes_are_split)
{
    tw_buf manifest = {0}, answers = {0};
    tw_buf_add(&manifest, TW_STR("{'actions':{"));
    for (int i = 0; i < 40; i++) {
        tw_buf_format(&manifest, "'t%02d':'do %d'%s", i, i, i < 39 ? "," : "}}");
        tw_buf_format(&answers, "requested_t%02d=1 handled_t%02d=%d ", i, i, i != 38);
    }
    tw_scorer_options *options = score_options("laya");
    options->judge.manifest = score_manifest(tw_buf_finish(&manifest, &score_arena).ptr);
    const char *listed = tw_buf_finish(&answers, &score_arena).ptr;
    score_step steps[] = {MAIN, on(NULL, listed)};
    score_script(&options->judge, steps, TW_COUNT(steps));
    assert_holds(score_decide(score_open(options), score_plain_run())->reason, "asked to do 38,");
    cr_assert_eq(cJSON_GetArraySize(tw_json_get(score_request(1), "questions")), 64);
    cr_assert_eq(cJSON_GetArraySize(tw_json_get(score_request(2), "questions")), 16);
}
