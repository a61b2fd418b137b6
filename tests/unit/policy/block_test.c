#include <criterion/criterion.h>

#include "tests/unit/policy/fixture.h"

TestSuite(policy_block, .fini = policy_fixture_release);

Test(policy_block, gives_its_waits)
{
    tw_policies_timing timing = tw_policies_get_timing(policy_compile(
        "{'decision_wait':'1m30s','decision_wait_after_root_received':'500ms','policies':[]}"));
    cr_expect_eq(timing.decision_wait_ms, 90000);
    cr_expect_eq(timing.wait_after_root_ms, 500);
    timing = tw_policies_get_timing(
        policy_compile("{'decision_wait':'30s','sampling_strategy':'span-ingest','policies':[]}"));
    cr_expect_eq(timing.decision_wait_ms, 100);
}

#define ONE(type, block) BLOCK_OF(POLICY("p", type, block))

Test(policy_block, each_fault_is_named)
{
    const char *cases[][2] = {
        {"{}", "tail_sampling.policies is required"},
        {"{'policies':[],'decision_wiat':'1s'}", "did you mean \"decision_wait\""},
        {"{'policies':[],'num_traces':5}", "note: tail_sampling.num_traces is ignored"},
        {BLOCK_OF("3"), "policies[0] must be a policy"},
        {BLOCK_OF("{'name':'p'}"), "policies[0].type is required"},
        {BLOCK_OF("{'name':'p','type':'latancy'}"), "latancy"},
        {BLOCK_OF("{'type':'always_sample'}"), "policies[0] needs a name"},
        {BLOCK_OF(POLICY("p", "latency", "") "," POLICY("p", "latency", "")),
         "two policies named \"p\""},
        {BLOCK_OF("{'name':'p','type':'always_sample','latency':{}}"),
         "note: tail_sampling.policies[0].latency is ignored"},
        {ONE("latency", "'threshold':5"), "threshold"},
        {ONE("latency", "'threshold_ms':5,'upper_threshold_ms':4"), "is below threshold_ms"},
        {ONE("status_code", "'status_codes':[]"), "status_codes must not be empty"},
        {ONE("status_code", "'status_codes':['FAILED']"), "FAILED"},
        {ONE("numeric_attribute", "'key':'k'"), "needs min_value or max_value"},
        {ONE("numeric_attribute", "'key':'k','min_value':3,'max_value':2"), "is below min_value"},
        {ONE("boolean_attribute", "'value':true"), "boolean_attribute.key is required"},
        {ONE("string_attribute", "'key':'k','enabled_regex_matching':true,'values':['a','(']"),
         "string_attribute.values[1]: "},
        {ONE("rate_limiting", ""), "spans_per_second is required"},
        {ONE("not", ""), "not_sub_policy is required"},
        {ONE("and", "'and_sub_policy':[" POLICY("d", "drop", "'drop_sub_policy':[]") "]"),
         "and_sub_policy[0]: drop cannot be inside"},
        {ONE("composite", "'max_total_spans_per_second':5,'composite_sub_policy':[],"
                          "'rate_allocation':[{'policy':'x','percent':5}]"),
         "no sub-policy is named \"x\""},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        const char *said = policy_problems(cases[i][0]);
        cr_expect(strstr(said, cases[i][1]), "%s gave: %s", cases[i][0], said);
    }
}
