#include "score/budget.h"

#include <criterion/criterion.h>
#include <math.h>

#include "core/base/log.h"
#include "tests/unit/policy/fixture.h"

static tw_arena arena;
static tw_budget *budget;
static uint64_t state = 1;
static tw_mono now;

static void release(void)
{
    tw_arena_fini(&arena);
    policy_fixture_release();
}

TestSuite(budget, .fini = release);

static void start(tw_budget_options options)
{
    tw_log_configure(TW_LOG_ERROR, tmpfile());
    budget = tw_budget_new(&arena, &options,
                           policy_compile(BLOCK_OF(POLICY("lottery", "probabilistic",
                                                          "") "," POLICY("slow", "latency", ""))));
}

static double draw(void)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return (double)(state >> 11) * 0x1p-53;
}

static bool stays(tw_decision decision, size_t bytes, tw_status status)
{
    tw_span span = {.bytes.len = bytes, .status = status};
    tw_trace trace = {.spans = &span, .span_count = 1};
    bool wanted = decision.keep;
    tw_budget_apply(budget, (tw_budget_case){.trace = &trace}, &decision, now);
    cr_assert_eq(decision.rule == TW_RULE_OVER_BUDGET, wanted && !decision.keep);
    return decision.keep;
}

static tw_decision judged(double severity)
{
    return (tw_decision){
        .keep = true, .rule = TW_RULE_ABOVE_THRESHOLD, .severity = severity, .flags.count = 1};
}

static tw_decision by_policy(const char **name)
{
    return (tw_decision){
        .keep = true, .rule = TW_RULE_POLICY, .severity = NAN, .policies = {name, 1}};
}

Test(budget, a_share_keeps_the_worst)
{
    enum { TRACES = 40000 };
    start((tw_budget_options){.share = 0.05});
    size_t kept = 0, worst = 0, worst_kept = 0, mild_kept = 0;
    for (size_t i = 0; i < TRACES; i++) {
        double rank = draw();
        bool keep = stays(judged(rank * rank * rank), 100, TW_STATUS_OK);
        kept += keep;
        worst += rank > 0.97;
        worst_kept += rank > 0.97 && keep;
        mild_kept += rank < 0.92 && keep;
        cr_assert_leq(kept, (i + 1) / 20 + 20);
    }
    cr_expect_geq(kept, TRACES / 20 * 90 / 100);
    cr_expect_geq(worst_kept, worst * 95 / 100, "%zu of %zu", worst_kept, worst);
    cr_expect_leq(mild_kept, kept / 100, "%zu of %zu", mild_kept, kept);
}

Test(budget, the_control_group_gives_way_first)
{
    static const char *lottery = "lottery", *slow = "slow";
    start((tw_budget_options){.bytes_per_second = 10000});
    size_t kept[3] = {0};
    for (; now.ms < 1000000; now.ms += 250) {
        kept[0] += stays(by_policy(&lottery), 1000, TW_STATUS_OK);
        kept[1] += stays(judged(0.6), 1000, TW_STATUS_OK);
        kept[2] += stays(by_policy(&slow), 1000, TW_STATUS_OK);
    }
    cr_expect_eq(kept[2], 4000);
    cr_expect_eq(kept[1], 4000);
    cr_expect(kept[0] >= 1900 && kept[0] <= 2100, "%zu", kept[0]);
}

Test(budget, nothing_gives_way_while_there_is_room)
{
    start((tw_budget_options){10000, .share = 0.5});
    for (; now.ms < 1000000; now.ms += 250) {
        cr_assert(
            stays((tw_decision){.keep = true, .rule = TW_RULE_RANDOM_FLOOR}, 2000, TW_STATUS_OK));
        stays((tw_decision){.rule = TW_RULE_BELOW_THRESHOLD}, 9000, TW_STATUS_OK);
        stays((tw_decision){.rule = TW_RULE_BELOW_THRESHOLD}, 9000, TW_STATUS_OK);
    }
    cr_expect(stays(judged(0.5), 1000000, TW_STATUS_OK), "larger than the burst");
}

Test(budget, an_incident_sheds_everything_else_until_it_ends)
{
    start((tw_budget_options){.bytes_per_second = 1000});
    for (; now.ms < 600000; now.ms += 100) {
        cr_assert(stays(judged(0), 1000, TW_STATUS_ERROR));
        cr_assert(
            stays((tw_decision){.keep = true, .rule = TW_RULE_KEEP_RULE}, 1000, TW_STATUS_OK));
        cr_assert(
            stays((tw_decision){.keep = true, .rule = TW_RULE_UNFINISHED}, 1000, TW_STATUS_OK));
        cr_assert(!stays(judged(1), 10, TW_STATUS_OK) || now.ms < 1000);
    }
    now.ms += 30000;
    cr_expect(stays(judged(0.5), 10, TW_STATUS_OK));
}
