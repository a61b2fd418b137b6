/* The `send` and `demo` commands. */
#include <glob.h>

#include "tests/e2e/receivers.h"
#include "tests/e2e/scenario.h"

static const char samples[] = TW_SOURCE_DIR "/core/app/samples.jsonl";

#define SEND(rig, ...) tw_rig_run(rig, TW_NAMES("send", "-config", (rig)->config_path, __VA_ARGS__))

enum { SAMPLE_COUNT = 12 };

static size_t occurrences(tw_str text, const char *needle)
{
    size_t count = 0;
    for (; tw_str_find(text, tw_str_of(needle)); count++) tw_str_split(&text, tw_str_of(needle));
    return count;
}

static size_t table_rows(tw_str out)
{
    return occurrences(out, "\nkeep ") + occurrences(out, "\ndrop ");
}

static tw_str output_of(tw_rig_result result)
{
    cr_assert(result.status == 0 && !result.err.len, "%d: %s", result.status, result.err.ptr);
    return result.out;
}

static void expect_failure(tw_rig_result result, const char *message)
{
    cr_assert(result.status == 1 && strstr(result.err.ptr, message), "%d: %s", result.status,
              result.err.ptr);
}

/* Traces 1 to 3; only the second has a bad answer. */
static const char *write_capture(tw_rig *rig)
{
    tw_buf spans = {0};
    for (uint64_t trace = 1; trace <= 3; trace++)
        tw_test_run_add(&spans, trace, TW_RUN_CALLS, trace == 2 ? TW_BAD_ANSWER : TW_GOOD_ANSWER);
    return tw_rig_write(rig, "capture.pb", tw_buf_finish(&spans, &rig->arena));
}

Test(send, queues_json_runs_and_otlp_files)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    cr_assert(strstr(output_of(SEND(rig, samples, write_capture(rig))).ptr, "Sent 15 traces"));
    tw_rig_await_lines(rig, TW_DECISIONS, SAMPLE_COUNT + 3);
    tw_expect_decision(rig, "out-of-steps", 1, "keep", "unfinished");
    tw_back_end_await(rig->back_end, tw_test_trace_id(2), TW_RUN_SPANS);
    tw_rig_stop(rig);
}

Test(send, presents_the_ingest_token)
{
    tw_rig *rig = tw_rig_open("server: {ingest_token_env: INGEST}", TW_RIG_LOCAL_JUDGE);
    tw_rig_set_env(rig, "INGEST", "sesame");
    tw_rig_launch(rig);
    cr_assert(strstr(output_of(SEND(rig, samples, write_capture(rig))).ptr, "Sent 15 traces"));
    tw_rig_stop(rig);
}

Test(send, sync_prints_each_decision_in_order_beside_its_label)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_str table = output_of(SEND(rig, "-sync", samples));
    cr_assert(table_rows(table) == SAMPLE_COUNT && occurrences(table, " failed ") == 5);
    cr_assert_lt(strstr(table.ptr, "order-status"), strstr(table.ptr, "facture-en-francais"));

    tw_str lines = output_of(SEND(rig, "-sync", "-json", write_capture(rig)));
    for (uint64_t trace = 1; trace <= 3; trace++) {
        const cJSON *line = tw_json_parse(&rig->arena, tw_str_split(&lines, TW_STR("\n")), NULL);
        const char *id = tw_test_trace_hex(&rig->arena, trace);
        cr_assert(tw_json_text_is(tw_json_get(line, "trace_id"), id));
        cr_assert(tw_json_text_is(tw_json_get(line, "decision"), trace == 2 ? "keep" : "drop"));
    }
    tw_rig_stop(rig);
}

Test(send, a_run_sent_as_spans_shows_the_judge_the_same_text)
{
    tw_rig *rig = tw_rig_start("server: {workers: 1}", TW_RIG_SCRIPTED_JUDGE);
    output_of(SEND(rig, "-sync", samples));
    size_t calls = tw_mock_count(rig->judge);
    output_of(SEND(rig, "-sync", "-otlp", samples));
    cr_assert(calls > 0 && tw_mock_count(rig->judge) == 2 * calls);
    for (size_t i = 0; i < calls; i++)
        cr_assert_str_eq(tw_mock_request_at(rig->judge, i)->body.ptr,
                         tw_mock_request_at(rig->judge, calls + i)->body.ptr);
    tw_rig_stop(rig);
}

