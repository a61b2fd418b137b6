/* No trace is known to crash the engine, so a child process stands in for an engine that dies while
 * it works on one. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/pipeline/crashes.h"
#include "tests/e2e/rig.h"

static void die_over(tw_rig *rig, const char *trace_id, int signal_number, int times)
{
    const char *store_dir = tw_str_format(&rig->arena, "%s/store", rig->dir).ptr;
    for (int status; times--;) {
        pid_t child = fork();
        if (child == 0) {
            tw_error err;
            setrlimit(RLIMIT_CORE, &(struct rlimit){0});
            signal(SIGABRT, SIG_DFL);
            if (tw_crashes_open(store_dir, &err) && tw_crashes_watch(tw_str_of(trace_id), &err))
                raise(signal_number);
            _exit(1);
        }
        cr_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    }
}

Test(crash, only_a_trace_that_crashes_the_engine_again_and_again_is_given_up)
{
    enum { CULPRIT = 1, KILLED, UNLUCKY };
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_rig_kill(rig);
    die_over(rig, tw_test_trace_hex(&rig->arena, CULPRIT), SIGABRT, TW_CRASHES_TO_CONDEMN);
    die_over(rig, "queued", SIGABRT, TW_CRASHES_TO_CONDEMN);
    die_over(rig, tw_test_trace_hex(&rig->arena, KILLED), SIGKILL, 2 * TW_CRASHES_TO_CONDEMN);
    die_over(rig, tw_test_trace_hex(&rig->arena, UNLUCKY), SIGABRT, TW_CRASHES_TO_CONDEMN - 1);
    tw_rig_launch(rig);

    for (uint64_t trace = CULPRIT; trace <= UNLUCKY; trace++)
        tw_rig_send_run(rig, trace, 1, TW_RIG_WRONG);
    tw_str run = TW_STR("{\"trace_id\":\"queued\",\"question\":\"q\",\"final_answer\":\"a\"}");
    cr_assert_eq(tw_rig_post(rig, "/v1/traces", run).status, 202);
    tw_back_end_await(rig->back_end, tw_test_trace_id(KILLED), 2);
    tw_back_end_await(rig->back_end, tw_test_trace_id(UNLUCKY), 2);
    const char *given_up[] = {tw_test_trace_hex(&rig->arena, CULPRIT), "queued"};
    for (size_t i = 0; i < TW_COUNT(given_up); i++)
        tw_rig_await_lines(rig,
                           TW_NAMES("msg", "trace dead-lettered", "trace_id", given_up[i], "reason",
                                    "given_up", "dlq_stream", "TAILWISE_TRACES_DLQ"),
                           1);
    cr_assert_eq(tw_mock_count(rig->judge), 2);
    tw_rig_stop(rig);
}
