#include <criterion/criterion.h>

#include "tests/unit/policy/fixture.h"

static tw_arena arena;

static void release(void)
{
    tw_arena_fini(&arena);
    policy_fixture_release();
}

TestSuite(policy_ottl, .fini = release);

/* Conditions are written with single quotes, like the JSON around them. */
static const char *policy_with(const char *settings, const char *key, const char *condition)
{
    tw_buf escaped = {0};
    for (const char *at = condition; *at; at++) {
        if (*at == '\'' || *at == '\\') tw_buf_byte(&escaped, '\\');
        tw_buf_byte(&escaped, *at);
    }
    return tw_str_format(&arena, POLICY("p", "ottl_condition", "%s'%s':['%s']"), settings, key,
                         tw_buf_finish(&escaped, &arena).ptr)
        .ptr;
}

static const policy_trace trace = {
    .spans =
        "{'name':'GET /a','kind':2,'status':{'code':2,'message':'boom'},'attributes':["
        "{'key':'n','value':{'intValue':500}},{'key':'cost','value':{'doubleValue':0.07}},"
        "{'key':'ok','value':{'boolValue':false}},"
        "{'key':'tags','value':{'arrayValue':{'values':[{'intValue':1},{'stringValue':'b'}]}}},"
        "{'key':'user','value':{'kvlistValue':{'values':[" TEXT_ATTRIBUTE(
            "plan",
            "pro") "]}}}],"
                   "'events':[{'name':'retry'},{'name':'exception','attributes':[" TEXT_ATTRIBUTE(
                       "type", "Timeout") "]}]},"
                                          "{'name':'db','parentSpanId':'00000000000000ab'}",
    .resource = TEXT_ATTRIBUTE("service.name", "shop"),
};

static void check(const char *key, const char *const *conditions, bool kept)
{
    for (; *conditions; conditions++)
        policy_check_cases(&(policy_case){policy_with("", key, *conditions), trace, kept}, 1);
}

Test(policy_ottl, conditions_that_hold)
{
    check("span",
          TW_NAMES("attributes['cost'] >= 0.05", "attributes['cost'] < 1e-1",
                   "span.attributes['n']==500.0",
                   "attributes['n'] > -1 and attributes['ok'] == false",
                   "attributes['absent'] != 'v'", "attributes['absent'] == nil",
                   "attributes['n'] != '500'", "name < 'H'",
                   "status.code == STATUS_CODE_ERROR and status.message == 'boom'",
                   "kind == SPAN_KIND_SERVER and kind.string == 'Server'",
                   "resource.attributes['service.name'] == 'shop'",
                   "instrumentation_scope.name == 'lib' and scope.version == '1.2'",
                   "attributes['user']['plan'] == 'pro' and attributes['tags'][1] == 'b'",
                   "Len(name) == 6 and Len(attributes) == 5 and Len(events) == 2",
                   "Len(attributes['tags']) == 2", "IsMatch(name, '^GET\\\\s/')",
                   "IsMatch(attributes['n'], '^5\\\\d\\\\d$')", "IsMatch(name, 'db') == true",
                   "parent_span_id.string == '00000000000000ab'", "true or false and false",
                   "not (name == 'db' or false)"),
          true);
    check("spanevent",
          TW_NAMES("name == 'exception' and attributes['type'] == 'Timeout'",
                   "spanevent.name == 'retry' and span.name == 'GET /a'"),
          true);
}

Test(policy_ottl, conditions_that_do_not)
{
    check("span",
          TW_NAMES("name == 'db' and attributes['n'] == 500", "attributes['n'] == '500'",
                   "attributes['absent'] < 1", "attributes['ok'] == 0",
                   "IsMatch(attributes['absent'], '.*')", "(true or false) and false", "not true",
                   "attributes['type'] == 'Timeout'"),
          false);
    check("spanevent",
          TW_NAMES("name == 'retry' and attributes['type'] == 'Timeout'", "span.name == 'db'"),
          false);
}