Test(send, n_is_shared_equally_among_labels)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    const struct {
        const char *limit;
        size_t rows, failed;
    } cases[] = {{"1", 1, 0}, {"4", 4, 2}, {"5", 5, 2}, {"11", 11, 5}, {"99", SAMPLE_COUNT, 5}};
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_str table = output_of(SEND(rig, "-sync", "-n", cases[i].limit, samples));
        cr_assert_eq(table_rows(table), cases[i].rows, "%s", table.ptr);
        cr_assert_eq(occurrences(table, " failed "), cases[i].failed, "%s", table.ptr);
    }
    cr_assert(strstr(output_of(SEND(rig, "-n", "2", write_capture(rig))).ptr, "Sent 2 traces"));
    tw_back_end_await(rig->back_end, tw_test_trace_id(2), TW_RUN_SPANS);
    tw_rig_stop(rig);
}

Test(send, waits_out_a_full_queue)
{
    tw_rig *rig =
        tw_rig_start("queue: {max_messages: 4}\nserver: {workers: 1}", TW_RIG_SCRIPTED_JUDGE);
    output_of(SEND(rig, samples));
    tw_rig_await_lines(rig, TW_DECISIONS, SAMPLE_COUNT);
    cr_assert_gt(tw_rig_metric(rig, "http_server_request_duration_seconds_count", "\"503\""), 0);
    tw_rig_stop(rig);
}

Test(send, a_refused_trace_is_named_and_the_rest_still_go)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    const char *answer = memset(tw_arena_array(&rig->arena, 8 * TW_MIB + 1, 1), 'x', 8 * TW_MIB);
    const char *path = tw_rig_write(rig, "large.json", tw_json_run_make(rig, 7, answer).json);
    expect_failure(SEND(rig, path, samples), "trace run-7: ");
    tw_rig_await_lines(rig, TW_DECISIONS, SAMPLE_COUNT);
    tw_rig_stop(rig);
}

Test(send, a_file_larger_than_any_request_goes_in_pieces)
{
    enum { SPANS = 70 };
    tw_rig *rig = tw_rig_start(TW_KEEP_ALL, TW_RIG_LOCAL_JUDGE);
    const char *text = memset(tw_arena_array(&rig->arena, TW_MIB + 1, 1), 'x', TW_MIB);
    /* As one resource and scope, so that it has to be cut at every level. */
    tw_buf json = {0};
    tw_buf_format(&json,
                  "{\"resourceSpans\":[{\"resource\":{\"attributes\":[{\"key\":\"host\","
                  "\"value\":{\"stringValue\":\"far-away\"}}]},\"scopeSpans\":[{\"spans\":[");
    for (uint64_t i = 1; i <= SPANS; i++)
        tw_buf_format(&json,
                      "%s{\"traceId\":\"%s\",\"spanId\":\"0000000000000001\",\"name\":\"%s\"}",
                      i > 1 ? "," : "", tw_test_trace_hex(&rig->arena, i), text);
    tw_buf_format(&json, "]}]}]}");
    const char *path = tw_rig_write(rig, "large.json", tw_buf_str(&json));
    tw_buf_fini(&json);
    cr_assert(strstr(output_of(SEND(rig, path)).ptr, "Sent 70 traces"));
    for (uint64_t i = 1; i <= SPANS; i++) {
        const tw_span *span = tw_back_end_await(rig->back_end, tw_test_trace_id(i), 1)->spans;
        cr_assert(span->name.len == TW_MIB
                  && tw_str_find(span->group->resource, TW_STR("far-away")));
    }
    tw_rig_stop(rig);
}

Test(send, an_archive_goes_a_few_files_at_a_time)
{
    tw_rig *rig = tw_rig_start(TW_KEEP_ALL, TW_RIG_LOCAL_JUDGE);
    const char *text = memset(tw_arena_array(&rig->arena, 17 * TW_MIB, 1), 'x', 17 * TW_MIB - 1);
    tw_buf spans = {0};
    tw_test_span_add(&spans, (tw_test_span){1, 2, 1, .input = text});
    const char *first = tw_rig_write(rig, "first.pb", tw_buf_finish(&spans, &rig->arena));
    expect_failure(SEND(rig, first, "absent.pb"), "absent.pb");
    cr_assert_eq(tw_rig_metric(rig, "tailwise_spans_received_total", NULL), 1);
    cr_assert(
        strstr(output_of(SEND(rig, first, write_capture(rig), samples)).ptr, "Sent 15 traces"));
    tw_back_end_await_traces(rig->back_end, 3);
    tw_rig_stop(rig);
}

