#include <criterion/criterion.h>

#include "core/base/metrics.h"
#include "tests/unit/policy/fixture.h"

TestSuite(policy_votes, .fini = policy_fixture_release);

#define ALWAYS(name) POLICY(name, "always_sample", "")
#define ERRORS(name) POLICY(name, "status_code", "'status_codes':['ERROR']")
#define HEALTH(name) POLICY(name, "string_attribute", "'key':'route','values':['/health']")
#define AND(name, children) POLICY(name, "and", "'and_sub_policy':[" children "]")
#define NOT(name, child) POLICY(name, "not", "'not_sub_policy':" child)
#define DROP(name, children) POLICY(name, "drop", "'drop_sub_policy':[" children "]")
#define RATE(name, block) POLICY(name, "rate_limiting", block)

#define FAILED "{'status':{'code':2}}"
#define PROBE SPAN_WITH(TEXT_ATTRIBUTE("route", "/health"))

#define EXPECT_VOTE(policies, expected, ...) \
    cr_expect_str_eq(policy_vote(policies, (policy_trace){__VA_ARGS__}), expected)

Test(policy_votes, no_policies_cast_no_vote)
{
    EXPECT_VOTE(NULL, "none", .spans = FAILED);
    EXPECT_VOTE(policy_compile(BLOCK_OF("")), "none", .spans = FAILED);
}

Test(policy_votes, every_keep_is_named_in_file_order_unless_the_first_is_enough)
{
#define THREE ERRORS("b") "," HEALTH("c") "," ALWAYS("a")
    EXPECT_VOTE(policy_compile(BLOCK_OF(THREE)), "keep b,a", .spans = FAILED);
    EXPECT_VOTE(policy_compile("{'sample_on_first_match':true,'policies':[" THREE "]}"), "keep b",
                .spans = FAILED);
}

Test(policy_votes, a_drop_wins_wherever_it_stands_and_needs_all_its_children)
{
    tw_policies *policies = policy_compile(
        BLOCK_OF(ALWAYS("all") "," DROP("noise", HEALTH("") "," NOT("", ERRORS("")))));
    EXPECT_VOTE(policies, "drop noise", .spans = PROBE);
    EXPECT_VOTE(policies, "keep all", .spans = PROBE "," FAILED);
    EXPECT_VOTE(policies, "keep all", .spans = "{}");
}

Test(policy_votes, different_spans_may_meet_the_parts_of_an_and)
{
    tw_policies *policies = policy_compile(BLOCK_OF(AND("both", HEALTH("") "," ERRORS(""))));
    EXPECT_VOTE(policies, "keep both", .spans = FAILED "," PROBE);
    EXPECT_VOTE(policies, "none", .spans = FAILED);
}

Test(policy_votes, a_trace_over_the_size_limit_is_dropped)
{
    tw_policies *policies =
        policy_compile("{'maximum_trace_size_bytes':60,'policies':[" ALWAYS("all") "]}");
    EXPECT_VOTE(policies, "keep all", .spans = "{},{}");
    EXPECT_VOTE(policies, "drop maximum_trace_size_bytes", .spans = "{},{},{}");
}

Test(policy_votes, a_bucket_starts_full_refills_and_spends_all_or_nothing)
{
    tw_policies *policies = policy_compile(BLOCK_OF(RATE("r", "'spans_per_second':2")));
    EXPECT_VOTE(policies, "none", .spans = "{},{},{},{},{}", .now_ms = 1000);
    EXPECT_VOTE(policies, "keep r", .spans = "{},{},{}", .now_ms = 1000);
    EXPECT_VOTE(policies, "none", .spans = "{},{}", .now_ms = 1499);
    EXPECT_VOTE(policies, "keep r", .spans = "{},{}", .now_ms = 1500);
    EXPECT_VOTE(policies, "none", .spans = "{}", .now_ms = 0);
    EXPECT_VOTE(policies, "keep r", .spans = "{},{},{},{}", .now_ms = INT64_MAX);
    EXPECT_VOTE(policies, "none", .spans = "{}", .now_ms = INT64_MAX);
}

/* A span with only its ids is 28 bytes. */
Test(policy_votes, bytes_are_rationed_up_to_the_burst)
{
    tw_policies *policies = policy_compile(
        BLOCK_OF(POLICY("b", "bytes_limiting", "'bytes_per_second':28,'burst_capacity':84")));
    EXPECT_VOTE(policies, "keep b", .spans = "{},{},{}");
    EXPECT_VOTE(policies, "none", .spans = "{}", .now_ms = 999);
    EXPECT_VOTE(policies, "keep b", .spans = "{}", .now_ms = 1000);
}

Test(policy_votes, a_limiter_last_in_an_and_spends_only_on_matches)
{
    tw_policies *policies = policy_compile(BLOCK_OF(
        AND("capped", ERRORS("") "," RATE("", "'spans_per_second':1,'burst_capacity':1"))));
    EXPECT_VOTE(policies, "none", .spans = "{}");
    EXPECT_VOTE(policies, "keep capped", .spans = FAILED);
    EXPECT_VOTE(policies, "none", .spans = FAILED);
}

Test(policy_votes, the_first_matching_child_of_a_composite_spends_its_own_share)
{
    tw_policies *policies = policy_compile(BLOCK_OF(POLICY(
        "c", "composite",
        "'max_total_spans_per_second':4,'rate_allocation':[{'policy':'errors','percent':25}],"
        "'composite_sub_policy':[" ERRORS("errors") "," ALWAYS("rest") "]")));
    EXPECT_VOTE(policies, "keep c", .spans = FAILED);
    EXPECT_VOTE(policies, "none", .spans = FAILED);
    EXPECT_VOTE(policies, "keep c", .spans = "{},{}");
    EXPECT_VOTE(policies, "none", .spans = "{}", .now_ms = 999);
    EXPECT_VOTE(policies, "keep c", .spans = FAILED, .now_ms = 1000);
}

Test(policy_votes, votes_reach_the_metrics_once)
{
    tw_policies *policies = policy_compile(BLOCK_OF(ERRORS("counted")));
    EXPECT_VOTE(policies, "keep counted", .spans = FAILED);
    EXPECT_VOTE(policies, "keep counted", .spans = FAILED);
    EXPECT_VOTE(policies, "none", .spans = "{}");
    tw_policies_flush_metrics(policies);
    tw_policies_flush_metrics(policies);
    tw_buf text = {0};
    tw_metrics_print(&text);
    cr_expect(
        tw_str_find(tw_buf_str(&text), TW_STR("\"counted\",tailwise_decision=\"keep\"} 2\n")));
    cr_expect(
        tw_str_find(tw_buf_str(&text), TW_STR("\"counted\",tailwise_decision=\"none\"} 1\n")));
    tw_buf_fini(&text);
}
