#include "export/rebuild.h"
#include "tests/unit/read/fixture.h"

TestSuite(openinference, .fini = read_clean_up);

#define ROOT(...) SPAN(.id = 1, .kind = "AGENT", .input = "q", .output = "a", __VA_ARGS__)
#define TOOL(number, ...) SPAN(.id = number, .parent = 1, .kind = "TOOL", .name = "t", __VA_ARGS__)
#define SAYS(text) "llm.output_messages.0.message.content", text

Test(openinference, question_and_answer_come_out_of_their_envelopes)
{
    static const char *const cases[][2] = {
        {"q", "a"},
        {"'q'", "'a'"},
        {"{'query': 'no', 'question': 'q'}", "{'result': 'no', 'final_answer': 'a'}"},
        {"{'input': 7, 'task': 'q'}", "{'response': {'output': 'a'}}"},
        {"{'new_message': {'parts': [{'text': 'q'}]}}",
         "{'content': {'parts': [{'text': 'hm', 'thought': true}, {'text': 'a'}]}}"},
        {"[{'role': 'system', 'content': 's'}, {'role': 'user', 'content': 'q'}]",
         "{'choices': [{'message': {'role': 'assistant', 'content': 'a'}}]}"},
        {"{'messages': [['user', 'q']]}", "{'messages': [{'type': 'ai', 'content': 'a'}]}"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        SPAN(.id = 1, .kind = "AGENT", .input = cases[i][0], .output = cases[i][1]);
        read_expect("'question': 'q', 'final_answer': 'a', 'content_missing': null");
    }
}

Test(openinference, json_in_no_known_shape_stays_whole)
{
    SPAN(.id = 1, .kind = "AGENT", .input = "{'city': 1}", .output = "[{'role': 'user'}]");
    read_expect("'question': '{\\'city\\': 1}', 'final_answer': '[{\\'role\\': \\'user\\'}]'");
    SPAN(.id = 1, .kind = "AGENT", .input = "{'question': 'q'", .output = "'a' or 'b'");
    read_expect("'question': '{\\'question\\': \\'q\\'', 'final_answer': '\\'a\\' or \\'b\\''");
}

Test(openinference, bad_utf8_is_repaired)
{
    SPAN(.id = 1, .kind = "AGENT", .name = "n\xFF", .input = "q\xFF", .output = "'a\\ud800'");
    tw_run run;
    cr_assert(tw_run_read(&read_arena, &read_options, read_take_trace(), &run, &(tw_error){0}));
    cr_expect(tw_str_is(run.agent, "n\uFFFD") && tw_str_is(run.question, "q\uFFFD")
              && tw_str_is(run.final_answer, "a\uFFFD"));
}

Test(openinference, an_agent_with_no_output_gave_no_answer)
{
    SPAN(.id = 1, .kind = "AGENT", .input = "q");
    SPAN(.id = 2, .parent = 1, .kind = "LLM", ATTRIBUTES(SAYS("Thinking")));
    read_expect("'final_answer': '', 'unfinished': null, 'content_missing': null");
}

Test(openinference, tool_arguments_status_and_output)
{
    ROOT(.name = "agent");
    TOOL(2, .input = "{ 'a' : 1 }", .output = "{'response': {'result': 'r'}}",
         ATTRIBUTES("tool.name", "named", "tool.parameters", "{}"));
    TOOL(3, .input = "x", .output = "ERROR: no", ATTRIBUTES("tool.parameters", "{'p': 'x'}"));
    TOOL(4, .input = "x", .output = "'quoted'", .status = TW_STATUS_ERROR);
    TOOL(5, .output = "Error: kept", ATTRIBUTES("tailwise.tool.status", "not_found"));
    read_expect("'tool_calls': ["
                "{'name': 'named', 'args': {'a': 1}, 'status': 'ok', 'output': 'r'},"
                "{'name': 't', 'args': {'p': 'x'}, 'status': 'error', 'output': 'ERROR: no'},"
                "{'name': 't', 'args': 'x', 'status': 'error', 'output': 'quoted'},"
                "{'name': 't', 'status': 'not_found', 'output': 'Error: kept'}]");
}

Test(openinference, tools_are_in_start_order)
{
    TOOL(2, .start_ns = 30, .output = "late");
    TOOL(3, .start_ns = 20, .output = "early");
    ROOT(.start_ns = 10);
    read_expect("'evidence': ['early', 'late']");
}

static void add_step(uint64_t id, const char *written, const char *printed, tw_status status)
{
    SPAN(.id = id, .parent = 1, .kind = "CHAIN", .name = "Step 1", .output = printed,
         .status = status);
    SPAN(.id = id + 100, .parent = id, .kind = "LLM", ATTRIBUTES(SAYS(written)));
}

Test(openinference, a_step_that_wrote_code_and_called_no_tool_is_a_call)
{
    ROOT(.name = "agent");
    add_step(2, "Not ```py\nthis\n``` but\n```python\nprint(1)\n```", "1", TW_STATUS_OK);
    add_step(3, "Thought: go\n<code>\n1 / 0\n", "boom", TW_STATUS_ERROR);
    add_step(4, "Only words", "none", TW_STATUS_OK);
    add_step(5, "<code>t()</code>", "seen", TW_STATUS_OK);
    SPAN(.id = 6, .parent = 5, .kind = "TOOL", .name = "t", .output = "r");
    read_expect(
        "'tool_calls': ["
        "{'name': 'execute_code', 'args': {'code': 'print(1)'}, 'status': 'ok', 'output': '1'},"
        "{'name': 'execute_code', 'args': {'code': '1 / 0'}, 'status': 'error', 'output': 'boom'},"
        "{'name': 't', 'status': 'ok', 'output': 'r'}]");
}

Test(openinference, code_steps_outlive_a_lost_root)
{
    add_step(2, "<code>x</code>", "1", TW_STATUS_OK);
    add_step(3, "<code>y</code>", "2", TW_STATUS_OK);
    read_expect("'evidence': ['1', '2'], 'unfinished': true");
}

static void add_sources(bool with_retriever)
{
    TOOL(2, .output = " one\nline \r\n \r\ntwo\n\n\none\nline");
    TOOL(3, .output = "failed", .status = TW_STATUS_ERROR);
    if (with_retriever)
        SPAN(.id = 4, .parent = 1, .kind = "RETRIEVER",
             ATTRIBUTES("retrieval.documents.10.document.content", "ten",
                        "retrieval.documents.2.document.content", " two ",
                        "retrieval.documents.3.document.content", "two"));
}

Test(openinference, evidence_is_stated_else_retrieved_else_paragraphs)
{
    ROOT(ATTRIBUTES("tailwise.evidence.1", "{'b': 1}", "tailwise.evidence.0", " a "));
    add_sources(true);
    read_expect("'evidence': [' a ', '{\\'b\\': 1}']");
    ROOT(.name = "agent");
    add_sources(true);
    read_expect("'evidence': ['two', 'ten']");
    ROOT(.name = "agent");
    add_sources(false);
    read_expect("'evidence': ['one\\nline', 'two']");
}

static void add_prompted_models(void)
{
    SPAN(.id = 2, .parent = 1, .kind = "LLM",
         ATTRIBUTES("llm.input_messages.0.message.role", "user"));
    SPAN(.id = 3, .parent = 1, .kind = "LLM",
         ATTRIBUTES("llm.input_messages.0.message.contents.1.message_content.text", "two",
                    "llm.input_messages.1.message.role", "user",
                    "llm.input_messages.0.message.role", "system",
                    "llm.input_messages.0.message.contents.0.message_content.text", "one"));
}

Test(openinference, system_prompt_is_stated_else_the_first_that_a_model_got)
{
    ROOT(ATTRIBUTES("tailwise.system_prompt", "mine"));
    add_prompted_models();
    read_expect("'system_prompt': 'mine'");
    ROOT(.name = "agent");
    add_prompted_models();
    read_expect("'system_prompt': 'one\\ntwo'");
}

Test(openinference, hidden_text_is_missing_content)
{
    SPAN(.id = 1, .kind = "AGENT", .input = "q", .output = "__REDACTED__");
    read_expect("'final_answer': '', 'content_missing': true");
    SPAN(.id = 1, .kind = "AGENT", .input = "__REDACTED__", .output = "a");
    read_expect("'question': '', 'content_missing': true");
}

Test(openinference, rebuilt_spans_read_back_as_the_same_run)
{
    static const char *const runs[] = {
        "{\"question\": \"q\", \"final_answer\": \"\"}",
        "{\"trace_id\": \"t\", \"agent\": \"agent\", \"system_prompt\": \"[{\\\"text\\\": 1}]\","
        " \"question\": \"{\\\"input\\\": \\\"x\\\"}\", \"final_answer\": \"__REDACTED__\","
        " \"conversation\": [{\"role\": \"assistant\", \"content\": \"\"},"
        "   {\"role\": \"user\", \"content\": \"a\\u0000b\"}],"
        " \"tool_calls\": [{\"name\": \"DynamicTool\", \"output\": \"Error: fine\\n\\nreally\"},"
        "   {\"name\": \"b\", \"args\": \"text\", \"status\": \"error\"},"
        "   {\"name\": \"c\", \"args\": null, \"status\": \"odd\", \"output\": \"\\\"q\\\"\"},"
        "   {\"name\": \"d\", \"args\": {\"args\": [1], \"n\": 12345678901234567890}}]}",
        "{\"question\": \"q\", \"final_answer\": \"a\", \"evidence\": [\"\", \" x\", \" x\"]}",
    };
    for (size_t i = 0; i < TW_COUNT(runs); i++) {
        tw_run sent, read;
        tw_error err;
        tw_buf spans = {0};
        tw_trace_set set = {0};
        cr_assert(tw_run_from_json(&read_arena, tw_str_of(runs[i]), &sent, &err), "%s",
                  err.message);
        tw_rebuild_spans(&spans, &sent, tw_rebuilt_trace_id(&sent), (tw_wall){1000}, (tw_str){0});
        tw_otlp_body body = {.bytes = tw_buf_finish(&spans, &read_arena)};
        cr_assert(tw_trace_set_add(&set, &read_arena, &body, &err));
        cr_assert(tw_run_read(&read_arena, &read_options, set.traces, &read, &err));
        cr_expect_str_eq(tw_json_print(&read_arena, tw_run_to_json(&read_arena, &read)).ptr,
                         tw_json_print(&read_arena, tw_run_to_json(&read_arena, &sent)).ptr);
    }
}
