/* Every place in a request or a run where text can sit. */
#include "core/trace/otlp_schema.h"
#include "tests/unit/redact/fixture.h"
#include "tests/unit/trace/generator.h"

TestSuite(redact_places, .fini = redact_fixture_release);

/* JSON written with ' for ". */
static tw_str json_of(const char *text)
{
    tw_str json = tw_str_copy(&redact_arena, tw_str_of(text));
    for (char *at = (char *)json.ptr; (at = strchr(at, '\''));) *at = '"';
    return json;
}

static tw_str request_of(tw_signal signal, const char *item)
{
    const char *format = signal == TW_SIGNAL_SPANS
                             ? "{'resourceSpans':[{'scopeSpans':[{'spans':[{%s}]}]}]}"
                             : "{'resourceLogs':[{'scopeLogs':[{'logRecords':[{%s}]}]}]}";
    tw_otlp_body body = {signal, true,
                         .bytes = json_of(tw_str_format(&redact_arena, format, item).ptr)};
    tw_str protobuf;
    tw_error err;
    cr_assert(tw_otlp_decode(&redact_arena, &body, &protobuf, &err), "%s", err.message);
    return protobuf;
}

static void expect_item(const char *rules, tw_signal signal, const char *before, const char *after)
{
    tw_str safe =
        tw_redact_otlp(redactor_of(rules), &redact_arena, signal, request_of(signal, before));
    cr_expect(tw_str_eq(safe, request_of(signal, after)), "%s did not become %s", before, after);
}

#define PAIR(key, type, value) "{'key':'" key "','value':{'" type "Value':" value "}}"
#define TEXT(key, value) PAIR(key, "string", "'" value "'")
#define LIST(key, items) PAIR(key, "kvlist", "{'values':[" items "]}")
#define ARRAY(key, items) PAIR(key, "array", "{'values':[" items "]}")
#define ATTRIBUTES(items) "'attributes':[" items "]"

// clang-format off
Test(redact_places, attribute_rules_take_the_whole_value)
{
    const char *rules = "[{attribute: 'llm.*.content'}, {attribute: User.Name, action: delete},"
                        " {attribute: 'n?', action: length}, {attribute: body.content}]";
    expect_item(rules, TW_SIGNAL_SPANS,
        ATTRIBUTES(TEXT("llm.input.0.content", "hi") "," TEXT("llm.content.role", "user") ","
                   TEXT("user.name", "Mia") "," LIST("user", TEXT("name", "Mia") "," TEXT("id", "7")) ","
                   TEXT("n1", "né") "," ARRAY("n2", "{'intValue':5}") "," PAIR("llm.a.content", "int", "5")),
        ATTRIBUTES(TEXT("llm.input.0.content", "__REDACTED__") "," TEXT("llm.content.role", "user") ","
                   LIST("user", TEXT("id", "7")) ","
                   PAIR("n1", "int", "2") "," PAIR("n2", "int", "1") "," TEXT("llm.a.content", "__REDACTED__")));
    expect_item(rules, TW_SIGNAL_LOGS,
        "'body':{'kvlistValue':{'values':[" TEXT("content", "hi") "]}}",
        "'body':{'kvlistValue':{'values':[" TEXT("content", "__REDACTED__") "]}}");
    expect_item("[{attribute: body}]", TW_SIGNAL_LOGS,
        "'body':{'stringValue':'hi'}", "'body':{'stringValue':'__REDACTED__'}");
}

Test(redact_places, numbers_bytes_keys_and_named_credentials)
{
    expect_item(BUILTINS, TW_SIGNAL_SPANS,
        ATTRIBUTES(PAIR("a", "int", "4111111111111111") "," PAIR("b", "double", "4111111111111111.0") ","
                   PAIR("c", "int", "4111111111111112") "," PAIR("d", "bytes", "'AGFAYi5jbw=='") ","
                   TEXT("by.a@b.co", "x") "," TEXT("db.password", "letmein") "," TEXT("eos_token", "</s>") ","
                   ARRAY("http.request.header.authorization", "{'stringValue':'Basic dXNlcjpwdzE='}")),
        ATTRIBUTES(TEXT("a", "[card]") "," TEXT("b", "[card]") ","
                   PAIR("c", "int", "4111111111111112") "," PAIR("d", "bytes", "'AFtlbWFpbF0='") ","
                   TEXT("[email]", "x") "," TEXT("db.password", "[secret]") "," TEXT("eos_token", "</s>") ","
                   ARRAY("http.request.header.authorization", "{'stringValue':'Basic [secret]'}")));
}
// clang-format on

