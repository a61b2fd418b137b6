/* What was acknowledged survives kills, shutdowns and a full store. */
#include <signal.h>

#include "tests/e2e/ledger.h"

Test(durability, fifty_kills_under_load_lose_no_acknowledged_trace)
{
    enum { ROUNDS = 50, MOST_ANSWERS_PER_ROUND = 100 };
    tw_test_ledger ledger = {.rig =
                                 tw_rig_start("otlp: {idle_timeout: 20ms}", TW_RIG_SCRIPTED_JUDGE)};
    for (size_t round = 0; round < ROUNDS; round++) {
        tw_test_ledger_load(&ledger, 1 + tw_test_ledger_draw(&ledger, MOST_ANSWERS_PER_ROUND),
                            tw_rig_kill);
        tw_rig_launch(ledger.rig);
    }
    cr_assert(ledger.acknowledged >= ROUNDS && ledger.refused == 0);
    tw_test_ledger_settle(&ledger);
    tw_rig_stop(ledger.rig);
}

Test(durability, a_trace_with_the_judge_at_each_kill_is_never_given_up)
{
    enum { KILLS = 5 };
    tw_rig *rig =
        tw_rig_start("queue: {max_deliver: 2, redelivery_backoff: [10ms]}", TW_RIG_SCRIPTED_JUDGE);
    tw_mock_hold(rig->judge, 0);
    tw_json_run run = tw_json_run_queue(rig, 1, TW_BAD_ANSWER);
    for (size_t kills = 1; kills <= KILLS; kills++) {
        cr_assert(tw_mock_await(rig->judge, kills), "no call after %zu kills", kills - 1);
        tw_rig_kill(rig);
        tw_rig_launch(rig);
    }
    tw_mock_release(rig->judge);
    tw_await_runs(rig->back_end, &run.rebuilt, 1);
    tw_rig_stop(rig);
}

Test(durability, a_second_engine_on_the_store_is_refused_and_harms_nothing)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_rig_result second = tw_rig_run(rig, TW_NAMES("-config", rig->config_path));
    cr_assert_eq(second.status, 1);
    cr_assert(strstr(second.err.ptr, "in use") && strstr(second.err.ptr, "store_dir"), "%s",
              second.err.ptr);
    tw_await_runs(rig->back_end, tw_send_bad_runs(rig, 2), 2);
    tw_rig_stop(rig);
}

Test(durability, shutdown_lets_a_judge_call_finish)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_mock_hold(rig->judge, 0);
    tw_json_run run = tw_json_run_queue(rig, 1, TW_BAD_ANSWER);
    cr_assert(tw_mock_await(rig->judge, 1));
    kill(rig->pid, SIGINT);
    tw_rig_await_lines(rig, TW_NAMES("msg", "shutting down"), 1);
    tw_mock_release(rig->judge);
    tw_rig_await_exit(rig);
    cr_assert_eq(tw_count_decisions(rig, run.id), 1);

    tw_rig_launch(rig);
    tw_await_runs(rig->back_end, &run.rebuilt, 1);
    tw_await_empty_queues(rig);
    cr_assert(tw_mock_count(rig->judge) == 1 && tw_back_end_repeats(rig->back_end) == 0);
    tw_rig_stop(rig);
}

Test(durability, a_shutdown_that_times_out_decides_nothing_and_loses_nothing)
{
    enum { RUNS = 20 };
    tw_rig *rig = tw_rig_start("server: {shutdown_timeout: 100ms}\nqueue: {max_deliver: 1}",
                               TW_RIG_SCRIPTED_JUDGE);
    tw_mock_hold(rig->judge, 0);
    const tw_trace_id *ids = tw_send_bad_runs(rig, RUNS);
    cr_assert(tw_mock_await(rig->judge, 1));
    tw_rig_shut_down(rig);
    cr_assert_eq(tw_rig_count_lines(rig, TW_DECISIONS), 0);

    tw_mock_release(rig->judge);
    tw_rig_launch(rig);
    tw_await_runs(rig->back_end, ids, RUNS);
    tw_rig_stop(rig);
}

/* One trace of 128 KiB that hardly compresses. */
static tw_http_reply send_noise(tw_rig *rig, uint64_t trace)
{
    tw_arena arena = {0};
    enum { WORDS = 12 * 1024 };
    uint64_t *words = TW_NEW(&arena, uint64_t, WORDS);
    for (size_t i = 0; i < WORDS; i++) words[i] = tw_str_hash(TW_STR("noise"), trace * WORDS + i);
    tw_str noise = tw_str_base64(&arena, (tw_str){(char *)words, WORDS * sizeof *words});
    tw_buf request = {0};
    tw_test_span_add(&request, (tw_test_span){trace, 1, .output = noise.ptr});
    tw_http_reply reply = tw_rig_request(rig, rig->otlp_http_addr, "/v1/traces",
                                         "application/x-protobuf", tw_buf_finish(&request, &arena));
    tw_arena_fini(&arena);
    return reply;
}

static bool takes_trace(tw_rig *rig, void *trace)
{
    return send_noise(rig, *(uint64_t *)trace).status == 200;
}

Test(durability, a_full_store_says_503_and_recovers_by_itself)
{
    enum { TRACES_IN_BUDGET = 128 };
    tw_rig *rig = tw_rig_start("queue: {max_bytes: 16MiB}\n"
                               "otlp: {idle_timeout: 20ms}\n"
                               "tail_sampling: {policies: [{name: all, type: always_sample}]}\n"
                               "exporters: [{name: down, endpoint: '$BACK_END', backoff: [200ms]}]",
                               TW_RIG_LOCAL_JUDGE);
    tw_back_end_answer(rig->back_end, 503);
    uint64_t trace = 0;
    tw_http_reply reply;
    do reply = send_noise(rig, ++trace);
    while (reply.status == 200 && trace < 2 * TRACES_IN_BUDGET);
    cr_assert(reply.status == 503 && reply.retry_after_ms > 0, "status %ld", reply.status);
    cr_assert_gt(trace, TRACES_IN_BUDGET / 4);

    /* A full store must also open again, and then take several times its size. */
    tw_rig_kill(rig);
    tw_rig_launch(rig);
    tw_back_end_answer(rig->back_end, 200);
    for (; trace <= 3 * TRACES_IN_BUDGET; trace++)
        tw_rig_await(rig, "room in the store", takes_trace, &trace);
    while (--trace) tw_back_end_await(rig->back_end, tw_test_trace_id(trace), 1);
    tw_rig_stop(rig);
}
