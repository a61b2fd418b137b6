/* Slow, late, crashed and resent runs. Each scenario also runs with a restart in the middle. */
#include "core/base/file.h"
#include "tests/e2e/scenario.h"

#define ERROR_POLICY                                                                            \
    "tail_sampling: {policies: [{name: errors, type: status_code, status_code: {status_codes: " \
    "[ERROR]}}]}\n"
#define SHORT_TIMES "otlp: {idle_timeout: 100ms, max_wait: 300ms}\n"
enum { MAX_WAIT_MS = 300, TRACE = 1, ROOT = 1, FIRST_BYSTANDER = 1000 };

typedef enum { UNBROKEN, KILLED, SHUT_DOWN } interruption;

static tw_rig *rig;
static interruption planned;
static const char *trace_id;
static uint64_t bystanders;

#define SCENARIO_WITH(name, suffix, how) \
    Test(time, name##suffix)             \
    {                                    \
        planned = how;                   \
        name();                          \
        tw_rig_stop(rig);                \
    }

#define SCENARIO(name)                                 \
    static void name(void);                            \
    SCENARIO_WITH(name, , UNBROKEN)                    \
    SCENARIO_WITH(name, _across_a_kill, KILLED)        \
    SCENARIO_WITH(name, _across_a_shutdown, SHUT_DOWN) \
    static void name(void)

static void start(const char *yaml)
{
    rig = tw_rig_start(yaml, TW_RIG_SCRIPTED_JUDGE);
    trace_id = tw_test_trace_hex(&rig->arena, TRACE);
}

/* A kill during a send would rightly repeat it, so the queues drain first. */
static void interrupt(void)
{
    if (planned == UNBROKEN) return;
    tw_await_empty_queues(rig);
    (planned == KILLED ? tw_rig_kill : tw_rig_shut_down)(rig);
    tw_rig_launch(rig);
}

/* Has a new trace decided, without the judge: whatever went quiet before it has had its turn. */
static void await_bystander(void)
{
    uint64_t trace = FIRST_BYSTANDER + bystanders++;
    tw_rig_send_span(rig, (tw_test_span){trace, ROOT, .name = "GET /health"});
    tw_expect_decision(rig, tw_test_trace_hex(&rig->arena, trace), 1, "drop", "no_policy");
}

static void stay_silent_past_max_wait(void)
{
    for (tw_mono since = tw_mono_now(); tw_mono_now().ms - since.ms < 2 * MAX_WAIT_MS;)
        await_bystander();
    await_bystander();
}

static void send_call(uint64_t id, const char *output, tw_status status)
{
    tw_rig_send_span(rig, (tw_test_span){TRACE, id, ROOT, .name = "search", .kind = "TOOL",
                                         .input = "{}", .output = output, .status = status});
}

static void send_root(const char *answer)
{
    tw_rig_send_run(rig, TRACE, 0, answer);
}

/* Checks that the back end has each span once, and gives the one that carries the decision. */
static const tw_span *expect_export(size_t span_count, const char *rule)
{
    tw_back_end_await(rig->back_end, tw_test_trace_id(TRACE), span_count);
    await_bystander();
    tw_await_empty_queues(rig);
    cr_assert_eq(tw_back_end_repeats(rig->back_end), 0);
    const tw_trace *trace = tw_back_end_find(rig->back_end, tw_test_trace_id(TRACE));
    cr_assert_eq(trace->span_count, span_count);
    const tw_span *marked = tw_marked_span(trace);
    cr_assert(marked && tw_str_is(tw_test_span_text(marked, "eval.rule"), rule));
    return marked;
}

SCENARIO(a_silent_run_is_judged_once_and_whole)
{
    start(SHORT_TIMES);
    send_call(2, "the first result", TW_STATUS_OK);
    stay_silent_past_max_wait();
    interrupt();
    send_call(3, "the second result", TW_STATUS_OK);
    stay_silent_past_max_wait();
    cr_assert(tw_mock_count(rig->judge) == 0 && tw_count_decisions(rig, trace_id) == 0);

    send_root(TW_BAD_ANSWER);
    cr_assert_eq(expect_export(3, "above_threshold")->id, ROOT);
    cr_assert(tw_mock_count(rig->judge) == 1 && tw_count_decisions(rig, trace_id) == 1);
    const char *asked = tw_mock_request_at(rig->judge, 0)->body.ptr;
    cr_assert(strstr(asked, "the first result") && strstr(asked, "the second result"));
}

SCENARIO(a_crashed_run_is_kept_as_unfinished)
{
    start("otlp: {idle_timeout: 100ms, max_wait: 300ms, root_wait: 2s}");
    tw_rig_send_span(
        rig, (tw_test_span){TRACE, 2, ROOT, .kind = "LLM",
                            .attributes =
                                TW_NAMES("llm.input_messages.0.message.role", "user",
                                         "llm.input_messages.0.message.content", "Which river?")});
    send_call(3, "a result", TW_STATUS_OK);
    interrupt();
    const cJSON *line = tw_expect_decision(rig, trace_id, 1, "keep", "unfinished");
    cr_assert_eq(tw_json_real(tw_json_get(line, "severity"), 0), 1);
    expect_export(2, "unfinished");
    cr_assert(tw_mock_count(rig->judge) == 0 && tw_count_decisions(rig, trace_id) == 1);
}

SCENARIO(a_late_error_turns_a_drop_into_a_keep)
{
    start(SHORT_TIMES ERROR_POLICY);
    tw_rig_send_run(rig, TRACE, TW_RUN_CALLS, TW_GOOD_ANSWER);
    tw_expect_decision(rig, trace_id, 1, "drop", "below_threshold");
    interrupt();
    send_call(9, "Error: gone", TW_STATUS_ERROR);
    const cJSON *line = tw_expect_decision(rig, trace_id, 2, "keep", "policy");
    cr_assert(cJSON_IsTrue(tw_json_get(line, "revised")) && !tw_json_get(line, "partial"));
    const tw_span *root = expect_export(TW_RUN_SPANS + 1, "policy");
    cr_assert(root->id == ROOT
              && tw_str_is(tw_test_span_text(root, "tailsampling.policy"), "errors"));
    cr_assert(tw_mock_count(rig->judge) == 1 && tw_count_decisions(rig, trace_id) == 2);
}

SCENARIO(a_root_that_follows_a_policy_keep_gets_the_decision)
{
    start(SHORT_TIMES ERROR_POLICY);
    send_call(2, "Error: gone", TW_STATUS_ERROR);
    tw_expect_decision(rig, trace_id, 1, "keep", "policy");
    tw_back_end_await(rig->back_end, tw_test_trace_id(TRACE), 1);
    interrupt();
    send_root(TW_GOOD_ANSWER);
    const tw_trace *trace = tw_back_end_await(rig->back_end, tw_test_trace_id(TRACE), 2);
    cr_assert(tw_str_is(tw_test_span_text(&trace->spans[1], "eval.rule"), "policy"));
    cr_assert(tw_mock_count(rig->judge) == 0 && tw_count_decisions(rig, trace_id) == 1);
}

SCENARIO(a_late_span_follows_its_kept_trace)
{
    start(SHORT_TIMES);
    tw_rig_send_run(rig, TRACE, TW_RUN_CALLS, TW_BAD_ANSWER);
    expect_export(TW_RUN_SPANS, "above_threshold");
    interrupt();
    send_call(9, "late", TW_STATUS_OK);
    cr_assert_eq(expect_export(TW_RUN_SPANS + 1, "above_threshold")->id, ROOT);
    interrupt();
    send_call(9, "late", TW_STATUS_OK);
    expect_export(TW_RUN_SPANS + 1, "above_threshold");
    cr_assert(tw_mock_count(rig->judge) == 1 && tw_count_decisions(rig, trace_id) == 1);
}

SCENARIO(a_resent_batch_is_neither_judged_nor_exported_again)
{
    start(SHORT_TIMES);
    for (int sends = 0; sends < 3; sends++) {
        tw_rig_send_run(rig, TRACE, TW_RUN_CALLS, TW_BAD_ANSWER);
        tw_rig_send_run(rig, TRACE + 1, TW_RUN_CALLS, TW_GOOD_ANSWER);
        tw_json_run_queue(rig, 1, TW_GOOD_ANSWER);
        tw_rig_await_lines(rig, TW_NAMES("msg", "decision", "model", "scripted"), 3);
        expect_export(TW_RUN_SPANS, "above_threshold");
        if (sends == 1) interrupt();
    }
    cr_assert_eq(tw_mock_count(rig->judge), 3);
    cr_assert_eq(tw_rig_count_lines(rig, TW_DECISIONS), 3 + bystanders);
}

SCENARIO(a_straggler_past_the_late_window_is_not_taken_for_a_crashed_run)
{
    start("otlp: {idle_timeout: 100ms, max_wait: 300ms, root_wait: 300ms, late_window: 100ms}");
    tw_rig_send_run(rig, TRACE, TW_RUN_CALLS, TW_GOOD_ANSWER);
    tw_expect_decision(rig, trace_id, 1, "drop", "below_threshold");
    stay_silent_past_max_wait();
    interrupt();
    send_call(9, "late", TW_STATUS_OK);
    stay_silent_past_max_wait();
    cr_assert_eq(tw_rig_count_lines(rig, TW_NAMES("msg", "decision", "decision", "keep")), 0);
    cr_assert_eq(tw_back_end_traces(rig->back_end)->count, 0);
}

Test(time, a_span_that_arrives_during_judging_has_the_run_decided_again)
{
    start(SHORT_TIMES);
    tw_mock_hold(rig->judge, 0);
    tw_rig_send_run(rig, TRACE, TW_RUN_CALLS, TW_GOOD_ANSWER);
    cr_assert(tw_mock_await(rig->judge, 1));
    send_call(9, "It turned out " TW_RIG_WRONG, TW_STATUS_OK);
    tw_mock_release(rig->judge);
    cr_assert_eq(expect_export(TW_RUN_SPANS + 1, "above_threshold")->id, ROOT);
    tw_rig_stop(rig);
}

enum { RUNAWAY_SPANS = 200000, BATCH_SPANS = 1000, OUTPUT_BYTES = 800 };
static size_t peak_heap_bytes;

/* Pages of the store's file are the kernel's to drop, so only anonymous memory counts. */
static void sample_memory(void)
{
    tw_buf status = {0};
    const char *path = tw_str_format(&rig->arena, "/proc/%d/status", rig->pid).ptr;
    TW_ASSERT(tw_file_read(path, &status, &(tw_error){0}));
    tw_str rest = tw_buf_str(&status);
    tw_str_split(&rest, TW_STR("RssAnon:"));
    uint64_t kib = 0;
    tw_str_to_u64(tw_str_trim(tw_str_split(&rest, TW_STR("kB"))), &kib);
    peak_heap_bytes = TW_MAX(peak_heap_bytes, kib * TW_KIB);
    tw_buf_fini(&status);
}

static bool more_has_arrived(tw_rig *self, void *span_count)
{
    sample_memory();
    const tw_trace *trace = tw_back_end_find(self->back_end, tw_test_trace_id(TRACE));
    size_t before = *(size_t *)span_count;
    *(size_t *)span_count = trace ? trace->span_count : 0;
    return *(size_t *)span_count > before;
}

SCENARIO(a_runaway_trace_takes_bounded_memory_and_delays_no_other)
{
    start(SHORT_TIMES);
    const char *output =
        memset(tw_arena_array(&rig->arena, OUTPUT_BYTES + 1, 1), 'x', OUTPUT_BYTES);
    tw_buf batch = {0};
    for (uint64_t sent = 1; sent < RUNAWAY_SPANS; sent++) {
        tw_test_span_add(&batch, (tw_test_span){TRACE, ROOT + sent, ROOT, .name = "search",
                                                .kind = "TOOL", .input = "{}", .output = output});
        if (sent % BATCH_SPANS) continue;
        tw_rig_send(rig, &batch);
        sample_memory();
        if (sent % (RUNAWAY_SPANS / 5) == 0) await_bystander();
        if (sent == RUNAWAY_SPANS / 2) interrupt();
    }
    tw_test_run_add(&batch, TRACE, 0, TW_BAD_ANSWER);
    tw_rig_send(rig, &batch);
    for (size_t arrived = 0; arrived < RUNAWAY_SPANS;)
        tw_rig_await(rig, "the runaway trace's spans", more_has_arrived, &arrived);
    cr_assert_eq(expect_export(RUNAWAY_SPANS, "above_threshold")->id, ROOT);
    cr_assert_eq(tw_count_decisions(rig, trace_id), 1);
    /* A sanitizer's own memory would count, and the other binary is the one with TSan. */
#ifndef __SANITIZE_ADDRESS__
    if (getenv("TAILWISE_TEST_BINARY")) return;
    cr_assert_lt(peak_heap_bytes, RUNAWAY_SPANS * OUTPUT_BYTES,
                 "the engine held %zu MiB, more than the trace's text", peak_heap_bytes / TW_MIB);
#endif
}
