#include <math.h>

#include "tests/unit/score/fixture.h"

TestSuite(logprobs, .fini = score_fixture_release);

/* A chat completion from "token=probability" items, separated by commas. */
static const char *completion(const char *candidates)
{
    tw_buf out = {0};
    tw_buf_add(&out, TW_STR("{'model':'m-1','usage':{'prompt_tokens':50},'choices':[{'logprobs':"
                            "{'content':[{'top_logprobs':["));
    for (tw_str rest = tw_str_of(candidates); rest.len;) {
        tw_str value = tw_str_split(&rest, TW_STR(",")), token = tw_str_split(&value, TW_STR("="));
        double p;
        cr_assert(tw_str_to_real(value, &p));
        tw_buf_format(&out, "{'token':'%.*s','logprob':%.12f}%s", TW_FMT(token), log(p),
                      rest.len ? "," : "");
    }
    tw_buf_add(&out, TW_STR("]}]}}]}"));
    return tw_buf_finish(&out, &score_arena).ptr;
}

static tw_scorer_options *openai_options(void)
{
    tw_scorer_options *options = score_options("openai");
    options->judge.model = "m";
    return options;
}

Test(logprobs, each_question_is_a_call_and_its_labels_are_normalised)
{
    tw_scorer_options *options = openai_options();
    tw_mock *judge =
        SCRIPT(&options->judge, {"one letter", .body = completion("The=0.5,A=0.1, d=0.3")},
               {"general knowledge", .body = completion("Well=0.99,No=0.01")},
               {.body = completion("Yes=0.4, yes=0.1,\u2581YES=0.1,No=0.2,Maybe=0.2")});
    const tw_decision *decision = score_decide(score_open(options), score_plain_run());
    cr_assert(decision->p_keep == 0.75 && decision->input_tokens == 350 && !decision->trimmed);
    cr_assert(isnan(score_answer(decision, "contradicts_knowledge")));
    assert_text(decision->cause, "incomplete");

    cr_assert_eq(tw_mock_count(judge), 7);
    const tw_mock_request *last = tw_mock_request_at(judge, 6);
    cr_assert_str_eq(last->path, "/v1/chat/completions");
    assert_holds(last->body, "\"content\":\"<record>\\nUSER QUESTION:\\nWhich river?");
    assert_holds(last->body, "\\nD. The answer covers only part");
    assert_holds(last->body, "\"max_tokens\":1,");
    assert_holds(last->body, "\"logprobs\":true,\"top_logprobs\":20");
}

Test(logprobs, a_field_that_the_server_refuses_is_not_sent_again)
{
    tw_scorer_options *options = openai_options();
    tw_mock *judge = SCRIPT(
        &options->judge,
        {"chat_template_kwargs", .status = 400,
         .body = "{'error':{'message':'Unrecognized request argument: chat_template_kwargs'}}"},
        {.body = completion("No=1")});
    cr_assert_eq(score_decide(score_open(options), score_plain_run())->p_keep, 0);
    cr_assert_eq(tw_mock_count(judge), 8);
    assert_holds(tw_mock_request_at(judge, 7)->body, "\"reasoning_effort\":\"none\"");
}

Test(logprobs, a_server_that_cannot_give_an_answer_says_why)
{
    const tw_pair cases[] = {
        {"{'choices':[{'message':{'content':'Yes'},'logprobs':null}]}", "no logprobs"},
        {completion("<think>=0.999,Yes=0.001"), "starts by thinking"}};
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_scorer_options *options = openai_options();
        SCRIPT(&options->judge, {.body = cases[i].key});
        tw_judged judged = score_now(score_open(options), score_plain_run());
        cr_assert_eq(judged.error.kind, TW_MISCONFIGURED);
        assert_holds(tw_str_of(judged.error.message), cases[i].value);
    }
}

Test(logprobs, neither_yes_nor_no_is_not_a_probability)
{
    tw_scorer_options *options = openai_options();
    SCRIPT(&options->judge, {.body = completion("Sorry=0.999,Yes=0.001")});
    cr_assert_eq(score_decide(score_open(options), score_plain_run())->rule, TW_RULE_FALLBACK);
}

Test(logprobs, too_few_tokens_for_the_prompt_mean_it_was_cut)
{
    tw_scorer_options *options = openai_options();
    SCRIPT(&options->judge, {.body = completion("No=1")});
    tw_run *run = score_plain_run();
    run->question = score_repeat("word ", 1000);
    cr_assert(score_decide(score_open(options), run)->trimmed);
}
