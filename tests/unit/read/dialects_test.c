/* Dialects and message shapes that no capture has. */
#include "tests/unit/read/fixture.h"

TestSuite(dialects, .fini = read_clean_up);

#define CHAT "gen_ai.operation.name", "chat"
#define ONE_CALL(status, output)                                                                \
    "'tool_calls': [{'name': 't', 'args': {'x': 1}, 'status': '" status "', 'output': '" output \
    "'}]"

Test(dialects, mlflow_encodes_every_attribute_as_json)
{
    SPAN(.id = 1, .name = "helper",
         ATTRIBUTES("mlflow.spanType", "'AGENT'", "mlflow.spanInputs", "{'user_said': 'q'}",
                    "mlflow.spanOutputs", "'a'"));
    SPAN(.id = 2, .parent = 1,
         ATTRIBUTES("mlflow.spanType", "'CHAT_MODEL'", "mlflow.llm.model", "'m'",
                    "mlflow.spanInputs",
                    "{'messages': [{'role': 'system', 'content': 's'}, ['user', 'q']]}",
                    "mlflow.chat.tokenUsage",
                    "{'input_tokens': 9, 'output_tokens': 2, 'cache_read_input_tokens': 4}",
                    "mlflow.llm.cost", "{'input_cost': 0.25, 'total_cost': 0.5}"));
    SPAN(.id = 3, .parent = 1, .name = "t",
         ATTRIBUTES("mlflow.spanType", "'TOOL'", "mlflow.spanInputs", "{'x': 1}",
                    "mlflow.spanOutputs", "'r'"));
    SPAN(.id = 4, .parent = 3,
         ATTRIBUTES("mlflow.spanType", "'RETRIEVER'", "mlflow.spanOutputs",
                    "[{'page_content': 'd', 'metadata': {}}]"));
    read_expect("'agent': 'helper', 'system_prompt': 's', 'question': 'q', 'final_answer': 'a',"
                "'model': 'm', 'input_tokens': 9, 'output_tokens': 2, 'cached_input_tokens': 4,"
                "'cost_usd': 0.5, 'evidence': ['d']," ONE_CALL("ok", "r"));
}

Test(dialects, early_pydantic_ai_keeps_the_messages_on_the_root)
{
    const char *history =
        "[{'role': 'system', 'content': 's'}, {'role': 'user', 'content': 'hi'},"
        "{'role': 'assistant', 'content': 'ho'}, {'role': 'user', 'content': 'q'}]";
    SPAN(.id = 1, .name = "agent run",
         ATTRIBUTES("agent_name", "helper", "final_result", "a", "gen_ai.usage.input_tokens", "7",
                    "all_messages_events", history));
    SPAN(.id = 2, .parent = 1, .name = "running tool",
         ATTRIBUTES("gen_ai.tool.name", "t", "tool_arguments", "{'x': 1}", "tool_response", "r"));
    SPAN(.id = 3, .parent = 2, .name = "running tool",
         ATTRIBUTES("gen_ai.tool.name", "t", "logfire.span_type", "pending_span"));
    read_expect("'agent': 'helper', 'system_prompt': 's', 'question': 'q', 'final_answer': 'a',"
                "'input_tokens': 7, 'conversation': [{'role': 'user', 'content': 'hi'},"
                "{'role': 'assistant', 'content': 'ho'}]," ONE_CALL("ok", "r"));
}

Test(dialects, langfuse_levels_costs_and_trace_attributes)
{
    SPAN(.id = 1, ATTRIBUTES("langfuse.observation.type", "span", "langfuse.trace.input",
                             "{'args': ['q'], 'kwargs': {}}", "langfuse.trace.output", "a"));
    SPAN(.id = 2, .parent = 1,
         ATTRIBUTES("langfuse.observation.type", "generation", "langfuse.observation.cost_details",
                    "{'input': 0.25, 'output': 0.5}"));
    SPAN(.id = 3, .parent = 1, .name = "t",
         ATTRIBUTES("langfuse.observation.type", "tool", "langfuse.observation.input",
                    "{'args': [], 'kwargs': {'x': 1}}", "langfuse.observation.level", "ERROR",
                    "langfuse.observation.status_message", "down"));
    read_expect(
        "'question': 'q', 'final_answer': 'a', 'cost_usd': 0.75," ONE_CALL("error", "down"));
}

