#include "score/operations/ledger.h"

#include "tests/unit/operations/fixture.h"

enum { START_MS = 1000000 };

static tw_ledger ledger;
static tw_mono now;

static void begin(const char *members)
{
    tw_ledger_init(&ledger, operations_options(members));
    now.ms = START_MS;
}

static void end(void)
{
    tw_ledger_fini(&ledger);
    operations_release();
}

TestSuite(ledger, .fini = end);

/* A span of this operation arrives. */
static tw_lookup see(uint64_t key)
{
    tw_lookup found = tw_ledger_look_up(&ledger, key, now);
    if (found.need == TW_JOB_WANTED) found.need = tw_ledger_offer(&ledger, key, TW_STR("{}"), now);
    return found;
}

static tw_ledger_job *take(void)
{
    int64_t wait_ms;
    return tw_ledger_take(&ledger, now, &wait_ms);
}

static int64_t wait_ms(void)
{
    int64_t ms;
    cr_assert_null(tw_ledger_take(&ledger, now, &ms));
    return ms;
}

static void settle(tw_ledger_job *job, tw_assessment_fault fault)
{
    cr_assert(job);
    tw_ledger_settle(&ledger, job, &(tw_assessment){fault, .scores = {{0.5}}}, now);
}

/* Asks about the operation as soon as it may, and returns how long that took. */
static int64_t ask(uint64_t key, tw_assessment_fault fault)
{
    int64_t start_ms = now.ms;
    while (see(key).need != TW_JOB_WANTED) now.ms += 100;
    int64_t waited_ms = now.ms - start_ms;
    now.ms += ledger.options->min_interval_ms;
    settle(take(), fault);
    return waited_ms;
}

Test(ledger, one_job_an_operation_within_the_queue_the_pace_and_the_workers)
{
    begin("'queue_size':3");
    cr_expect_eq(wait_ms(), TW_NEVER);
    for (uint64_t key = 1; key <= 3; key++) cr_expect_eq(see(key).need, TW_JOB_WANTED);
    cr_expect_eq(see(3).need, TW_JOB_NEEDLESS);
    cr_expect_eq(see(4).need, TW_JOB_REJECTED);

    tw_ledger_job *first = take();
    cr_assert(first->key == 1 && !first->was_paced);
    cr_expect_eq(see(1).need, TW_JOB_NEEDLESS);
    cr_expect_eq(wait_ms(), 200);
    now.ms += 200;
    tw_ledger_job *second = take();
    cr_assert(second->key == 2 && second->was_paced);
    now.ms += 5000;
    cr_expect_eq(wait_ms(), TW_NEVER, "both workers are busy");
    settle(first, TW_FAULT_NONE);
    settle(second, TW_FAULT_NONE);
    see(4);
    settle(take(), TW_FAULT_NONE);
    cr_expect_eq(wait_ms(), 200, "a lull earns no burst");
    cr_expect(see(1).is_scored && see(1).scores.of[0] == 0.5);
}

Test(ledger, scores_expire_and_the_least_used_make_room)
{
    begin("'cache_size':2,'score_ttl':'10s'");
    ask(1, TW_FAULT_NONE);
    ask(2, TW_FAULT_NONE);
    see(1);
    ask(3, TW_FAULT_NONE);
    int64_t answered_ms = now.ms;
    ask(4, TW_FAULT_OF_OPERATION);
    cr_expect(see(1).is_scored && !see(2).is_scored);
    now.ms = answered_ms + 9999;
    cr_expect(see(3).is_scored);
    now.ms++;
    cr_expect_not(see(3).is_scored);
}

Test(ledger, an_operation_in_use_is_refreshed_before_it_expires)
{
    begin("'score_ttl':'15m'");
    const int64_t ttl_ms = ledger.options->score_ttl_ms;
    const int64_t gaps_ms[] = {1000, 100000, 300000, 500000, 890000};
    for (size_t i = 0; i < TW_COUNT(gaps_ms); i++) {
        ask(i, TW_FAULT_NONE);
        int64_t requests = 0;
        for (int64_t end_ms = now.ms + 30 * ttl_ms; (now.ms += gaps_ms[i]) < end_ms;) {
            cr_assert(see(i).is_scored, "with a span every %lld ms", (long long)gaps_ms[i]);
            for (tw_ledger_job *job; (job = take()); requests++) settle(job, TW_FAULT_NONE);
        }
        cr_expect_leq(requests, i == 0 ? 40 : 90);
    }
    cr_expect_eq(wait_ms(), TW_NEVER, "nothing is refreshed without spans");
}

