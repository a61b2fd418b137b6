#include "export/rebuild.h"

#include <criterion/criterion.h>

#include "tests/support/corpus.h"
#include "tests/support/span_builder.h"

#define TWO_CALLS                                                                             \
    "{\"trace_id\":\"t-1\",\"agent\":\"bot\",\"question\":\"Why?\",\"final_answer\":\"So.\"," \
    "\"evidence\":[\"a\",\"b\"],\"tool_calls\":[{\"name\":\"find\",\"args\":{\"q\": 1},"      \
    "\"output\":\"found\"},{\"name\":\"save\",\"status\":\"error\"}]}"

static tw_arena arena;

static void release(void)
{
    tw_arena_fini(&arena);
}

TestSuite(rebuild, .fini = release);

static const tw_run *run_of(const char *json)
{
    tw_run *run = TW_NEW(&arena, tw_run, 1);
    tw_error err;
    if (!tw_run_from_json(&arena, tw_str_of(json), run, &err)) cr_assert_fail("%s", err.message);
    return run;
}

static const tw_trace *rebuild(tw_arena *home, const tw_run *run, int64_t end_ms, tw_str attributes)
{
    tw_buf request = {0};
    tw_rebuild_spans(&request, run, tw_rebuilt_trace_id(run), (tw_wall){end_ms}, attributes);
    tw_otlp_body body = {.signal = TW_SIGNAL_SPANS, .bytes = tw_buf_finish(&request, home)};
    tw_trace_set set = {0};
    if (!tw_trace_set_add(&set, home, &body, &(tw_error){0}) || set.count != 1
        || set.traces[0].span_count != run->call_count + 1)
        cr_assert_fail("the request is not one trace with a span for the run and for each call");
    return set.traces;
}

static bool has(const tw_span *span, const char *key, const char *value)
{
    return tw_str_is(tw_test_span_text(span, key), value);
}

Test(rebuild, a_run_becomes_an_agent_span_over_its_calls)
{
    tw_buf extra = {0};
    tw_attribute_put(&extra, TW_FIELD_SPAN_ATTRIBUTES, TW_STR("eval.rule"),
                     TW_STRING_VALUE(TW_STR("policy")));
    const tw_trace *trace = rebuild(&arena, run_of(TWO_CALLS), 5000, tw_buf_finish(&extra, &arena));
    const tw_span *root = &trace->spans[0], *find = &trace->spans[1], *save = &trace->spans[2];

    tw_value service =
        tw_attributes_get(tw_resource_attributes(root->group), TW_STR("service.name"));
    cr_assert(tw_str_is(service.text, "tailwise"));
    cr_assert(tw_str_is(root->name, "agent_run") && !root->parent_id);
    cr_assert(has(root, "openinference.span.kind", "AGENT") && has(root, "agent.name", "bot"));
    cr_assert(has(root, "input.value", "Why?") && has(root, "output.value", "So."));
    cr_assert(has(root, "tailwise.source_trace_id", "t-1") && has(root, "eval.rule", "policy"));
    cr_assert(has(root, "tailwise.evidence.1", "b") && has(root, "tailwise.conversation", "[]"));

    cr_assert(tw_str_is(find->name, "find") && find->parent_id == root->id);
    cr_assert(has(find, "openinference.span.kind", "TOOL") && has(find, "tool.name", "find"));
    cr_assert(has(find, "input.value", "{\"q\":1}") && has(find, "output.value", "ok"));
    cr_assert(has(find, "tailwise.tool.output", "found") && has(find, "eval.rule", ""));
    cr_assert(find->status == TW_STATUS_OK && save->status == TW_STATUS_ERROR);

    cr_assert(root->start_ns <= find->start_ns && find->start_ns < save->start_ns);
    cr_assert(save->end_ns <= root->end_ns && root->end_ns == 5000000000);
}

Test(rebuild, ids_follow_from_the_content_and_not_from_the_time)
{
    const tw_trace *first = rebuild(&arena, run_of(TWO_CALLS), 5000, (tw_str){0});
    const tw_trace *later = rebuild(&arena, run_of(TWO_CALLS), 9000, (tw_str){0});
    cr_assert_arr_eq(&first->id, &later->id, sizeof first->id);
    for (size_t i = 0; i < first->span_count; i++)
        cr_assert_eq(first->spans[i].id, later->spans[i].id);

    tw_run changed[] = {*run_of(TWO_CALLS), *run_of(TWO_CALLS)};
    changed[0].trace_id = TW_STR("t-2");
    changed[1].calls[0].output = TW_STR("lost");
    for (size_t i = 0; i < TW_COUNT(changed); i++) {
        const tw_trace *other = rebuild(&arena, &changed[i], 5000, (tw_str){0});
        cr_assert_arr_neq(&first->id, &other->id, sizeof first->id);
        cr_assert_neq(first->spans[0].id, other->spans[0].id);
    }
}

/* Each holds text that a reader of real agents' spans would unwrap, infer or tidy. */
Test(rebuild, awkward_runs_read_back_exactly)
{
    const char *runs[] = {
        TWO_CALLS, "{\"question\":\" a\\u0000b \",\"final_answer\":\"\"}",
        "{\"question\":\"{\\\"query\\\":\\\"x\\\"}\",\"final_answer\":\"\\\"quoted\\\"\","
        "\"system_prompt\":\"Be brief.\\n\",\"evidence\":[\"\",\" same \",\" same \"]}",
        "{\"question\":\"q\",\"final_answer\":\"a\",\"conversation\":[{\"role\":\"assistant\","
        "\"content\":\"\"},{\"role\":\"user\",\"content\":\"\\u0000\\ud83d\\ude00\"}],"
        "\"tool_calls\":[{\"name\":\"t\",\"args\":\"text\",\"output\":\"Error: but fine\"},"
        "{\"name\":\"t\",\"args\":null,\"status\":\"not_found\",\"output\":\"{\\\"result\\\":1}\"},"
        "{\"name\":\"t\",\"args\":[12345678901234567890123],\"output\":\"one\\n\\ntwo\"}]}"};
    for (size_t i = 0; i < TW_COUNT(runs); i++)
        tw_assert_reads_as(rebuild(&arena, run_of(runs[i]), 0, (tw_str){0}), run_of(runs[i]));
}

Test(rebuild, every_labelled_run_reads_back_exactly)
{
    tw_input input = tw_labelled_read(&arena);
    for (size_t i = 0; i < input.row_count; i++) {
        tw_arena scratch = {0};
        const tw_run *run = input.rows[i].run;
        tw_assert_reads_as(rebuild(&scratch, run, 1700000000000, (tw_str){0}), run);
        tw_arena_fini(&scratch);
    }
}
