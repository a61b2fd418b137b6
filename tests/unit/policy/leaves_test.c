#include <criterion/criterion.h>

#include "tests/unit/policy/fixture.h"

TestSuite(policy_leaves, .fini = policy_fixture_release);

#define CHECK(...)                             \
    const policy_case cases[] = {__VA_ARGS__}; \
    policy_check_cases(cases, TW_COUNT(cases))

#define NUMERIC(block) POLICY("p", "numeric_attribute", "'key':'n'," block)
#define INT(number) SPAN_WITH(ATTRIBUTE("n", "int", number))
#define REAL(number) SPAN_WITH(ATTRIBUTE("n", "double", number))

Test(policy_leaves, numbers_compare_by_value_with_both_ends_included)
{
    CHECK(
        {NUMERIC("'min_value':400,'max_value':499"), {.spans = INT(400)}, true},
        {NUMERIC("'min_value':400,'max_value':499"), {.spans = INT(499)}, true},
        {NUMERIC("'min_value':400,'max_value':499"), {.spans = INT(399) "," INT(500)}, false},
        {NUMERIC("'min_value':400"), {.spans = REAL(500.0)}, true},
        {NUMERIC("'min_value':0.05"), {.spans = REAL(0.05)}, true},
        {NUMERIC("'min_value':0.05"), {.spans = REAL(0.049) "," INT(0)}, false},
        {NUMERIC("'min_value':0.05"), {.spans = INT(1)}, true},
        {NUMERIC("'min_value':9007199254740993"), {.spans = INT(9007199254740992)}, false},
        {NUMERIC("'max_value':10"), {.spans = INT(-5)}, true},
        {NUMERIC("'min_value':0,'max_value':10"), {.spans = INT(-5)}, false},
        {NUMERIC("'min_value':5,'max_value':0"), {.spans = INT(6)}, true},
        {NUMERIC("'max_value':10"), {.spans = SPAN_WITH(TEXT_ATTRIBUTE("n", "5"))}, false},
        {NUMERIC("'max_value':10"), {.spans = SPAN_WITH(ATTRIBUTE("n", "double", "NaN"))}, false});
}

#define STRING(block) POLICY("p", "string_attribute", "'key':'k'," block)
#define REGEX(values) STRING("'enabled_regex_matching':true,'values':[" values "]")
#define TEXT(value) SPAN_WITH(TEXT_ATTRIBUTE("k", value))

Test(policy_leaves, strings_match_whole_and_patterns_anywhere)
{
    CHECK({STRING("'values':['z','b','a']"), {.spans = TEXT("c") "," TEXT("a")}, true},
          {STRING("'values':['a']"), {.spans = TEXT("ab") "," TEXT("A")}, false},
          {STRING("'values':['a']"), {.spans = SPAN_WITH(TEXT_ATTRIBUTE("K", "a"))}, false},
          {STRING("'values':['a']"), {.spans = "{}", .resource = TEXT_ATTRIBUTE("k", "a")}, true},
          {STRING("'values':['']"), {.spans = TEXT("")}, false},
          {STRING("'values':['7']"), {.spans = SPAN_WITH(ATTRIBUTE("k", "int", 7))}, false},
          {STRING("'values':['a']"), {.spans = "{'events':[" TEXT("a") "]}"}, false},
          {REGEX("'/health'"), {.spans = TEXT("/api/healthz")}, true},
          {REGEX("'^x','(?i)^GET \\\\d+$'"), {.spans = TEXT("get 12")}, true},
          {REGEX("'^a$'"), {.spans = TEXT("a\\n")}, false});
}

Test(policy_leaves, inverting_needs_every_span_and_resource_to_miss)
{
    const char *policy = STRING("'values':['a'],'invert_match':true");
    CHECK({policy, {.spans = "{}"}, true}, {policy, {.spans = TEXT("b")}, true},
          {policy, {.spans = TEXT("b") "," TEXT("a")}, false},
          {policy, {.spans = TEXT("b"), .resource = TEXT_ATTRIBUTE("k", "a")}, false});
}

