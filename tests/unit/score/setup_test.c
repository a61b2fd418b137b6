/* Kinds, keys and manifests, as tw_scorer_open reads them. */
#include <glob.h>
#include <stdlib.h>

#include "tests/unit/score/fixture.h"

TestSuite(judge_setup, .fini = score_fixture_release);

Test(judge_setup, with_no_settings_the_key_chooses_the_judge)
{
    tw_scorer_options *options = score_options("");
    unsetenv("JEV_API_KEY");
    assert_holds(score_problems(options),
                 "note: no judge is configured and JEV_API_KEY is not set");
    cr_assert_not(tw_scorer_judge_is_remote(score_open(options), 0));
    options->judge.configured = true;
    assert_holds(score_problems(options), "error: JEV_API_KEY is not set");

    options->judge.configured = false;
    setenv("JEV_API_KEY", "k", 1);
    assert_holds(score_problems(options), "note: scorer has no manifest");
    const tw_judge_options *judge = tw_scorer_judge(score_open(options), 0);
    cr_assert_str_eq(judge->kind, "jev");
    cr_assert_str_eq(judge->model, "jev-latest");
    cr_assert_eq(judge->max_state_bytes, 40000);
    setenv("JEV_API_KEY", "k\r\nX: y", 1);
    assert_holds(score_problems(options), "error: JEV_API_KEY holds a control character");
}

Test(judge_setup, a_kind_says_what_it_lacks)
{
    assert_holds(score_problems(score_options("olama")), "did you mean \"ollama\"?");
    assert_holds(score_problems(score_options("ollama")), "scorer.model is required");
    assert_holds(score_problems(score_options("openai")), "scorer.endpoint is required");
    cr_assert_eq(tw_scorer_judge(score_open(score_options("Laya")), 0)->max_state_bytes, 1200);

    tw_scorer_options *options = score_options("home-made");
    options->judge.endpoint = "http://judge.invalid/ask";
    cr_assert_str_eq(tw_scorer_judge(score_open(options), 0)->kind, "systemone");
}

Test(judge_setup, a_base_url_gains_the_route)
{
    static const char *const cases[][3] = {
        {"kev", "http://h.invalid:1", "http://h.invalid:1/v1/systemone"},
        {"openai", "http://h.invalid/x/v1/", "http://h.invalid/x/v1/chat/completions"},
        {"openai", "http://h.invalid/chat?v=1", "http://h.invalid/chat?v=1"}};
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_scorer_options *options = score_options(cases[i][0]);
        options->judge.endpoint = cases[i][1];
        options->judge.model = "m";
        cr_assert_str_eq(tw_scorer_judge(score_open(options), 0)->endpoint, cases[i][2]);
    }
}

Test(judge_setup, an_agents_judge_takes_nothing_from_the_default)
{
    tw_scorer_options *options = score_options("kev");
    options->models = &score_options("kev")->judge;
    options->model_count = 1;
    options->models->agent = "bot";
    options->models->path = "agents.models.bot";
    tw_str said = score_problems(options);
    assert_holds(said, "agents.models.bot.endpoint is required");
    assert_holds(said, "agents.models.bot.model is required");

    options->models->kind = "local";
    tw_scorer *scorer = score_open(options);
    cr_assert_eq(tw_scorer_route(scorer, TW_STR("bot")), 1);
    cr_assert_eq(tw_scorer_route(scorer, TW_STR("bot2")), 0);
    cr_assert_eq(tw_scorer_route(scorer, TW_STR("")), 0);
}

#define NOUL "{'type':'noul','instructions':'Is it?'}"
#define WITH_QUESTION(question) "{'questions':{'answer_wrong':" NOUL "," question "}}"

Test(judge_setup, a_faulty_manifest_is_refused_by_name)
{
    static const tw_pair cases[] = {
        {"{'questions':", "line 1"},
        {"[]", "a manifest is a JSON object"},
        {"{'desicion':{}}", "unknown key desicion; did you mean \"decision\"?"},
        {"{'questions':{}}", "decision_question names \"answer_wrong\", which is not a question"},
        {"{'questions':{'answer_wrong':{'type':'choice','criteria':{'a':'b'}}}}",
         "not of type noul"},
        {WITH_QUESTION("'answer_wrong':" NOUL), "questions.answer_wrong is set twice"},
        {WITH_QUESTION("'x':{'type':'bool'}"), "questions.x.type must be noul"},
        {WITH_QUESTION("'x':null"), "questions.x.type must be noul"},
        {WITH_QUESTION("'x':{'type':'noul'}"), "questions.x needs instructions"},
        {WITH_QUESTION("'x':{'type':'noul','instruction':'?'}"), "did you mean \"instructions\""},
        {WITH_QUESTION("'x':{'type':'score','criteria':['one']}"), "must list 2 to 10 levels"},
        {WITH_QUESTION("'x':{'type':'choice'}"), "questions.x.criteria must map each option"},
        {WITH_QUESTION("'why_wrong':" NOUL), "must be a choice with a sentence for each option"},
        {WITH_QUESTION("'why_wrong':{'type':'choice','criteria':{'a':null}}"), "a sentence for"},
        {"{'decision':{}}", "decision needs any_of or thresholds"},
        {"{'decision':{'any_of':['unsuported_answer']}}", "did you mean \"unsupported_answer\""},
        {"{'decision':{'any_of':['answer_wrong']}}", "which already decides"},
        {"{'decision':{'thresholds':{'answer_wrong':0}}}", "must be above 0"},
        {"{'decision':{'thresholds':{'answer_wrong':1.5}}}", "must be at most 1"},
        {"{'decision':{'thresholds':{'action_wrong':0.5}}}", "is not the decision question, in"},
        {"{'actions':{'pay':''}}", "actions.pay must say what the tool does"},
        {"{'actions':{'pay':'pay'},'questions':{'answer_wrong':" NOUL ",'action_wrong':" NOUL "}}",
         "has the name of an action check"},
        {"{'rules':[{'name':'r','final_answer':{'matches':'('}}]}", "bad regular expression"},
    };
    tw_scorer_options *options = score_options("kev");
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        options->judge.manifest = score_manifest(cases[i].key);
        tw_str said = score_problems(options);
        assert_holds(said, "error: ");
        assert_holds(said, options->judge.manifest);
        assert_holds(said, cases[i].value);
    }
    options->judge.manifest = "/nonexistent/manifest.json";
    assert_holds(score_problems(options), "error: scorer.manifest: ");
}

Test(judge_setup, a_manifest_saved_on_windows_loads)
{
    tw_scorer_options *options = score_options("kev");
    options->judge.manifest = score_manifest("\xEF\xBB\xBF{\r\n'actions': {'pay': 'pay'}\r\n}\r\n");
    assert_text(score_problems(options), "");
}

Test(judge_setup, each_example_manifest_loads_without_a_remark)
{
    glob_t files;
    cr_assert_eq(glob(TW_SOURCE_DIR "/docs/examples/manifests/*", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        tw_scorer_options *options = score_options("kev");
        options->judge.manifest = files.gl_pathv[i];
        tw_str said = score_problems(options);
        assert_text(said, "");
    }
    globfree(&files);
}