static tw_str put_text(void *text, tw_str old)
{
    return tw_str_format(&redact_arena, "%*s%s", (int)(old.len % 8 * 17), "", (const char *)text);
}

static tw_str with_text(tw_signal signal, tw_str request, const char *text)
{
    tw_buf out = {0};
    tw_schema_edit_text(&out, tw_schema_of(signal), request, put_text, (void *)text);
    return tw_buf_finish(&out, &redact_arena);
}

Test(redact_places, every_text_field_of_any_request)
{
    const tw_redactor *redactor = redactor_of(BUILTINS);
    tw_generator generator = {.state = 11};
    for (unsigned round = 0; round < 400; round++) {
        tw_signal signal = round % 2;
        tw_generator_request(&generator, signal);
        tw_str request = tw_buf_str(&generator.protobuf),
               clean = with_text(signal, request, "[email]");
        tw_str dirty = with_text(signal, request, round % 4 < 2 ? "a@b.co" : "mia.li@example.com");
        cr_assert(tw_str_eq(tw_redact_otlp(redactor, &redact_arena, signal, dirty), clean));
        cr_assert_eq(tw_redact_otlp(redactor, &redact_arena, signal, clean).ptr, clean.ptr);
        tw_arena_fini(&redact_arena);
    }
    tw_generator_fini(&generator);
}

/* No "o" is a valid tag, so damage cannot turn the address into a series of number fields. */
#define ADDRESS "ooooooooo@ooooooooo.oo"

Test(redact_places, a_damaged_request_is_refused_or_clean)
{
    const tw_redactor *redactor =
        redactor_of("[{builtin: email}, {attribute: '*1*', action: length}]");
    tw_generator generator = {.state = 13};
    for (unsigned round = 0; round < 2000; round++) {
        tw_signal signal = round % 2;
        tw_generator_request(&generator, signal);
        tw_str request = with_text(signal, tw_buf_str(&generator.protobuf), "1 " ADDRESS);
        if (!request.len) continue;
        char *damaged = (char *)request.ptr + tw_generator_below(&generator, request.len);
        *damaged = (char)tw_generator_below(&generator, 256);
        tw_error err;
        bool was_valid = tw_schema_check(tw_schema_of(signal), request, &err);
        tw_str safe = tw_redact_otlp(redactor, &redact_arena, signal, request);
        bool is_valid = tw_schema_check(tw_schema_of(signal), safe, &err);
        cr_assert(is_valid ? !tw_str_find(safe, TW_STR(ADDRESS)) : !was_valid, "round %u", round);
        tw_arena_fini(&redact_arena);
    }
    tw_generator_fini(&generator);
}

#define RUN(text, args, output, answer)                                               \
    "{'trace_id':'t','agent':'bot','system_prompt':'" text "','question':'" text "'," \
    "'conversation':[{'role':'user','content':'" text                                 \
    "'}],'tool_calls':[{'name':'pay','args':" args ",'status':'ok','output':'" output \
    "'}],'evidence':['" output "'],'final_answer':'" answer "'}"

static void expect_run(const char *rules, const char *before, const char *after)
{
    tw_run run;
    tw_error err;
    cr_assert(tw_run_from_json(&redact_arena, json_of(before), &run, &err));
    tw_redact_run(redactor_of(rules), &redact_arena, &run);
    tw_str json = tw_json_print(&redact_arena, tw_run_to_json(&redact_arena, &run));
    expect_text(json, json_of(after).ptr);
    cr_expect(tw_run_from_json(&redact_arena, json, &run, &err), "%s", err.message);
}

Test(redact_places, the_members_of_a_json_run)
{
    expect_run(BUILTINS, RUN("a\\u0040b.co", "4111111111111111", "a@b.co", "a@b.co"),
               RUN("[email]", "'[card]'", "[email]", "[email]"));
    expect_run("[{attribute: input.value}]", RUN("q", "{'a':1}", "o", "a"),
               RUN("__REDACTED__", "'__REDACTED__'", "o", "a"));
    expect_run("[{attribute: output.value, action: delete}]", RUN("q", "{}", "o", "a"),
               RUN("q", "{}", "", "__REDACTED__"));
    expect_run("[{attribute: 'final_*', action: length}]", RUN("q", "{}", "o", "abc"),
               RUN("q", "{}", "o", "[redacted, 3 chars]"));
}