Test(ledger, a_flood_of_new_operations_does_not_hold_up_a_refresh)
{
    begin("'score_ttl':'10s'");
    ask(0, TW_FAULT_NONE);
    uint64_t next = 1;
    for (int step = 0; step < 1000; step++, now.ms += 200) {
        for (int i = 0; i < 10; i++) see(next++);
        cr_assert(see(0).is_scored);
        tw_ledger_job *job = take();
        if (job) settle(job, TW_FAULT_NONE);
    }
}

Test(ledger, an_outage_doubles_the_cooldown_until_a_success)
{
    begin("");
    ask(100, TW_FAULT_NONE);
    const int64_t waits_ms[] = {0, 1000, 2000, 4000, 8000, 16000, 32000, 32000};
    for (tw_assessment_fault fault = TW_FAULT_OF_SERVICE; fault <= TW_FAULT_UNCLEAR; fault++) {
        for (size_t i = 0; i < TW_COUNT(waits_ms); i++)
            cr_expect_eq(ask(i % 2, fault), waits_ms[i], "fault %d, failure %zu", fault, i);
        cr_expect(see(100).is_scored);
        ask(10 + fault, TW_FAULT_NONE);
    }
}

Test(ledger, a_cooldown_empties_the_queue_and_outlasts_an_earlier_request)
{
    begin("");
    for (uint64_t key = 1; key <= 3; key++) see(key);
    tw_ledger_job *first = take();
    now.ms += 200;
    settle(take(), TW_FAULT_OF_SERVICE);
    settle(first, TW_FAULT_NONE);
    cr_expect(see(1).is_scored);
    cr_expect_eq(wait_ms(), TW_NEVER);
    cr_expect_eq(ask(3, TW_FAULT_OF_SERVICE), 1000);
    cr_expect_eq(ask(3, TW_FAULT_NONE), 2000);
}

Test(ledger, retry_after_is_obeyed)
{
    begin("");
    see(1);
    tw_ledger_settle(&ledger, take(),
                     &(tw_assessment){TW_FAULT_OF_SERVICE, .retry_after_ms = 60000}, now);
    cr_expect_eq(ask(2, TW_FAULT_NONE), 60000);
}

Test(ledger, a_refused_operation_waits_alone)
{
    begin("");
    for (unsigned i = 0; i < 14; i++)
        cr_expect_eq(ask(1, TW_FAULT_OF_OPERATION), i ? 1000 << TW_MIN(i - 1, 10) : 0);
    cr_expect_eq(ask(2, TW_FAULT_NONE), 0);
    ask(1, TW_FAULT_NONE);
    cr_expect(see(1).is_scored);
}

Test(ledger, operations_that_always_break_the_server_pause_the_rest_only_at_first)
{
    begin("");
    ask(1, TW_FAULT_UNCLEAR);
    for (unsigned i = 0; i < 4; i++) cr_expect_eq(ask(1, TW_FAULT_UNCLEAR), 1000 << i);
    cr_expect_eq(ask(2, TW_FAULT_UNCLEAR), 0);
    cr_expect_eq(ask(3, TW_FAULT_NONE), 2000);
    for (uint64_t key = 4; key < 10; key++) {
        ask(1, TW_FAULT_UNCLEAR);
        ask(2, TW_FAULT_UNCLEAR);
        cr_expect_eq(ask(key, TW_FAULT_NONE), 0);
    }
}

Test(ledger, a_server_that_refuses_everything_is_left_alone)
{
    begin("");
    for (uint64_t key = 0; key < 8; key++) cr_expect_eq(ask(key, TW_FAULT_OF_OPERATION), 0);
    cr_expect_eq(ask(8, TW_FAULT_OF_OPERATION), 1000);
    cr_expect_eq(ask(9, TW_FAULT_OF_OPERATION), 2000);
}
