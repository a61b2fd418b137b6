#include <criterion/criterion.h>

#include "score/rules/rules.h"

static tw_arena arena;
static tw_problems problems = {.arena = &arena};

static void release(void)
{
    tw_arena_fini(&arena);
}

TestSuite(rules, .fini = release);

/* The cases write ' for ". */
static tw_str json_of(const char *text)
{
    tw_str copy = tw_str_copy(&arena, tw_str_of(text));
    for (char *quote = (char *)copy.ptr; (quote = strchr(quote, '\''));) *quote = '"';
    return copy;
}

static const tw_rules *compile(const char *list, const tw_rules *inherited)
{
    const cJSON *tree = tw_json_parse(&arena, json_of(list), NULL);
    cr_assert(tree, "%s", list);
    problems = (tw_problems){.arena = &arena};
    return tw_rules_compile(tree, "rules", inherited, &problems);
}

/* "" when the rule with these members does not fire. */
static const char *reason_for(const char *members, tw_run run)
{
    const tw_rules *rules = compile(tw_str_format(&arena, "[{'name':'r',%s}]", members).ptr, NULL);
    cr_assert_eq(problems.count, 0, "%s", problems.items[0].text);
    tw_rules_result result = tw_rules_check(rules, &arena, &run);
    return result.fired_count ? result.fired[0].reason.ptr : "";
}

static tw_run answering(const char *answer)
{
    return (tw_run){.final_answer = json_of(answer)};
}

static tw_run calling(const char *calls)
{
    tw_run run;
    tw_error err;
    tw_str text =
        tw_str_format(&arena, "{'question':'q','final_answer':'a','tool_calls':[%s]}", calls);
    cr_assert(tw_run_from_json(&arena, json_of(text.ptr), &run, &err), "%s", err.message);
    return run;
}

Test(rules, text_expectations_report_their_first_breach)
{
    const char *cases[][3] = {
        {"'not_empty':true", " \n\u00a0\u3000", "The final answer is empty."},
        {"'not_empty':true", " x ", ""},
        {"'min_length':4", "ééé", "The final answer has 3 characters, fewer than 4."},
        {"'min_length':3,'max_length':3", "ééé", ""},
        {"'max_length':2", "ééé", "The final answer has 3 characters, more than 2."},
        {"'matches':'#[0-9]+'", "order #12 sent", ""},
        {"'matches':'^#[0-9]+$'", "#12\n", "The final answer does not match `^#[0-9]+$`."},
        {"'not_matches':'(?i)sorry'", "I am Sorry", "The final answer matches `(?i)sorry`."},
        {"'json':true", " {'a':[1]} ", ""},
        {"'json':true", "{'a':1} done", "The final answer is not valid JSON."},
        {"'json_schema':{'required':['status']}", "{'id':1}",
         "The final answer does not match the schema: at '': missing property 'status'."},
        {"'json_schema':{'required':['status']}", "{'status':1}", ""},
        {"'json_schema':{}", "Done.", "The final answer is not valid JSON."},
        {"'json':true,'min_length':1,'not_empty':true", "", "The final answer is empty."},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        const char *rule = tw_str_format(&arena, "'final_answer':{%s}", cases[i][0]).ptr;
        cr_expect_str_eq(reason_for(rule, answering(cases[i][1])), cases[i][2], "%s", rule);
    }
}

Test(rules, call_and_run_expectations_name_the_call)
{
    tw_run run = calling("{'name':'find','args':{'id':1},'output':'[]'},"
                         "{'name':'pay','status':'timeout','output':'no'},"
                         "{'name':'find','args':{'id':1},'output':'oops'}");
    const char *cases[][2] = {
        {"'tool_output':{'ok_status':true}", "Call 2 (pay) ended with status timeout."},
        {"'tool_output':{'ok_status':true,'tool':'find'}", ""},
        {"'tool_output':{'json':true,'tool':'find'}",
         "The output of call 3 (find) is not valid JSON."},
        {"'tool_args':{'tool':'find','json_schema':{'required':['id']}}", ""},
        {"'tool_args':{'json_schema':{'type':'object'}}",
         "The argument list of call 2 (pay) does not match the schema: at '': got null, want "
         "object."},
        {"'run':{'max_tool_calls':3,'max_repeated_calls':2,'requires_tools':['pay']}", ""},
        {"'run':{'max_tool_calls':2,'max_repeated_calls':1}",
         "The run made 3 tool calls, more than 2."},
        {"'run':{'max_repeated_calls':1}",
         "Call 3 (find) makes 2 calls with the same arguments, more than 1."},
        {"'run':{'requires_tools':['find','ship'],'forbids_tools':['pay']}",
         "The run never called the required tool ship."},
        {"'run':{'forbids_tools':['ship','pay']}", "Call 2 (pay) uses a forbidden tool."},
        {"'run':{'forbids_tools':['pay']},'reason':'It paid.'", "It paid."},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++)
        cr_expect_str_eq(reason_for(cases[i][0], run), cases[i][1], "%s", cases[i][0]);
}

