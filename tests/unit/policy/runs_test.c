/* Prices, and the policies that read a run or remember earlier traces. */
#include <criterion/criterion.h>
#include <math.h>

#include "score/policy/baselines.h"
#include "tests/unit/policy/fixture.h"

static tw_arena arena;

static void release(void)
{
    tw_arena_fini(&arena);
    policy_fixture_release();
}

TestSuite(policy_runs, .fini = release);

#define EXPECT_VOTE(policies, expected, ...) \
    cr_expect_str_eq(policy_vote(policies, (policy_trace){__VA_ARGS__}), expected)

static const tw_prices *prices_of(const char *json)
{
    tw_problems problems = {.arena = &arena};
    const tw_prices *prices =
        tw_prices_compile(tw_json_parse(&arena, tw_str_of(json), NULL), &problems);
    return problems.errors ? NULL : prices;
}

static const tw_prices *usual_prices(void)
{
    return prices_of("{\"big\":{\"input\":10,\"cached_input\":1,\"output\":30},"
                     "\"c*\":{\"input\":5,\"output\":5},\"claude-*\":{\"input\":3,\"output\":15}}");
}

Test(policy_runs, a_model_finds_its_price)
{
    static const struct {
        const char *model;
        double usd;
    } cases[] = {{"big", 10},
                 {"BIG", 10},
                 {"acme/big", 10},
                 {"big-2025-04-14", 10},
                 {"a/b/big-20250414", 10},
                 {"big-mini", 0},
                 {"claude-x", 3},
                 {"aws/Claude-x", 3},
                 {"command", 5},
                 {"", 0}};
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_cost cost = tw_run_cost(
            usual_prices(), &(tw_run){.model = tw_str_of(cases[i].model), .input_tokens = 1000000});
        cr_expect_float_eq(cost.usd, cases[i].usd, 1e-9, "%s", cases[i].model);
        cr_expect_eq(cost.is_short, cases[i].usd == 0, "%s", cases[i].model);
    }
    cr_expect_null(prices_of("{\"big\":{\"input\":10}}"));
    cr_expect_null(prices_of("{\"big\":{\"input\":-1,\"output\":1}}"));
}

Test(policy_runs, each_call_costs_what_it_states_or_else_its_own_price)
{
    tw_model_use uses[] = {{TW_STR("big"), 1e6, 1e5, .cached_input_tokens = 9e5},
                           {TW_STR("claude-x"), 1e6, .cached_input_tokens = 5e5}};
    tw_run run = {.uses = uses, .use_count = TW_COUNT(uses)};
    cr_expect_float_eq(tw_run_cost(usual_prices(), &run).usd, 1 + 0.9 + 3 + 3, 1e-9);
    run.cost_usd = 0.5;
    cr_expect_float_eq(tw_run_cost(usual_prices(), &run).usd, 0.5, 1e-9, "the agent's total");
    uses[0].cost_usd = 0.5;
    cr_expect_float_eq(tw_run_cost(usual_prices(), &run).usd, 0.5 + 3, 1e-9);
    cr_expect(tw_run_cost(NULL, &run).is_short);
}

Test(policy_runs, cost_matches_from_its_bound)
{
    tw_policies *policies = policy_compile(BLOCK_OF(POLICY("p", "cost", "'min_usd':0.05")));
    EXPECT_VOTE(policies, "keep p", "{}", .run = &(tw_run){.cost_usd = 0.05});
    EXPECT_VOTE(policies, "none", "{}", .run = &(tw_run){.cost_usd = 0.049});
    EXPECT_VOTE(policies, "none", .spans = "{}");
}

#define TOOL_POLICIES                                                        \
    POLICY("never", "tool_failure", "")                                      \
    "," POLICY("fixed", "tool_failure", "'outcome':'recovered'") "," POLICY( \
        "exact", "tool_failure", "'same_arguments':true,'tools':['a']")

/* A letter for each call's tool, upper case if it failed, then a digit for its arguments. */
static const tw_run *run_of(const char *calls)
{
    tw_run *run = TW_NEW(&arena, tw_run, 1);
    for (; *calls; calls += 2)
        *TW_PUSH(&arena, run->calls, run->call_count) =
            (tw_tool_call){tw_str_format(&arena, "%c", *calls | ' '),
                           {calls + 1, 1},
                           .status = *calls < 'a' ? TW_STR("error") : TW_STR("ok")};
    return run;
}

Test(policy_runs, only_a_later_success_of_the_same_tool_recovers_a_failure)
{
    static const tw_pair cases[] = {{"a1b1", "none"},
                                    {"A1", "keep never,exact"},
                                    {"A1A1a1", "keep fixed"},
                                    {"A1a2", "keep fixed,exact"},
                                    {"a1A1", "keep never,exact"},
                                    {"B1a1", "keep never"},
                                    {"A1B1a1", "keep never,fixed"}};
    tw_policies *policies = policy_compile(BLOCK_OF(TOOL_POLICIES));
    for (size_t i = 0; i < TW_COUNT(cases); i++)
        EXPECT_VOTE(policies, cases[i].value, "{}", .run = run_of(cases[i].key));
    EXPECT_VOTE(policies, "none", "{}", .run = run_of("A1"), .occasion.is_provisional = true);
}

