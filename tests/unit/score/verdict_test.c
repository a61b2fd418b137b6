/* The order of the decision's steps, and how answers become a verdict. */
#include <math.h>

#include "tests/unit/score/fixture.h"

TestSuite(verdict, .fini = score_fixture_release);

#define RULES                                                                                    \
    "[{'name':'rude','on_fail':'keep','final_answer':{'not_matches':'idiot'},'reason':'Rude.'}," \
    "{'name':'terse','final_answer':{'min_length':50}},"                                         \
    "{'name':'wordy','final_answer':{'max_length':500}}]"

static tw_scorer_options *with_rules(const char *kind)
{
    tw_scorer_options *options = score_options(kind);
    options->rules = tw_json_parse(&score_arena, score_json(RULES), NULL);
    return options;
}

static tw_decision settle(tw_scorer *scorer, const tw_run *run, tw_vote vote)
{
    static const char *names[] = {"errors", "slow"};
    tw_case subject = {.trace_id = TW_STR("t"), .run = run, .votes = {vote, {names, 2}}};
    tw_decision decision;
    cr_assert(tw_scorer_decide(scorer, &score_arena, &subject, &decision));
    return decision;
}

Test(verdict, the_first_step_that_applies_decides_and_no_judge_is_asked)
{
    tw_scorer *scorer = score_open(with_rules("kev"));
    tw_run rude = {.final_answer = TW_STR("idiot"), .unfinished = true};
    tw_run crashed = {.final_answer = TW_STR("so far"), .unfinished = true};
    tw_run silent = {.final_answer = TW_STR(" \n")};
    const struct {
        const tw_run *run;
        tw_vote vote;
        tw_rule rule;
        bool keep;
        const char *reason;
    } cases[] = {
        {&rude, TW_VOTE_DROP, TW_RULE_DROP_POLICY, false, "Dropped by policy errors, slow."},
        {&rude, TW_VOTE_KEEP, TW_RULE_KEEP_RULE, true, "Rude."},
        {&crashed, TW_VOTE_KEEP, TW_RULE_POLICY, true, "Kept by policy errors, slow."},
        {NULL, TW_VOTE_KEEP, TW_RULE_POLICY, true, "Kept by"},
        {NULL, TW_VOTE_NONE, TW_RULE_NO_POLICY, false, "not an agent run"},
        {&crashed, TW_VOTE_NONE, TW_RULE_UNFINISHED, true, "never finished"},
        {&silent, TW_VOTE_NONE, TW_RULE_UNFINISHED, true, "without an answer"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_decision decision = settle(scorer, cases[i].run, cases[i].vote);
        bool certain = cases[i].rule == TW_RULE_KEEP_RULE || cases[i].rule == TW_RULE_UNFINISHED;
        cr_assert(decision.rule == cases[i].rule && decision.keep == cases[i].keep, "case %zu", i);
        cr_assert(isnan(decision.p_keep));
        cr_assert(certain ? decision.severity == 1 : isnan(decision.severity));
        assert_holds(decision.reason, cases[i].reason);
    }
}

Test(verdict, kind_none_keeps_only_by_rule_or_policy)
{
    tw_scorer *scorer = score_open(score_options("none"));
    tw_run crashed = {.final_answer = TW_STR("idiot"), .unfinished = true};
    cr_assert_not(tw_scorer_needs_runs(scorer));
    cr_assert_eq(settle(scorer, &crashed, TW_VOTE_NONE).rule, TW_RULE_NO_POLICY);
    scorer = score_open(with_rules("none"));
    cr_assert(tw_scorer_needs_runs(scorer));
    cr_assert_eq(settle(scorer, &crashed, TW_VOTE_NONE).rule, TW_RULE_KEEP_RULE);
}

Test(verdict, no_answer_is_no_fault_without_content_or_before_tools)
{
    tw_scorer *scorer = score_open(score_options("kev"));
    tw_decision decision = settle(scorer, &(tw_run){.content_missing = true}, TW_VOTE_NONE);
    cr_assert(decision.content_missing && decision.rule != TW_RULE_UNFINISHED);
    assert_text(decision.model, "local");

    tw_case lone_call = {.run = &(tw_run){.awaits_tools = true}};
    cr_assert_not(tw_scorer_decide(scorer, &score_arena, &lone_call, &decision));
    lone_call.local_only = true;
    cr_assert(tw_scorer_decide(scorer, &score_arena, &lone_call, &decision));
    assert_text(decision.model, "local");
}

Test(verdict, the_random_floor_keeps_its_share_and_the_same_ids_each_time)
{
    tw_scorer_options *options = score_options("local");
    options->keep_threshold = 1;
    options->random_floor = 0.1;
    tw_scorer *scorer = score_open(options);
    tw_case subject = {.run = score_plain_run()};
    size_t kept = 0;
    for (size_t i = 0; i < 5000; i++) {
        tw_decision first, again;
        subject.trace_id = tw_str_format(&score_arena, "%032zx", i);
        cr_assert(tw_scorer_decide(scorer, &score_arena, &subject, &first));
        cr_assert(tw_scorer_decide(scorer, &score_arena, &subject, &again));
        cr_assert_eq(first.rule, first.keep ? TW_RULE_RANDOM_FLOOR : TW_RULE_BELOW_THRESHOLD);
        cr_assert_eq(first.keep, again.keep);
        kept += first.keep;
    }
    cr_assert(kept > 430 && kept < 570, "%zu", kept);
}

Test(verdict, a_manifests_threshold_binds_only_the_judge_it_was_written_for)
{
    for (const char *const *kind = TW_NAMES("local", "kev"); *kind; kind++) {
        tw_scorer_options *options = score_options(*kind);
        options->keep_threshold = 0;
        options->judge.manifest = score_manifest("{'decision':{'thresholds':{'answer_wrong':1}}}");
        tw_scorer *scorer = score_open(options);
        tw_decision decision = settle(scorer, &(tw_run){.content_missing = true}, TW_VOTE_NONE);
        cr_assert_eq(decision.keep, tw_scorer_judge_is_remote(scorer, 0));
    }
}

static void count_state(void *count, tw_str key, tw_str value)
{
    (void)key, (void)value;
    ++*(size_t *)count;
}

Test(verdict, the_local_judge_sees_a_remote_judges_runs_once)
{
    tw_scorer *scorer = score_open(score_options("kev"));
    tw_case subject = {.run = score_plain_run(), .seen_before = true};
    tw_decision decision;
    size_t saved = 0;
    cr_assert_not(tw_scorer_decide(scorer, &score_arena, &subject, &decision));
    tw_scorer_save(scorer, count_state, &saved);
    cr_assert_eq(saved, 0);
    subject.seen_before = false;
    cr_assert_not(tw_scorer_decide(scorer, &score_arena, &subject, &decision));
    tw_scorer_save(scorer, count_state, &saved);
    cr_assert_gt(saved, 0);
}

static const tw_decision *decide_on(tw_scorer_options *options, const char *reply)
{
    SCRIPT(&options->judge, {.body = reply});
    return score_decide(score_open(options), score_plain_run());
}

Test(verdict, only_the_decision_question_keeps_unless_the_manifest_lists_more)
{
    const tw_decision *decision =
        decide_on(score_options("kev"),
                  score_reply("answer_wrong=0.49 unsupported_answer=1 why_wrong:correct"));
    cr_assert(decision->rule == TW_RULE_BELOW_THRESHOLD && decision->flags.count == 0);
    cr_assert(decision->p_keep == 0.49 && decision->severity == 0.49);
    cr_assert_eq(score_answer(decision, "unsupported_answer"), 1);
    assert_text(decision->cause, "correct");
}

Test(verdict, any_of_sets_flags_and_signal_rules_weigh_in_severity)
{
    tw_scorer_options *options = with_rules("kev");
    options->judge.manifest = score_manifest(
        "{'decision':{'any_of':['missing_tool_calls','ignored_instructions','unsupported_answer'],"
        "'thresholds':{'missing_tool_calls':0.95}}}");
    const tw_decision *decision =
        decide_on(options, score_reply("answer_wrong=0.1 unsupported_answer=0.8 why_wrong:correct "
                                       "missing_tool_calls=0.9 ignored_instructions=0.5"));
    cr_assert(decision->keep && decision->rule == TW_RULE_ABOVE_THRESHOLD);
    cr_assert_eq(decision->flags.count, 2);
    cr_assert_str_eq(decision->flags.items[0], "ignored_instructions");
    cr_assert_str_eq(decision->flags.items[1], "unsupported_answer");
    cr_assert_eq(decision->p_keep, 0.9);
    cr_assert_eq(decision->severity, 0.55, "four answers, one fired signal and one quiet");
    assert_text(decision->cause, "ignored_instructions");
    assert_holds(decision->reason, "(50%) to ignored_instructions: Did the agent break");
}

Test(verdict, a_manifests_rule_replaces_the_shared_one)
{
    tw_scorer_options *options = with_rules("none");
    options->judge.manifest = score_manifest("{'rules':[{'name':'rude','enabled':false}]}");
    tw_decision decision =
        settle(score_open(options), &(tw_run){.final_answer = TW_STR("idiot")}, TW_VOTE_NONE);
    cr_assert(!decision.keep && decision.rule_count == 1);
    cr_assert_str_eq(decision.rules[0].name, "terse");
}

Test(verdict, a_kept_run_is_never_explained_as_correct)
{
    tw_scorer_options *options = score_options("kev");
    const tw_decision *decision = decide_on(
        options, "{'answers':{'answer_wrong':{'noul':0.6},'why_wrong':{'choice':'correct',"
                 "'probabilities':{'correct':0.5,'unsupported':0.1,'incomplete':0.4}}}}");
    assert_text(decision->cause, "incomplete");
    assert_text(decision->reason, "The answer covers only part of what the user asked.");

    decision = decide_on(options, score_reply("answer_wrong=0.876 why_wrong:made_up"));
    assert_text(decision->cause, "");
    assert_holds(decision->reason, "88% likely to be wrong");
}