Test(rules, repeats_compare_arguments_as_values)
{
    const struct {
        const char *first, *second;
        bool same;
    } cases[] = {
        {"{'a':1,'b':{'x':[],'y':null}}", "{'b':{'y':null,'x':[]},'a':1}", true},
        {"[100,0.5,0,'é']", "[1e2,0.500000000000000000,-0.0,'\\u00e9']", true},
        {"[1,2]", "[2,1]", false},
        {"{'a':1,'b':2}", "{'a':2,'b':1}", false},
        {"{'id':9007199254740993}", "{'id':9007199254740992}", false},
        {"[1]", "['1']", false},
        {"[1]", "[-1]", false},
        {"[[]]", "[{}]", false},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_str calls = tw_str_format(&arena, "{'name':'t','args':%s},{'name':'t','args':%s}",
                                     cases[i].first, cases[i].second);
        bool fired = reason_for("'run':{'max_repeated_calls':1}", calling(calls.ptr))[0];
        cr_expect_eq(fired, cases[i].same, "%s", calls.ptr);
    }
    cr_expect_str_empty(
        reason_for("'run':{'max_repeated_calls':1}", calling("{'name':'a'},{'name':'b'}")));
}

Test(rules, a_pattern_that_gives_up_fires_and_says_so)
{
    tw_run run = answering("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!");
    cr_expect_str_eq(reason_for("'final_answer':{'not_matches':'^(a|aa)+$'},'reason':'Rude.'", run),
                     "The final answer could not be checked: `^(a|aa)+$` backtracks too much.");
}

Test(rules, text_that_was_never_captured_breaks_nothing)
{
    tw_run run = calling("{'name':'t'},{'name':'t','status':'error'}");
    run.final_answer = TW_STR("");
    run.content_missing = true;
    cr_expect_str_empty(reason_for("'final_answer':{'not_empty':true}", run));
    cr_expect_str_empty(reason_for("'tool_output':{'json':true}", run));
    cr_expect_str_empty(reason_for("'run':{'max_repeated_calls':1}", run));
    cr_expect_str_not_empty(reason_for("'tool_output':{'ok_status':true}", run));
    cr_expect_str_empty(
        reason_for("'final_answer':{'not_empty':true}", (tw_run){.awaits_tools = true}));
}

Test(rules, a_manifest_replaces_in_place_turns_off_and_appends)
{
    const tw_rules *base = compile("[{'name':'a','final_answer':{'max_length':99}},"
                                   "{'name':'b','final_answer':{'json':true}},"
                                   "{'name':'c','final_answer':{'json':true}}]",
                                   NULL);
    const tw_rules *own = compile("[{'name':'d','run':{'max_tool_calls':1}},"
                                  "{'name':'b','enabled':false},"
                                  "{'name':'a','on_fail':'keep','final_answer':{'max_length':1}}]",
                                  base);
    cr_assert_eq(problems.count, 0);
    tw_run run = answering("text");
    tw_rules_result result = tw_rules_check(own, &arena, &run);
    cr_assert_eq(result.fired_count, 2);
    cr_expect_str_eq(result.fired[0].name, "a");
    cr_expect_str_eq(result.fired[1].name, "c");
    cr_expect(result.fired[0].keeps && !result.fired[1].keeps);
    cr_expect_eq(result.signal_count, 2);
    cr_expect_eq(tw_rules_check(base, &arena, &run).signal_count, 3);
    cr_expect_eq(tw_rules_compile(NULL, "rules", base, &problems), base);
    cr_expect_null(compile("[{'name':'x','enabled':false}]", NULL));
    cr_expect(problems.count == 1 && problems.items[0].is_note);
}

Test(rules, each_mistake_is_one_problem_naming_the_rule)
{
    const char *cases[][2] = {
        {"{}", "rules must be a list"},
        {"[null]", "rules[0] must be a rule"},
        {"[{'run':{'max_tool_calls':1}}]", "rules[0] needs a name"},
        {"[{'name':'r'}]", "rules[0](r) must set exactly one of"},
        {"[{'name':'r','run':{'max_tool_calls':1},'final_answer':{'json':true}}]", "exactly one"},
        {"[{'name':'r','run':{'max_tool_calls':0}}]", "rules[0](r).run expects nothing"},
        {"[{'name':'r','run':{'max_tool_calls':-1}}]", "must be at least 0"},
        {"[{'name':'r','run':{'max_tool_call':1}}]", "did you mean \"max_tool_calls\"?"},
        {"[{'name':'r','final_answer':{'ok_status':true}}]", "unknown key"},
        {"[{'name':'r','final_answer':{'matches':'('}}]", "(r).final_answer.matches: bad regular"},
        {"[{'name':'r','final_answer':{'min_length':5,'max_length':2}}]", "above max_length"},
        {"[{'name':'r','on_fail':'drop','final_answer':{'json':true}}]", "one of signal, keep"},
        {"[{'name':'r','run':{'max_tool_calls':1}},{'name':'r','run':{'max_tool_calls':2}}]",
         "two rules are named \"r\""},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        compile(cases[i][0], NULL);
        cr_assert_eq(problems.errors, 1, "%s", cases[i][0]);
        cr_expect(strstr(problems.items[0].text, cases[i][1]), "%s", problems.items[0].text);
    }
}