Test(policy_runs, tool_calls_may_be_marked_by_attributes)
{
#define OWN POLICY("p", "tool_failure", "'name_key':'tool','failed_key':'failed'")
#define CALL(start, failed)                                                                       \
    "{'startTimeUnixNano':" #start                                                                \
    ",'attributes':[" TEXT_ATTRIBUTE("tool", "a") ","                                             \
                                                  "{'key':'failed','value':{'boolValue':" #failed \
                                                  "}}]}"
    const policy_case cases[] = {{OWN, {.spans = CALL(1, true) "," CALL(2, false)}, false},
                                 {OWN, {.spans = CALL(2, true) "," CALL(1, false)}, true}};
    policy_check_cases(cases, TW_COUNT(cases));
}

static double draw(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (double)(*state >> 11) * 0x1p-53;
}

/* The share of `count` values, spread over a factor of 100 from `least`, that are past the p99. */
static double share_above(tw_baselines *baselines, double least, size_t count, tw_wall now)
{
    uint64_t state = count;
    size_t above = 0;
    for (size_t i = 0; i < count; i++) {
        double value = least * pow(100, draw(&state) * draw(&state));
        above += value > tw_baselines_quantile(baselines, 7, 0.99).value;
        tw_baselines_add(baselines, 7, value, now);
    }
    return (double)above / (double)count;
}

Test(policy_runs, a_baseline_finds_its_quantile_and_follows_a_change)
{
    tw_baselines *baselines = tw_baselines_new(&arena);
    cr_expect_float_eq(share_above(baselines, 1e5, 50000, (tw_wall){0}), 0.009, 0.002);
    share_above(baselines, 1e2, 60000, (tw_wall){0});
    cr_expect_float_eq(share_above(baselines, 1e2, 50000, (tw_wall){0}), 0.009, 0.002);

    /* Too few to fill it, so only the days can make it forget. */
    baselines = tw_baselines_new(&arena);
    share_above(baselines, 1e5, 1000, (tw_wall){0});
    for (int64_t day = 1; day <= 14; day++)
        share_above(baselines, 1e2, 600, (tw_wall){day * 86400000});
    cr_expect_lt(tw_baselines_quantile(baselines, 7, 0.99).value, 1e4);
}

static void load_into(void *baselines, tw_str key, tw_str value)
{
    tw_baselines_load(baselines, key, value);
}

Test(policy_runs, a_baseline_outlasts_a_flood_of_names_and_a_restart)
{
    tw_baselines *baselines = tw_baselines_new(&arena), *loaded = tw_baselines_new(&arena);
    share_above(baselines, 1e3, 200, (tw_wall){0});
    tw_baseline before = tw_baselines_quantile(baselines, 7, 0.9);
    for (uint64_t key = 8; key < 50000; key++) tw_baselines_add(baselines, key, 1, (tw_wall){0});
    tw_baselines_save(baselines, load_into, loaded);
    cr_expect_eq(tw_baselines_quantile(loaded, 7, 0.9).samples, 200);
    cr_expect_eq(tw_baselines_quantile(loaded, 7, 0.9).value, before.value);
}

Test(policy_runs, a_trace_pays_a_limiter_once)
{
#define OTHER_ID "0af7651916cd43dd8448eb211c80319c"
    tw_policies *policies = policy_compile(BLOCK_OF(
        POLICY("over", "drop",
               "'drop_sub_policy':[" POLICY(
                   "", "not",
                   "'not_sub_policy':" POLICY("", "rate_limiting",
                                              "'spans_per_second':1,'burst_capacity':4")) "]")));
    EXPECT_VOTE(policies, "none", "{}", .occasion.is_provisional = true);
    EXPECT_VOTE(policies, "none", .spans = "{},{}");
    EXPECT_VOTE(policies, "none", "{},{},{}", .occasion.may_have_paid = true);
    EXPECT_VOTE(policies, "drop over", "{},{}", .id = OTHER_ID);
    EXPECT_VOTE(policies, "none", "{}", .id = OTHER_ID);
    EXPECT_VOTE(policies, "drop over", .spans = "{}");
}

Test(policy_runs, an_account_gives_each_value_and_spends_nothing)
{
    tw_policies *policies =
        policy_compile(BLOCK_OF(POLICY("a", "latency", "'threshold_ms':5000") "," POLICY(
            "b", "numeric_attribute",
            "'key':'usd','min_value':0.05") "," POLICY("c", "string_attribute",
                                                       "'key':'route','values':['/"
                                                       "']") "," POLICY("d",
                                                                        "rate_"
                                                                        "limiting",
                                                                        "'spans_"
                                                                        "per_"
                                                                        "second':1,"
                                                                        "'burst_"
                                                                        "capacity':"
                                                                        "1") "," POLICY("e",
                                                                                        "outlier",
                                                                                        "")));
    policy_trace trace = {.spans =
                              "{'name':'GET','startTimeUnixNano':1,'endTimeUnixNano':812000001,"
                              "'attributes':[" ATTRIBUTE("usd", "double", 0.25) "]}"};
    static const char expected[] = "a none: lasted 812ms, matches above 5000ms\n"
                                   "b keep: usd is 0.25, matches from 0.05\n"
                                   "c none: route is absent\n"
                                   "d keep: needs room for 1 spans, at 1 a second and 1 at once\n"
                                   "e none: took 0.812s; \"GET\" has 0 of the 100 samples needed\n";
    cr_expect_str_eq(policy_explain(policies, trace), expected);
    cr_expect_str_eq(policy_explain(policies, trace), expected);
    cr_expect_str_eq(policy_vote(policies, trace), "keep b,d");
}
