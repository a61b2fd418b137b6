/* A clock that jumps, and an engine that stands still. */
#include <signal.h>
#include <unistd.h>

#include "tests/faults/harness.h"

enum { DAY_SECONDS = 86400, ROOTLESS = 1000000, EARLIER };

static void send_tool_span(tw_rig *rig)
{
    tw_rig_send_span(rig, (tw_test_span){ROOTLESS, 2, 1, "search", .kind = "TOOL", .output = "x"});
}

static void expect_judged_whole(tw_rig *rig)
{
    tw_rig_send_run(rig, ROOTLESS, 0, TW_BAD_ANSWER);
    tw_expect_decision(rig, tw_test_trace_hex(&rig->arena, ROOTLESS), 1, "keep", "above_threshold");
    tw_back_end_await(rig->back_end, tw_test_trace_id(ROOTLESS), 2);
}

Test(clock, a_jump_of_a_day_either_way_expires_nothing_and_stalls_nothing)
{
    tw_rig *rig = tw_rig_open(TW_QUICK_RETRIES "review: {max_age: 1h}", TW_RIG_SCRIPTED_JUDGE);
    tw_faults *faults = tw_faults_attach(rig);
    tw_rig_launch(rig);
    tw_test_ledger ledger = tw_test_ledger_of(rig);
    send_tool_span(rig);
    tw_rig_send_run(rig, EARLIER, TW_RUN_CALLS, TW_BAD_ANSWER);
    tw_back_end_await(rig->back_end, tw_test_trace_id(EARLIER), TW_RUN_SPANS);
    for (int64_t days = 1; days >= -1; days--) {
        tw_back_end_answer(rig->back_end, 503);
        tw_test_ledger_load(&ledger, 20, NULL);
        faults->clock_offset_seconds = days * DAY_SECONDS;
        tw_back_end_answer(rig->back_end, 200);
        tw_test_ledger_settle(&ledger);
    }
    tw_rig_send_run(rig, EARLIER, TW_RUN_CALLS, TW_BAD_ANSWER);
    expect_judged_whole(rig);
    cr_assert_eq(tw_count_decisions(rig, tw_test_trace_hex(&rig->arena, EARLIER)), 1);
    tw_rig_stop(rig);
}

Test(clock, a_pause_longer_than_the_wait_for_a_root_leaves_no_run_unfinished)
{
    tw_rig *rig = tw_rig_start("otlp: {idle_timeout: 100ms, root_wait: 2s}", TW_RIG_SCRIPTED_JUDGE);
    send_tool_span(rig);
    tw_rig_send_run(rig, EARLIER, TW_RUN_CALLS, TW_GOOD_ANSWER);
    tw_rig_await_decision(rig, tw_test_trace_hex(&rig->arena, EARLIER));
    TW_ASSERT(kill(rig->pid, SIGSTOP) == 0);
    sleep(4);
    TW_ASSERT(kill(rig->pid, SIGCONT) == 0);
    tw_rig_send_run(rig, EARLIER + 1, TW_RUN_CALLS, TW_GOOD_ANSWER);
    tw_rig_await_decision(rig, tw_test_trace_hex(&rig->arena, EARLIER + 1));
    expect_judged_whole(rig);
    tw_rig_stop(rig);
}
