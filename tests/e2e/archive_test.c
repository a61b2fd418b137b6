/* Exporters that take every span, and exporters that write files. */
#include <glob.h>
#include <unistd.h>

#include "core/base/file.h"
#include "tests/e2e/receivers.h"

#define SEND_ALL                                                                               \
    "exporters: [{name: test, endpoint: '$BACK_END', send: all, backoff: [50ms], queue_size: " \
    "4}]\n"
#define ALL_TO_FILES(settings) \
    "exporters: [{name: far, path: out, send: all, backoff: [50ms]" settings "}]\n"

static void send_bytes(tw_rig *rig, tw_str bytes)
{
    tw_buf request = {0};
    tw_buf_add(&request, bytes);
    tw_rig_send(rig, &request);
}

Test(archive, gets_every_span_once_and_unmarked_whatever_the_verdict)
{
    tw_back_end *archive = tw_back_end_start();
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_rig_configure(rig, tw_str_format(&rig->arena,
                                        "exporters: [{name: all, endpoint: '%s', send: all}, "
                                        "{name: test, endpoint: '$BACK_END'}]",
                                        tw_back_end_url(archive))
                              .ptr);
    tw_rig_launch(rig);
    tw_trace_id ids[] = {
        tw_test_trace_id(1), tw_test_trace_id(2), tw_test_trace_id(3), {{0}}, {{0}}, {{0}}};
    for (int copy = 0; copy < 2; copy++) {
        tw_rig_send_run(rig, 1, TW_RUN_CALLS, TW_BAD_ANSWER);
        tw_rig_send_run(rig, 2, TW_RUN_CALLS, TW_GOOD_ANSWER);
        cr_assert_eq(tw_rig_request(rig, rig->api_addr, "/v1/otlp/traces:score",
                                    "application/x-protobuf", tw_run_request(rig, 3))
                         .status,
                     200);
        ids[3] = tw_json_run_queue(rig, 4, TW_BAD_ANSWER).rebuilt;
        ids[4] = tw_json_run_queue(rig, 5, TW_GOOD_ANSWER).rebuilt;
        tw_json_run scored = tw_json_run_make(rig, 6, TW_GOOD_ANSWER);
        cr_assert_eq(tw_rig_post(rig, "/v1/traces:score", scored.json).status, 200);
        ids[5] = scored.rebuilt;
    }
    /* An old span and a new one, in a request unlike any before. */
    tw_buf request = {0};
    tw_test_span_add(&request, (tw_test_span){2, .id = 1});
    tw_test_span_add(&request, (tw_test_span){7, .id = 1});
    tw_rig_send(rig, &request);

    tw_back_end_await(archive, tw_test_trace_id(7), 1);
    for (size_t i = 0; i < TW_COUNT(ids); i++)
        cr_expect_null(tw_marked_span(tw_back_end_await(archive, ids[i], TW_RUN_SPANS)));
    tw_await_runs(rig->back_end, (tw_trace_id[]){ids[0], ids[2], ids[3]}, 3);
    tw_await_empty_queues(rig);
    cr_expect_eq(tw_back_end_repeats(archive), 0);
    cr_expect_eq(tw_back_end_traces(rig->back_end)->count, 3);
    tw_rig_stop(rig);
    tw_back_end_stop(archive);
}

Test(archive, loses_nothing_to_an_outage_and_a_kill)
{
    enum { RUNS = 20 };
    tw_rig *rig = tw_rig_start(SEND_ALL, TW_RIG_SCRIPTED_JUDGE);
    tw_back_end_answer(rig->back_end, 503);
    for (uint64_t i = 1; i <= RUNS; i++) tw_rig_send_run(rig, i, TW_RUN_CALLS, TW_GOOD_ANSWER);
    tw_rig_kill(rig);
    tw_rig_launch(rig);
    for (uint64_t i = 1; i <= RUNS / 2; i++) tw_rig_send_run(rig, i, TW_RUN_CALLS, TW_GOOD_ANSWER);
    tw_back_end_answer(rig->back_end, 200);
    for (uint64_t i = 1; i <= RUNS; i++)
        tw_back_end_await(rig->back_end, tw_test_trace_id(i), TW_RUN_SPANS);
    tw_await_empty_queues(rig);
    cr_expect_eq(tw_back_end_repeats(rig->back_end), 0);
    tw_rig_stop(rig);
}

static tw_mock_reply refuse_large(void *context, tw_arena *arena, const tw_mock_request *request)
{
    (void)context;
    (void)arena;
    return (tw_mock_reply){.status = request->body.len > 1000 ? 413 : 200};
}

Test(archive, traces_that_share_span_ids_survive_a_split_request)
{
    tw_rig *rig = tw_rig_start(SEND_ALL, TW_RIG_SCRIPTED_JUDGE);
    tw_back_end_script(rig->back_end, refuse_large, NULL);
    tw_buf request = {0};
    for (uint64_t i = 1; i <= 3; i++) tw_test_run_add(&request, i, 9, TW_GOOD_ANSWER);
    tw_rig_send(rig, &request);
    for (uint64_t i = 1; i <= 3; i++) tw_back_end_await(rig->back_end, tw_test_trace_id(i), 10);
    tw_rig_stop(rig);
}

static const char *in_dir(tw_rig *rig, const char *name)
{
    return tw_str_format(&rig->arena, "%s/%s", rig->dir, name).ptr;
}

/* Appends the finished files, and returns their number. */
static size_t add_files(tw_rig *rig, tw_names *names)
{
    glob_t files = {0};
    glob(in_dir(rig, "out/*"), 0, NULL, &files);
    size_t count = files.gl_pathc;
    for (size_t i = 0; i < count; i++)
        *TW_PUSH(&rig->arena, names->items, names->count) =
            tw_str_copy(&rig->arena, tw_str_of(files.gl_pathv[i])).ptr;
    globfree(&files);
    return count;
}

