/* A judge or a back end is away for longer than every retry. Nobody acts, and no new trace comes.
 */
#include "tests/e2e/scenario.h"

#define SHORT_RETRIES                                       \
    "queue: {max_deliver: 2, redelivery_backoff: [20ms]}\n" \
    "exporters: [{name: test, endpoint: '$BACK_END', max_deliver: 2, backoff: [20ms]}]\n"

enum { RUNS = 30, HANG_UP = 0 };

static tw_mock_reply give_status(void *status, tw_arena *arena, const tw_mock_request *request)
{
    (void)arena, (void)request;
    return (tw_mock_reply){.status = *(unsigned *)status};
}

static void outlast_retries(tw_rig *rig, bool with_kill)
{
    tw_rig_await_metric(rig, "tailwise_dead_letters_total", NULL, RUNS);
    if (!with_kill) return;
    tw_rig_kill(rig);
    tw_rig_launch(rig);
}

static void check_recovery(tw_rig *rig, const tw_trace_id *ids)
{
    tw_await_runs(rig->back_end, ids, RUNS);
    tw_rig_shut_down(rig);
    cr_assert_eq(tw_rig_count_lines(rig, TW_DECISIONS), RUNS);
    cr_assert_eq(tw_back_end_repeats(rig->back_end), 0);
    tw_rig_stop(rig);
}

static void judge_outage(unsigned status, bool with_kill)
{
    tw_rig *rig = tw_rig_start(SHORT_RETRIES, TW_RIG_SCRIPTED_JUDGE);
    tw_mock_script(rig->judge, give_status, &status);
    const tw_trace_id *ids = tw_send_bad_runs(rig, RUNS);
    outlast_retries(rig, with_kill);
    cr_assert_eq(tw_rig_count_lines(rig, TW_DECISIONS), 0);
    tw_mock_script(rig->judge, tw_rig_judge_answer, NULL);
    check_recovery(rig, ids);
}

static void back_end_outage(unsigned status, bool with_kill)
{
    tw_rig *rig = tw_rig_start(SHORT_RETRIES, TW_RIG_SCRIPTED_JUDGE);
    tw_back_end_answer(rig->back_end, status);
    const tw_trace_id *ids = tw_send_bad_runs(rig, RUNS);
    tw_rig_await_lines(rig, TW_DECISIONS, RUNS);
    outlast_retries(rig, with_kill);
    tw_back_end_answer(rig->back_end, 200);
    check_recovery(rig, ids);
}

Test(outage, of_the_judge_heals)
{
    judge_outage(503, false);
}

Test(outage, of_the_judge_heals_across_a_kill)
{
    judge_outage(HANG_UP, true);
}

Test(outage, from_a_wrong_judge_key_heals)
{
    judge_outage(401, false);
}

Test(outage, of_the_back_end_heals)
{
    back_end_outage(503, false);
}

Test(outage, of_the_back_end_heals_across_a_kill)
{
    back_end_outage(HANG_UP, true);
}

Test(outage, from_a_wrong_back_end_url_heals)
{
    back_end_outage(404, false);
}

Test(outage, of_the_back_end_costs_a_few_log_lines_and_not_one_per_trace)
{
    enum { MANY = 200, FEW = 10 };
    tw_rig *rig = tw_rig_start(SHORT_RETRIES, TW_RIG_SCRIPTED_JUDGE);
    tw_back_end_answer(rig->back_end, HANG_UP);
    tw_send_bad_runs(rig, MANY);
    tw_rig_await_metric(rig, "tailwise_dead_letters_total", NULL, MANY);
    size_t lines = tw_rig_count_lines(rig, TW_NAMES("level", "WARN", "exporter", "test"))
                   + tw_rig_count_lines(rig, TW_NAMES("level", "ERROR", "exporter", "test"));
    cr_assert(lines >= 1 && lines <= FEW, "%zu lines", lines);
    tw_rig_stop(rig);
}