#define BOOLEAN(block) POLICY("p", "boolean_attribute", "'key':'k'" block)

Test(policy_leaves, booleans_match_only_booleans)
{
    CHECK({BOOLEAN(",'value':true"), {.spans = SPAN_WITH(ATTRIBUTE("k", "bool", true))}, true},
          {BOOLEAN(",'value':true"), {.spans = TEXT("true")}, false},
          {BOOLEAN(""), {.spans = SPAN_WITH(ATTRIBUTE("k", "bool", false))}, true},
          {BOOLEAN(""), {.spans = TEXT("false") ",{}"}, false});
}

#define LATENCY(block) POLICY("p", "latency", block)
#define FROM(start, end) "{'startTimeUnixNano':" #start ",'endTimeUnixNano':" #end "}"

Test(policy_leaves, latency_is_the_extent_of_the_whole_trace_in_whole_milliseconds)
{
    const char *over_8 = LATENCY("'threshold_ms':8");
    const char *window = LATENCY("'threshold_ms':2,'upper_threshold_ms':5");
    CHECK({over_8, {.spans = FROM(1000000, 9999999)}, false},
          {over_8, {.spans = FROM(1000000, 10000000)}, true},
          {over_8, {.spans = FROM(1000000, 2000000) "," FROM(9000000, 10000000)}, true},
          {over_8, {.spans = FROM(0, 90000000) "," FROM(89000000, 90000000)}, false},
          {over_8, {.spans = FROM(90000000, 1)}, false},
          {window, {.spans = FROM(1000000, 6000000)}, true},
          {window, {.spans = FROM(1000000, 5000000) "," FROM(1000000, 7000000)}, false});
}

#define STATUS(codes) POLICY("p", "status_code", "'status_codes':[" codes "]")
#define COUNT(block) POLICY("p", "span_count", block)
#define STATE POLICY("p", "trace_state", "'key':'team','values':['red']")

Test(policy_leaves, status_count_flags_and_state)
{
    CHECK({STATUS("'ERROR'"), {.spans = "{},{'status':{'code':2}}"}, true},
          {STATUS("'ERROR'"), {.spans = "{},{'status':{'code':1}},{'status':{'code':34}}"}, false},
          {STATUS("'OK','UNSET'"), {.spans = "{},{'status':{'code':2}}"}, true},
          {COUNT("'min_spans':2"), {.spans = "{}"}, false},
          {COUNT("'min_spans':2,'max_spans':2"), {.spans = "{},{}"}, true},
          {COUNT("'max_spans':2"), {.spans = "{},{},{}"}, false},
          {POLICY("p", "trace_flags", ""), {.spans = "{},{'flags':257}"}, true},
          {POLICY("p", "trace_flags", ""), {.spans = "{'flags':256}"}, false},
          {STATE, {.spans = "{},{'traceState':'a=b, team=red'}"}, true},
          {STATE, {.spans = "{'traceState':'team=reddish,myteam=red'}"}, false},
          {"{'name':'p','type':'always_sample'}", {.spans = "{}"}, true});
}

#define LOTTERY(block) POLICY("p", "probabilistic", "'sampling_percentage':" block)

/* The first id hashes to 0x95f176d2..., or 58.57%, and the second to 0x33bf83d4..., or 20.21%. */
Test(policy_leaves, probabilistic_picks_what_the_collector_picks)
{
    policy_trace first = {.spans = "{}", .id = "5b8efff798038103d269b633813fc60c"};
    policy_trace second = {.spans = "{}", .id = "0af7651916cd43dd8448eb211c80319c"};
    CHECK({LOTTERY("58.57"), first, false}, {LOTTERY("58.58"), first, true},
          {LOTTERY("20.21"), second, false}, {LOTTERY("20.22"), second, true},
          {LOTTERY("20.22,'hash_salt':'default-hash-seed'"), second, true},
          {LOTTERY("0"), second, false}, {LOTTERY("100"), first, true},
          {LOTTERY("250"), first, true});
}