Test(dialects, a_failure_loses_its_stack_trace)
{
    static const char *const messages[] = {
        "it broke\\n\\nError: it broke\\n    at run (tool.js:1:2)",
        "it brokeTraceback (most recent call last):\\n  File tool.py",
    };
    for (size_t i = 0; i < TW_COUNT(messages); i++) {
        SPAN(.id = 1, .kind = "AGENT", .input = "q");
        read_add_json(
            TW_SIGNAL_SPANS,
            tw_str_format(
                &read_arena,
                "{'scopeSpans': [{'spans': [{'traceId': '$TRACE', 'spanId': '00000000000000aa',"
                "'name': 'execute_tool t', 'status': {'code': 2, 'message': '%s'}}]}]}",
                messages[i])
                .ptr);
        read_expect("'tool_calls': [{'name': 't', 'status': 'error', 'output': 'it broke'}]");
    }
}

Test(dialects, documents_of_genai_retrievals_and_openllmetry_queries)
{
    SPAN(.id = 1, ATTRIBUTES(CHAT));
    SPAN(.id = 2, .parent = 1,
         ATTRIBUTES("gen_ai.operation.name", "retrieval", "gen_ai.retrieval.documents",
                    "[{'id': '1', 'score': 1}, {'id': '2', 'content': 'd'}]"));
    read_add_json(
        TW_SIGNAL_SPANS,
        "{'scopeSpans': [{'spans': [{'traceId': '$TRACE', 'spanId': '00000000000000aa',"
        "'startTimeUnixNano': '90000', 'events': [{'name': 'db.query.result', 'attributes':"
        "[{'key': 'db.query.result.document', 'value': {'stringValue': 'e'}}]}]}]}]}");
    read_expect("'evidence': ['d', 'e']");
}

Test(dialects, failed_calls_are_rebuilt_from_each_providers_messages)
{
    static const char *const requests[] = {
        /* Anthropic */
        "{'system': [{'type': 'text', 'text': 's'}], 'messages': [{'role': 'user', 'content': 'q'},"
        "{'role': 'assistant', 'content': [{'type': 'thinking', 'thinking': 'hm'},"
        "  {'type': 'tool_use', 'id': '1', 'name': 't', 'input': {'x': 1}}]},"
        "{'role': 'user', 'content': [{'type': 'tool_result', 'tool_use_id': '1',"
        "  'is_error': true, 'content': [{'type': 'text', 'text': 'down'}]}]}]}",
        /* Bedrock */
        "{'system': [{'text': 's'}], 'messages': [{'role': 'user', 'content': [{'text': 'q'}]},"
        "{'role': 'assistant', 'content': [{'toolUse': {'toolUseId': '1', 'name': 't',"
        "  'input': {'x': 1}}}]}, {'role': 'user', 'content': [{'toolResult': {'toolUseId': '1',"
        "  'status': 'error', 'content': [{'text': 'down'}]}}]}]}",
        /* Gemini, from Python */
        "{'config': {'system_instruction': 's\\n\\nYou are an agent. Your internal name is "
        "\\'n\\'.'}, 'contents': [{'role': 'user', 'parts': [{'text': 'q'}]},"
        "{'role': 'model', 'parts': [{'function_call': {'name': 't', 'args': {'x': 1}}}]},"
        "{'role': 'user', 'parts': [{'function_response': {'name': 't',"
        "  'response': {'error': 'down'}}}]}]}",
        /* The Vercel AI SDK */
        "[{'role': 'system', 'content': 's'}, {'role': 'user', 'content': 'q'},"
        "{'role': 'assistant', 'content': [{'type': 'tool-call', 'toolCallId': '1',"
        "  'toolName': 't', 'input': {'x': 1}}]}, {'role': 'tool', 'content': [{'type':"
        "  'tool-result', 'toolCallId': '1', 'output': {'type': 'error-text', 'value': 'down'}}]}]",
    };
    for (size_t i = 0; i < TW_COUNT(requests); i++) {
        SPAN(.id = 1, .kind = "LLM", .input = requests[i], .output = "a");
        read_expect("'system_prompt': 's', 'question': 'q', 'final_answer': 'a'," ONE_CALL("error",
                                                                                           "down"));
    }
}

