/* Traces that are huge, tangled or damaged. Quadratic work on these would outlast the timeout. */
#include "core/base/utf8.h"
#include "tests/support/expected_run.h"
#include "tests/unit/read/fixture.h"

TestSuite(hostile, .fini = read_clean_up, .timeout = 120);

enum { SPANS = 200000, ATTRIBUTE_COUNT = 100000 };

static tw_run read_request(tw_buf *request)
{
    tw_trace_set set = {0};
    tw_otlp_body body = {.bytes = tw_buf_finish(request, &read_arena)};
    tw_run run;
    tw_error err;
    cr_assert(tw_trace_set_add(&set, &read_arena, &body, &err), "%s", err.message);
    cr_assert(tw_run_read(&read_arena, &read_options, set.traces, &run, &err), "%s", err.message);
    cr_assert(tw_trace_root(&read_arena, set.traces));
    return run;
}

Test(hostile, a_chain_of_parents_as_long_as_the_trace_that_closes_on_itself)
{
    static const char *const kinds[] = {"TOOL", "CHAIN", "LLM", "AGENT"};
    tw_buf request = {0};
    for (uint64_t id = 1; id <= SPANS; id++)
        tw_test_span_add(
            &request, (tw_test_span){
                          .id = id, .parent = id % SPANS + 1, .kind = kinds[id % 4], .input = "q"});
    tw_run run = read_request(&request);
    cr_expect_eq(run.call_count, SPANS / 4);
    cr_expect_eq(run.model_calls, SPANS / 4);
}

Test(hostile, a_span_that_is_its_own_parent)
{
    SPAN(.id = 1, .parent = 1, .kind = "AGENT", .input = "q", .output = "a");
    read_expect("'final_answer': 'a'");
}

Test(hostile, many_calls_in_both_spans_and_messages)
{
    enum { CALLS = 50000 };
    tw_buf request = {0}, messages = {0};
    tw_buf_add(&messages, TW_STR("[[\"user\",\"q\"]"));
    for (uint64_t i = 0; i < CALLS; i++) {
        tw_buf_format(&messages,
                      ",{\"type\":\"function_call\",\"name\":\"t\",\"arguments\":{\"x\":%d}}"
                      ",{\"type\":\"function_call_output\",\"output\":\"r\"}",
                      (int)i);
        if (i % 10 == 3) continue;
        tw_test_span_add(&request,
                         (tw_test_span){.id = i + 2,
                                        .parent = 1,
                                        .kind = "TOOL",
                                        .name = "t",
                                        .start_ns = i + 1,
                                        .input = tw_str_format(&read_arena, "%d", (int)i).ptr});
    }
    tw_buf_byte(&messages, ']');
    tw_test_span_add(&request, (tw_test_span){.id = CALLS + 2,
                                              .parent = 1,
                                              .kind = "LLM",
                                              .input = tw_buf_finish(&messages, &read_arena).ptr});
    tw_run run = read_request(&request);
    cr_assert_eq(run.call_count, CALLS);
    size_t in_place = 0;
    while (
        in_place < CALLS
        && tw_str_eq(run.calls[in_place].args, tw_str_format(&read_arena, "{\"x\":%zu}", in_place)))
        in_place++;
    cr_expect_eq(in_place, CALLS);
}

Test(hostile, indexed_messages_in_reverse)
{
    const char **attributes = TW_NEW(&read_arena, const char *, 2 * ATTRIBUTE_COUNT + 1),
               **at = attributes;
    for (int i = ATTRIBUTE_COUNT / 2; i--;) {
        *at++ = tw_str_format(&read_arena, "llm.input_messages.%d.message.content", i).ptr;
        *at++ = tw_str_format(&read_arena, "%d", i).ptr;
        *at++ = tw_str_format(&read_arena, "llm.input_messages.%d.message.role", i).ptr;
        *at++ = i % 2 ? "user" : "assistant";
    }
    tw_buf request = {0};
    tw_test_span_add(&request, (tw_test_span){.id = 1, .kind = "LLM", .attributes = attributes});
    tw_run run = read_request(&request);
    cr_expect(tw_str_is(run.question, "49999"));
    cr_expect_eq(run.turn_count, ATTRIBUTE_COUNT / 2 - 1);
}

