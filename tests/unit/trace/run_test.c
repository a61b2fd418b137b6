#include <criterion/criterion.h>

#include "core/trace/run.h"

#define REQUIRED "\"question\":\"q\",\"final_answer\":\"\""

static const char whole[] =
    "{\"trace_id\":\"t\",\"agent\":\"g\",\"system_prompt\":\"s\",\"question\":\"q\\u0000\","
    "\"conversation\":[{\"role\":\"user\",\"content\":\"u\"}],"
    "\"tool_calls\":[{\"name\":\"n\",\"args\":{\"id\":12345678901234567891},\"status\":\"e\","
    "\"output\":\"o\"}],\"evidence\":[\"v\"],\"final_answer\":\"f\"}";

static tw_arena arena;
static tw_error err;

static void release(void)
{
    tw_arena_fini(&arena);
}

TestSuite(run_json, .fini = release);

static tw_run parsed(const char *json)
{
    tw_run run;
    cr_assert(tw_run_from_json(&arena, tw_str_of(json), &run, &err), "%s: %s", json, err.message);
    return run;
}

Test(run_json, a_whole_run_prints_as_it_was_read)
{
    tw_run run = parsed(whole);
    cr_expect(tw_str_eq(run.question, TW_STR("q\0")));
    cr_expect_str_eq(tw_json_print(&arena, tw_run_to_json(&arena, &run)).ptr, whole);
}

Test(run_json, the_hash_sees_every_field)
{
    tw_run run = parsed(whole);
    uint64_t hash = tw_run_hash(&run);
    const char *values[] = {"\"t\"", "\"g\"", "\"s\"", "\"q\\", "\"u\"", "\"n\"",
                            "91}",   "\"e\"", "\"o\"", "\"v\"", "\"f\""};
    for (size_t i = 0; i < TW_COUNT(values); i++) {
        char changed[sizeof whole];
        memcpy(changed, whole, sizeof whole);
        strstr(changed, values[i])[1]++;
        run = parsed(changed);
        cr_expect_neq(tw_run_hash(&run), hash, "%s", values[i]);
    }
    run = parsed(whole);
    cr_expect_eq(tw_run_hash(&run), hash);
    run.turns->role = TW_ROLE_ASSISTANT;
    cr_expect_neq(tw_run_hash(&run), hash);
}

Test(run_json, what_is_optional_may_be_null_absent_or_loosely_written)
{
    tw_run run = parsed("\xEF\xBB\xBF{" REQUIRED ",\"agent\":null,\"evidence\":null,\"x\":[{}],\r\n"
                        "\"conversation\":[{\"role\":\"User\",\"content\":\"cut \\ud83d\"}],"
                        "\"tool_calls\":[{\"name\":\"a\"},{\"name\":\"b\",\"status\":\"OK\"},"
                        "{\"name\":\"c\",\"status\":500,\"args\":[ 1, \" \" ]}]}\r\n");
    cr_assert(run.call_count == 3 && run.turn_count == 1 && !run.agent.len);
    cr_expect(tw_tool_call_ok(&run.calls[0]) && tw_tool_call_ok(&run.calls[1]));
    cr_expect(tw_str_is(run.calls[2].status, "500") && tw_str_is(run.calls[2].args, "[1,\" \"]"));
    cr_expect(run.turns->role == TW_ROLE_USER && tw_str_is(run.turns->content, "cut \xEF\xBF\xBD"));
}

Test(run_json, a_refusal_names_the_field)
{
    const char *cases[][2] = {
        {"[]", "must be an object"},
        {"{\"question\":\" \",\"final_answer\":\"\"}", "question is required"},
        {"{\"question\":\"q\",\"final_answer\":null}", "final_answer is required"},
        {"{" REQUIRED ",\"trace_id\":7}", "trace_id must be a string"},
        {"{" REQUIRED ",\"evidence\":\"e\"}", "evidence must be an array"},
        {"{" REQUIRED ",\"evidence\":[\"e\",{}]}", "evidence[1]"},
        {"{" REQUIRED ",\"tool_calls\":[{}]}", "tool_calls[0]: name is required"},
        {"{" REQUIRED ",\"tool_calls\":[{\"output\":{}}]}", "output must be a string"},
        {"{" REQUIRED ",\"conversation\":[{\"role\":\"system\"}]}", "conversation[0]: role"},
        {"{" REQUIRED "} {}", "invalid JSON"},
        {"{\"question\" \"q\"}", "line 1, column 13"},
        {"", "invalid JSON"},
        {tw_str_format(&arena, "{" REQUIRED ",\"agent\":\"%129s\"}", "").ptr, "128 bytes"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        cr_expect_not(tw_run_from_json(&arena, tw_str_of(cases[i][0]), &(tw_run){0}, &err));
        cr_expect(err.kind == TW_INVALID && strstr(err.message, cases[i][1]), "%s: %s", cases[i][0],
                  err.message);
    }
}

Test(run_json, labels_are_read_only_when_asked_for)
{
    tw_json_reader reader =
        tw_json_reader_of(TW_STR("{\"label\":1,\"task\":\"t-1\"," REQUIRED "}\n{" REQUIRED "}"));
    tw_run run;
    tw_run_extras extras;
    cr_assert(tw_run_read_json(&arena, &reader, &run, &extras, &err));
    cr_expect(tw_str_is(extras.label, "1") && tw_str_is(extras.task, "t-1"));
    cr_assert(tw_run_read_json(&arena, &reader, &run, &extras, &err));
    cr_expect(!extras.label.len && tw_json_read_end(&reader, &err));
}