#define THREE_CALLS                                                                        \
    "[['user', 'q'], {'role': 'assistant', 'tool_calls': ["                                \
    "{'id': '1', 'name': 't', 'args': {'x': 'a'}}, {'id': '2', 'name': 't', 'args': {'x':" \
    "'b'}}, {'id': '3', 'name': 't', 'args': {'x': 'c'}}]},"                               \
    "{'role': 'tool', 'tool_call_id': '3', 'content': 'C'},"                               \
    "{'role': 'tool', 'tool_call_id': '2', 'content': 'Error: B'},"                        \
    "{'role': 'tool', 'tool_call_id': '1', 'content': 'A'}]"

Test(dialects, a_call_with_no_span_takes_its_place_among_its_namesakes)
{
    SPAN(.id = 1, .kind = "AGENT", .input = "q", .output = "a");
    SPAN(.id = 2, .parent = 1, .kind = "TOOL", .name = "t", .input = "a", .output = "A");
    SPAN(.id = 3, .parent = 1, .kind = "TOOL", .name = "t", .input = "c", .output = "C");
    SPAN(.id = 4, .parent = 1, .kind = "LLM", .input = THREE_CALLS);
    read_expect("'tool_calls': [{'name': 't', 'args': {'x': 'a'}, 'status': 'ok', 'output': 'A'},"
                "{'name': 't', 'args': {'x': 'b'}, 'status': 'error', 'output': 'Error: B'},"
                "{'name': 't', 'args': {'x': 'c'}, 'status': 'ok', 'output': 'C'}]");
}

Test(dialects, spans_under_other_names_are_not_counted_twice)
{
    SPAN(.id = 1, .kind = "AGENT", .input = "q", .output = "a");
    for (uint64_t id = 2; id < 5; id++)
        SPAN(.id = id, .parent = 1, .kind = "TOOL", .name = "wrapper", .output = "r");
    SPAN(.id = 5, .parent = 1, .kind = "LLM", .input = THREE_CALLS);
    read_expect("'evidence': ['r']");
}

Test(dialects, an_old_question_never_stands_in_for_the_new_one)
{
    const char *picture_last = "[['user', 'old'], ['assistant', 'a'],"
                               "{'role': 'user', 'parts': [{'type': 'blob', 'content': 'AAAA'}]}]";
    SPAN(.id = 1, ATTRIBUTES(CHAT, "gen_ai.input.messages", picture_last));
    read_expect("'question': '', 'content_missing': true");
    read_add_json(TW_SIGNAL_SPANS,
                  "{'scopeSpans': [{'spans': [{'traceId': '$TRACE', 'spanId': '00000000000000aa',"
                  "'droppedAttributesCount': 9, 'attributes': ["
                  "{'key': 'llm.request.type', 'value': {'stringValue': 'chat'}},"
                  "{'key': 'gen_ai.prompt.0.role', 'value': {'stringValue': 'user'}},"
                  "{'key': 'gen_ai.prompt.0.content', 'value': {'stringValue': 'old'}}]}]}]}");
    read_expect("'question': '', 'final_answer': '', 'content_missing': true");
}

Test(dialects, a_reply_that_was_not_recorded_is_not_a_missing_answer)
{
    SPAN(.id = 1, ATTRIBUTES(CHAT, "gen_ai.input.messages", "[['user', 'q']]",
                             "gen_ai.response.finish_reasons", "['stop']"));
    read_expect("'final_answer': '', 'content_missing': true");
    SPAN(.id = 1, .status = TW_STATUS_ERROR,
         ATTRIBUTES(CHAT, "gen_ai.input.messages", "[['user', 'q']]"));
    read_expect("'final_answer': '', 'content_missing': null");
}

Test(dialects, log_records_alone_are_not_a_run)
{
    read_add_json(TW_SIGNAL_LOGS, "{'scopeLogs': [{'logRecords': [{'traceId': '$TRACE', 'spanId': "
                                  "'00000000000000aa', 'eventName': 'gen_ai.user.message'}]}]}");
    read_expect_no_run();
}