static tw_mock_reply refuse_key(void *context, tw_arena *arena, const tw_mock_request *request)
{
    (void)context, (void)arena, (void)request;
    return (tw_mock_reply){.status = 401};
}

Test(send, sync_does_not_wait_out_a_wrong_key)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_mock_script(rig->judge, refuse_key, NULL);
    expect_failure(SEND(rig, "-sync", "-n", "1", samples), "401");
    cr_assert_leq(tw_mock_count(rig->judge), 2);
    tw_rig_stop(rig);
}

Test(send, says_why_it_cannot_send)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    /* The back end stands in for something on the engine's port that hangs up. */
    tw_back_end_answer(rig->back_end, 0);
    tw_str addr = tw_str_skip(tw_str_of(tw_mock_url(tw_back_end_mock(rig->back_end), "")), 7);
    tw_rig_configure(
        rig,
        tw_str_format(&rig->arena, "server: {addr: '%s'}\notlp: {http_addr: ''}", addr.ptr).ptr);
    expect_failure(SEND(rig, samples), "is tailwise running?");
    expect_failure(SEND(rig, "-otlp", samples), "otlp.http_addr is off");
    expect_failure(SEND(rig, tw_rig_write(rig, "empty.jsonl", TW_STR(""))), "no trace");
    expect_failure(SEND(rig, "absent.jsonl"), "absent.jsonl");
    tw_rig_stop(rig);
}

Test(demo, decides_every_sample_whatever_the_environment_holds)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_rig_set_env(rig, "JEV_API_KEY", "unused");
    tw_rig_set_env(rig, "TAILWISE_SCORER_ENDPOINT", tw_mock_url(rig->judge, "/v1/systemone"));
    tw_rig_set_env(rig, "TAILWISE_EXPORT_ENDPOINT", tw_back_end_url(rig->back_end));
    tw_rig_set_env(rig, "TAILWISE_MANIFEST", "absent.json");
    tw_rig_set_env(rig, "TAILWISE_STORE_DIR", "tailwise-own-store");
    tw_str table = output_of(tw_rig_run(rig, TW_NAMES("demo")));
    cr_assert_eq(table_rows(table), SAMPLE_COUNT);
    cr_assert(occurrences(table, "\nkeep ") >= 2 && occurrences(table, "\ndrop ") >= 2);
    cr_assert_str_eq(output_of(tw_rig_run(rig, TW_NAMES("demo"))).ptr, table.ptr);

    tw_str lines = output_of(tw_rig_run(rig, TW_NAMES("demo", "-json")));
    cr_assert_eq(occurrences(lines, "\n"), SAMPLE_COUNT);
    while (lines.len) {
        const cJSON *line = tw_json_parse(&rig->arena, tw_str_split(&lines, TW_STR("\n")), NULL);
        cr_assert_gt(tw_json_text(&rig->arena, tw_json_get(line, "reason")).len, 0);
    }

    cr_assert(!tw_mock_count(rig->judge) && !tw_mock_count(tw_back_end_mock(rig->back_end)));
    const char *leftovers = tw_str_format(&rig->arena, "%s/{tailwise-*,.local}", rig->dir).ptr;
    cr_assert_eq(glob(leftovers, GLOB_BRACE, NULL, &(glob_t){0}), GLOB_NOMATCH);
    tw_rig_stop(rig);
}

Test(demo, takes_only_rules_and_thresholds_from_a_config)
{
    tw_rig *rig = tw_rig_open("policy: {random_floor: 1}", TW_RIG_SCRIPTED_JUDGE);
    tw_str table = output_of(tw_rig_run(rig, TW_NAMES("demo", "-config", rig->config_path)));
    cr_assert_eq(occurrences(table, "\nkeep "), SAMPLE_COUNT);
    cr_assert(!tw_mock_count(rig->judge) && !tw_mock_count(tw_back_end_mock(rig->back_end)));
    tw_rig_stop(rig);
}