static const char *vote_of_negated(const char *mode, const char *condition)
{
    const char *block = BLOCK_OF(POLICY("n", "not", "'not_sub_policy':%s"));
    return policy_vote(
        policy_compile(tw_str_format(&arena, block, policy_with(mode, "span", condition)).ptr),
        trace);
}

Test(policy_ottl, a_propagated_error_voids_the_parent_but_never_hides_a_match)
{
    const char *propagate = "'error_mode':'propagate',";
    cr_expect_str_eq(vote_of_negated(propagate, "Len(attributes['n']) > 9"), "none");
    cr_expect_str_eq(vote_of_negated(propagate, "attributes['tags'][2] == 9"), "none");
    cr_expect_str_eq(vote_of_negated(propagate, "false and Len(attributes['n']) > 9"), "keep n");
    cr_expect_str_eq(vote_of_negated("", "Len(attributes['n']) > 9"), "keep n");
    policy_check_cases(
        &(policy_case){policy_with(propagate, "span", "Len(attributes['tags']) == 2"), trace, true},
        1);
}

Test(policy_ottl, the_rest_is_refused_by_name)
{
    char deep[201] = {0};
    const char *cases[][2] = {
        {"IsRootSpan()", "span[0]: unsupported function IsRootSpan"},
        {"end_time_unix_nano - start_time_unix_nano > 5", "unsupported arithmetic at - start"},
        {"cache['x'] == 1", "unsupported path cache"},
        {"spanevent.name == 'x'", "unsupported path spanevent.name"},
        {"name[0] == 'x'", "unsupported index on name"},
        {"kind == SPAN_KIND_SERVANT", "unknown enum SPAN_KIND_SERVANT"},
        {"name == 0xAB", "unsupported bytes 0xAB"},
        {"name == ['a']", "unsupported list or map"},
        {"name == 12ms", "bad number 12ms"},
        {"name = 'x'", "expected a comparison at = "},
        {"attributes['ok']", "expected a comparison at the end"},
        {"name == 'x", "expected a closed string"},
        {"IsMatch(name, '\\d')", "each backslash doubled"},
        {"IsMatch(name, '(')", "IsMatch: "},
        {"(true", "expected ) at the end"},
        {"true AND false", "expected and, or, or the end at AND"},
        {"", "expected a value"},
        {memset(deep, '(', sizeof deep - 1), "nested too deeply"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        const char *said = policy_problems(
            tw_str_format(&arena, BLOCK_OF("%s"), policy_with("", "span", cases[i][0])).ptr);
        cr_expect(strstr(said, cases[i][1]), "%s gave: %s", cases[i][0], said);
    }
    cr_expect(
        strstr(policy_problems(BLOCK_OF(POLICY("p", "ottl_condition", ""))), "needs a condition"));
}

Test(policy_ottl, a_damaged_condition_is_refused_or_has_an_opposite)
{
    static const char whole[] = "not (Len(attributes['tags'][1]) >= 1.5e0 or IsMatch(name, 'a')) "
                                "and kind != -2 and attributes['user']['plan'] == nil";
    size_t accepted = 0;
    for (size_t from = 0; from < sizeof whole - 1; from++) {
        for (size_t to = from + 1; to < TW_MIN(from + 12, sizeof whole); to++) {
            const char *cut = tw_str_format(&arena, "%.*s%s", (int)from, whole, whole + to).ptr;
            const char *policy = policy_with("", "span", cut);
            if (policy_problems(tw_str_format(&arena, BLOCK_OF("%s"), policy).ptr)[0]) continue;
            accepted++;
            const char *both = tw_str_format(&arena, "(%s) and not (%s)", cut, cut).ptr;
            check("span", TW_NAMES(both), false);
        }
    }
    cr_expect_gt(accepted, 20);
}