static size_t count_files(tw_rig *rig)
{
    return add_files(rig, &(tw_names){0});
}

static bool has_files(tw_rig *rig, void *context)
{
    (void)context;
    return count_files(rig) > 0;
}

/* Starts an engine on the far side, and sends it the files. */
static tw_rig *carry_over(tw_rig *near)
{
    tw_rig *far = tw_rig_start(SEND_ALL, TW_RIG_LOCAL_JUDGE);
    tw_names command = {0};
    for (const char *const *word = TW_NAMES("send", "-config", far->config_path); *word; word++)
        *TW_PUSH(&near->arena, command.items, command.count) = *word;
    add_files(near, &command);
    TW_PUSH(&near->arena, command.items, command.count);
    tw_rig_result result = tw_rig_run(far, command.items);
    cr_assert_eq(result.status, 0, "%s", result.err.ptr);
    return far;
}

Test(archive, files_carry_kept_traces_and_their_decisions_over)
{
    tw_rig *near = tw_rig_start(
        "exporters: [{name: far, path: out, rotate_after: 50ms, resource_attributes: {site: lab}}]",
        TW_RIG_SCRIPTED_JUDGE);
    tw_rig_send_run(near, 9, TW_RUN_CALLS, TW_GOOD_ANSWER);
    const tw_trace_id *ids = tw_send_bad_runs(near, 4);
    tw_rig_await(near, "a finished file", has_files, NULL);
    tw_rig_await_lines(near, TW_DECISIONS, 5);
    tw_await_empty_queues(near);
    tw_rig_shut_down(near);
    cr_expect_neq(access(in_dir(near, "out/.far.part"), F_OK), 0);

    tw_rig *far = carry_over(near);
    tw_await_runs(far->back_end, ids, 4);
    const tw_trace_set *traces = tw_back_end_traces(far->back_end);
    cr_expect_eq(traces->count, 4);
    cr_expect(tw_str_is(
        tw_attributes_get(tw_resource_attributes(traces->traces->spans->group), TW_STR("site"))
            .text,
        "lab"));
    tw_rig_stop(far);
    tw_rig_stop(near);
}

Test(archive, a_draft_torn_by_a_crash_is_finished_without_its_tail)
{
    tw_rig *near = tw_rig_start(ALL_TO_FILES(""), TW_RIG_SCRIPTED_JUDGE);
    for (uint64_t i = 1; i <= 2; i++) {
        send_bytes(near, tw_run_request(near, i));
        tw_await_empty_queues(near);
        tw_rig_kill(near);
        cr_assert_eq(count_files(near), i - 1);

        /* A second copy of the frame: first cut short, then whole but with a bit flipped. */
        tw_buf draft = {0};
        cr_assert(tw_file_read(in_dir(near, "out/.far.part"), &draft, &(tw_error){0}));
        tw_str frame = tw_str_copy(&near->arena, tw_buf_str(&draft));
        tw_buf_add(&draft, tw_str_head(frame, frame.len - (i == 1 ? 9 : 0)));
        draft.ptr[draft.len - 20] ^= 1;
        tw_rig_write(near, "out/.far.part", tw_buf_finish(&draft, &near->arena));
        tw_rig_launch(near);
        cr_assert_eq(count_files(near), i);
    }
    tw_rig *far = carry_over(near);
    for (uint64_t i = 1; i <= 2; i++)
        tw_back_end_await(far->back_end, tw_test_trace_id(i), TW_RUN_SPANS);
    tw_rig_stop(far);
    tw_rig_stop(near);
}

Test(archive, a_file_is_finished_before_it_is_too_large_to_send)
{
    enum { SPANS = 20 };
    tw_rig *near = tw_rig_start(ALL_TO_FILES(""), TW_RIG_LOCAL_JUDGE);
    const char *text = tw_str_format(&near->arena, "%*s", (int)TW_MIB, "").ptr;
    for (uint64_t i = 1; i <= SPANS; i++)
        tw_rig_send_span(near, (tw_test_span){i, 1, .input = text});
    tw_await_empty_queues(near);
    cr_expect_eq(count_files(near), 1);
    tw_rig_shut_down(near);
    cr_expect_eq(count_files(near), 2);
    tw_rig *far = carry_over(near);
    tw_back_end_await_traces(far->back_end, SPANS);
    tw_rig_stop(far);
    tw_rig_stop(near);
}

Test(archive, spans_wait_while_the_directory_is_away)
{
    tw_rig *near = tw_rig_start(ALL_TO_FILES(", rotate_after: 50ms"), TW_RIG_SCRIPTED_JUDGE);
    cr_assert_eq(rmdir(in_dir(near, "out")), 0);
    const char *obstacle = tw_rig_write(near, "out", TW_STR(""));
    send_bytes(near, tw_run_request(near, 1));
    tw_rig_await_metric(near, "tailwise_errors_total", "\"export\"", 1);
    cr_assert_eq(unlink(obstacle), 0);
    tw_rig_await(near, "a finished file", has_files, NULL);
    tw_rig *far = carry_over(near);
    tw_back_end_await(far->back_end, tw_test_trace_id(1), TW_RUN_SPANS);
    tw_rig_stop(far);
    tw_rig_stop(near);
}

Test(archive, a_directory_that_cannot_be_made_stops_the_start)
{
    tw_rig *rig = tw_rig_open("exporters: [{name: far, path: unmounted/out}]", TW_RIG_LOCAL_JUDGE);
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("-config", rig->config_path));
    cr_expect(result.status == 1 && strstr(result.err.ptr, "exporter \"far\": cannot write to"),
              "%s", result.err.ptr);
    tw_rig_stop(rig);
}