Test(hostile, json_that_is_too_deep_or_too_wide_is_plain_text)
{
    tw_buf deep = {0}, wide = {0}, request = {0};
    for (int i = 0; i < 100000; i++) tw_buf_add(&deep, TW_STR("{\"input\":"));
    for (int i = 0; i <= TW_JSON_MAX_VALUES; i++)
        tw_buf_add(&wide, i ? TW_STR(",0") : TW_STR("[0"));
    tw_buf_byte(&wide, ']');
    tw_str input = tw_buf_finish(&deep, &read_arena), output = tw_buf_finish(&wide, &read_arena);
    tw_test_span_add(
        &request,
        (tw_test_span){.id = 1, .kind = "AGENT", .input = input.ptr, .output = output.ptr});
    tw_run run = read_request(&request);
    cr_expect(tw_str_eq(run.question, input) && tw_str_eq(run.final_answer, output));
}

static bool keeps_its_promises(const tw_run *run)
{
    const tw_str texts[] = {run->agent, run->system_prompt, run->question, run->final_answer,
                            run->model};
    bool ok = run->agent.len <= TW_RUN_MAX_AGENT_BYTES && run->input_tokens >= 0;
    for (size_t i = 0; i < TW_COUNT(texts); i++) ok &= tw_utf8_valid(texts[i]);
    for (size_t i = 0; i < run->turn_count; i++) ok &= tw_utf8_valid(run->turns[i].content);
    for (size_t i = 0; i < run->evidence_count; i++) ok &= tw_utf8_valid(run->evidence[i]);
    for (const tw_tool_call *call = run->calls; call < run->calls + run->call_count; call++)
        ok &= call->name.len && call->status.len && tw_utf8_valid(call->name)
              && tw_utf8_valid(call->output) && tw_utf8_valid(call->args)
              && (!call->args.len || tw_json_valid(call->args));
    return ok;
}

/* Overwrites letters only, which leaves most of the protobuf framing whole. */
static tw_str damage(tw_arena *arena, tw_str bytes, uint64_t seed)
{
    static const char replacements[] = "\"\\{}[],:0 x\xFF\0";
    char *copy = (char *)tw_str_copy(arena, bytes).ptr;
    for (uint64_t i = 0; i < 1 + bytes.len / 400; i++) {
        uint64_t chance = tw_str_hash((tw_str){(const char *)&i, sizeof i}, seed);
        char *at = &copy[chance % bytes.len];
        if (at > copy && at[0] >= 'a' && at[-1] >= '"')
            *at = replacements[(chance >> 40) % sizeof replacements];
    }
    return (tw_str){copy, bytes.len};
}

Test(hostile, damaged_captures_give_a_sound_run_or_none)
{
    size_t count, runs = 0;
    const tw_capture *captures = tw_captures_load(&read_arena, &count);
    for (uint64_t seed = 0; seed < 12 * count; seed++) {
        const tw_capture *capture = &captures[seed % count];
        tw_arena arena = {0};
        tw_trace_set set = {0};
        tw_error err;
        for (size_t i = 0; i < capture->files.count; i++) {
            tw_otlp_body sent = tw_capture_body(&arena, capture->files.items[i]);
            tw_otlp_body body = {.signal = sent.signal};
            TW_ASSERT(tw_otlp_decode(&arena, &sent, &body.bytes, &err));
            body.bytes = damage(&arena, body.bytes, seed);
            if (!tw_trace_set_add(&set, &arena, &body, &err)) continue;
        }
        for (size_t i = 0; i < set.count; i++) {
            tw_run run;
            if (!tw_run_read(&arena, &read_options, &set.traces[i], &run, &err)) continue;
            runs++;
            if (!keeps_its_promises(&run)) cr_assert_fail("%s, seed %d", capture->name, (int)seed);
        }
        tw_arena_fini(&arena);
    }
    cr_expect_gt(runs, 6 * count);
}
