/* Every capture of a real instrumentation, through `inspect` and through the live receiver. */
#include "tests/e2e/rig.h"
#include "tests/support/expected_run.h"

/* Everything is kept, and the waits outlast the time it takes to send one capture. */
static const char config[] = "otlp: {idle_timeout: 4s, root_wait: 4s}\n"
                             "policy: {random_floor: 1}\n"
                             "scorer: {system_prompt: true}\n";

/* The lines that `inspect` prints for the capture, as an array. */
static const cJSON *inspect(tw_rig *rig, const tw_capture *capture, const char *const *flags)
{
    tw_arena *arena = &rig->arena;
    tw_names arguments = {0};
    *TW_PUSH(arena, arguments.items, arguments.count) = "inspect";
    while (*flags) *TW_PUSH(arena, arguments.items, arguments.count) = *flags++;
    for (size_t i = 0; i < capture->files.count; i++)
        *TW_PUSH(arena, arguments.items, arguments.count) = capture->files.items[i];
    *TW_PUSH(arena, arguments.items, arguments.count) = NULL;
    tw_rig_result result = tw_rig_run(rig, arguments.items);
    cr_assert_eq(result.status, 0, "%s: %s", capture->name, result.err.ptr);
    cJSON *lines = tw_json_add_array(arena, NULL, NULL);
    while (result.out.len) {
        const cJSON *line = tw_json_parse(arena, tw_str_split(&result.out, TW_STR("\n")), NULL);
        cr_assert(line, "%s: a line is not JSON", capture->name);
        tw_json_add_node(arena, lines, NULL, line);
    }
    return lines;
}

Test(dialects, inspect_prints_each_capture_as_expected)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    size_t count;
    tw_capture *captures = tw_captures_load(&rig->arena, &count);
    for (size_t i = 0; i < count; i++) {
        tw_capture_shuffle(&captures[i], 1);
        const cJSON *runs = inspect(rig, &captures[i], TW_NAMES("-json"));
        const char *differences = tw_capture_compare(&rig->arena, &captures[i], runs);
        cr_expect(!differences[0], "%s:\n%s", captures[i].name, differences);
    }
    tw_rig_stop(rig);
}

static void post(tw_rig *rig, const tw_otlp_body *body)
{
    tw_pair gzip = {"Content-Encoding", "gzip"};
    const char *path = body->signal == TW_SIGNAL_LOGS ? "logs" : "traces";
    tw_http_request request = {
        .url = tw_str_format(&rig->arena, "http://%s/v1/%s", rig->otlp_http_addr, path).ptr,
        .headers = {&gzip, body->encoding == TW_ENCODING_GZIP},
        .content_type = body->is_json ? "application/json" : "application/x-protobuf",
        .body = body->bytes,
        .timeout_ms = TW_MOCK_DEADLINE_SECONDS * 1000,
        .max_reply_bytes = TW_KIB,
    };
    cr_assert_eq(tw_http_call(rig->http, &rig->arena, &request).status, 200);
}

static bool judge_was_shown(tw_rig *rig, const cJSON *slice)
{
    tw_arena scratch = {0};
    bool found = false;
    for (size_t i = 0; !found && i < tw_mock_count(rig->judge); i++) {
        const cJSON *call = tw_json_parse(&scratch, tw_mock_request_at(rig->judge, i)->body, NULL);
        found = cJSON_Compare(tw_json_get(call, "state"), slice, true);
        tw_arena_fini(&scratch);
    }
    return found;
}

/* `run` and `slice` are what `inspect` gave, which the other test holds against expected.json. */
static void expect_same_reading(tw_rig *rig, const char *name, const cJSON *run, const cJSON *slice)
{
    const char *id = cJSON_GetStringValue(tw_json_get(run, "trace_id"));
    const cJSON *decision = tw_rig_await_decision(rig, id);
    bool content_missing = tw_json_get(run, "content_missing");
    bool has_failed = tw_json_get(run, "unfinished")
                      || (tw_json_text_is(tw_json_get(run, "final_answer"), "") && !content_missing
                          && !tw_json_get(run, "awaits_tools"));
    const char *line = tw_json_print(&rig->arena, decision).ptr;
    cr_expect_eq(tw_json_text_is(tw_json_get(decision, "rule"), "unfinished"), has_failed, "%s: %s",
                 name, line);
    cr_expect_eq(cJSON_IsTrue(tw_json_get(decision, "content_missing")) != 0, content_missing,
                 "%s: %s", name, line);
    if (!has_failed && !content_missing)
        cr_expect(judge_was_shown(rig, tw_json_get(slice, "slice")), "%s: %s", name, line);
}

static void expect_exported_whole(tw_rig *rig, const tw_trace_set *sent, const cJSON *run)
{
    tw_trace_id id;
    cr_assert(
        tw_str_unhex(tw_json_text(&rig->arena, tw_json_get(run, "trace_id")), &id, sizeof id));
    size_t span_count = 0;
    for (size_t i = 0; i < sent->count; i++)
        if (memcmp(&sent->traces[i].id, &id, sizeof id) == 0)
            span_count = sent->traces[i].span_count;
    cr_assert_gt(span_count, 0);
    cr_expect(tw_marked_span(tw_back_end_await(rig->back_end, id, span_count)));
}

Test(dialects, the_live_engine_reads_each_capture_as_inspect_does)
{
    tw_rig *rig = tw_rig_start(config, TW_RIG_SCRIPTED_JUDGE);
    size_t count, run_count = 0;
    tw_capture *captures = tw_captures_load(&rig->arena, &count);
    tw_trace_set sent = {0};
    for (tw_capture *capture = captures; capture < captures + count; capture++) {
        tw_capture_shuffle(capture, 2);
        for (size_t i = 0; i < capture->files.count; i++) {
            tw_otlp_body body = tw_capture_body(&rig->arena, capture->files.items[i]);
            post(rig, &body);
            TW_ASSERT(tw_trace_set_add(&sent, &rig->arena, &body, &(tw_error){0}));
        }
    }
    for (tw_capture *capture = captures; capture < captures + count; capture++) {
        const cJSON *runs = inspect(rig, capture, TW_NAMES("-json")), *run;
        const cJSON *slice =
            inspect(rig, capture, TW_NAMES("-slice", "-json", "-config", rig->config_path))->child;
        cJSON_ArrayForEach (run, runs) {
            expect_same_reading(rig, capture->name, run, slice);
            expect_exported_whole(rig, &sent, run);
            slice = slice->next;
            run_count++;
        }
    }
    cr_expect_eq(tw_back_end_traces(rig->back_end)->count, run_count);
    cr_expect_eq(tw_back_end_repeats(rig->back_end), 0);
    tw_rig_stop(rig);
}
