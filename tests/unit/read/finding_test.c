/* Finding the run among the spans: its root, its agent, and whether it ended. */
#include "tests/unit/read/fixture.h"

TestSuite(finding, .fini = read_clean_up);

enum { ABSENT = 999999999 };

#define ASKED "llm.input_messages.0.message.role", "user", "llm.input_messages.0.message.content"
#define ANSWERS(text) ATTRIBUTES(ASKED, "q", "llm.output_messages.0.message.content", text)
#define CALLS_A_TOOL                                                            \
    ATTRIBUTES(ASKED, "q", "llm.output_messages.0.message.content", "A moment", \
               "llm.output_messages.0.message.tool_calls.0.tool_call.function.name", "t")

static const char *root_name(void)
{
    return tw_str_copy(&read_arena, tw_trace_root(&read_arena, read_take_trace())->name).ptr;
}

Test(finding, the_root_completes_the_run_then_is_an_agent_a_chain_or_the_earliest)
{
    SPAN(.id = 1, .parent = ABSENT, .kind = "AGENT");
    SPAN(.id = 2, .name = "parentless");
    cr_expect_str_eq(root_name(), "parentless");
    SPAN(.id = 1, .kind = "CHAIN");
    SPAN(.id = 2, .kind = "AGENT", .name = "agent");
    cr_expect_str_eq(root_name(), "agent");
    SPAN(.id = 1, .parent = ABSENT);
    SPAN(.id = 2, .parent = ABSENT, .kind = "CHAIN", .name = "chain");
    SPAN(.id = 3, .parent = 2, .kind = "AGENT");
    cr_expect_str_eq(root_name(), "chain");
    SPAN(.id = 1, .parent = 2, .start_ns = 9);
    SPAN(.id = 2, .parent = 1, .start_ns = 8, .name = "earliest");
    cr_expect_str_eq(root_name(), "earliest");
    cr_expect_null(tw_trace_root(&read_arena, &(tw_trace){0}));
}

Test(finding, a_remote_parent_or_an_app_root_marker_completes_a_run)
{
#define ORPHAN(id) "{'traceId': '$TRACE', 'parentSpanId': '00000000000000ff', 'spanId': '" id "'"
    read_add_json(TW_SIGNAL_SPANS,
                  "{'scopeSpans': [{'scope': {'version': '1', 'name': 'langfuse-sdk'}, 'spans': "
                  "[" ORPHAN("0000000000000001") ", 'flags': 257}," ORPHAN(
                      "0000000000000002") ", 'flags': 769}," ORPHAN("0000000000000003") ", "
                                                                                        "'attribute"
                                                                                        "s': "
                                                                                        "[{'key': "
                                                                                        "'langfuse."
                                                                                        "internal."
                                                                                        "is_app_"
                                                                                        "root', "
                                                                                        "'value': "
                                                                                        "{'"
                                                                                        "boolValue'"
                                                                                        ": "
                                                                                        "true}}]}]}"
                                                                                        "]}");
    const tw_span *spans = read_take_trace()->spans;
    cr_expect(!tw_span_completes_run(&spans[0]) && tw_span_completes_run(&spans[1])
              && tw_span_completes_run(&spans[2]));
}

Test(finding, ordinary_traces_and_stray_steps_are_not_runs)
{
    SPAN(.id = 1, .name = "GET /", ATTRIBUTES("error.type", "500", "metadata", "{}"));
    read_expect_no_run();
    SPAN(.id = 1, .kind = "CHAIN", .input = "q");
    read_expect_no_run();
    SPAN(.id = 1, .output = "a");
    read_expect_no_run();
    SPAN(.id = 1, .kind = "TOOL", .input = "q", .output = "a");
    read_expect_no_run();
    SPAN(.id = 1, .kind = "EMBEDDING", .input = "q", .output = "[0.5]");
    read_expect_no_run();
    SPAN(.id = 1, .kind = "CHAIN", .input = "{'messages': [['user', 'q']]}",
         .output = "{'messages': [['user', 'q']]}");
    read_expect_no_run();
}

Test(finding, a_root_needs_no_kind)
{
    SPAN(.id = 1, .service = "shop", .input = "q", .output = "");
    read_expect("'agent': 'shop', 'question': 'q', 'final_answer': ''");
}

Test(finding, a_model_call_needs_no_kind)
{
    SPAN(.id = 1, ATTRIBUTES("gen_ai.request.model", "m", "gen_ai.prompt.0.role", "user",
                             "gen_ai.prompt.0.content", "q", "gen_ai.completion.0.content", "a"));
    read_expect("'model': 'm', 'question': 'q', 'final_answer': 'a'");
}

Test(finding, a_run_whose_root_never_came_is_unfinished)
{
    SPAN(.id = 2, .parent = ABSENT, .kind = "LLM", ANSWERS("a"));
    read_expect("'question': 'q', 'unfinished': true");
    SPAN(.id = 2, .parent = ABSENT, .kind = "TOOL");
    read_expect("'unfinished': true");
    SPAN(.id = 2, .parent = ABSENT, .kind = "LLM", CALLS_A_TOOL);
    read_expect("'unfinished': true, 'awaits_tools': null");
    SPAN(.id = 2, .parent = ABSENT, .kind = "CHAIN", .input = "route this", .output = "billing");
    SPAN(.id = 3, .parent = 2, .kind = "LLM", ANSWERS("billing"));
    SPAN(.id = 4, .parent = ABSENT, .kind = "TOOL");
    read_expect("'unfinished': true, 'final_answer': ''");
}

Test(finding, an_agent_that_answered_needs_no_parent)
{
    SPAN(.id = 2, .parent = ABSENT, .kind = "AGENT", .input = "q", .output = "a");
    read_expect("'final_answer': 'a', 'unfinished': null");
    SPAN(.id = 2, .parent = ABSENT, .kind = "AGENT", .input = "q");
    read_expect("'unfinished': true");
}

Test(finding, only_a_lone_call_awaits_tools)
{
    SPAN(.id = 1, .name = "POST /chat");
    SPAN(.id = 2, .parent = 1, .kind = "LLM", CALLS_A_TOOL);
    read_expect("'final_answer': '', 'awaits_tools': true, 'tool_calls': []");
    SPAN(.id = 1, .name = "POST /chat");
    SPAN(.id = 2, .parent = 1, .kind = "LLM", CALLS_A_TOOL);
    SPAN(.id = 3, .parent = 1, .kind = "LLM", CALLS_A_TOOL);
    read_expect("'final_answer': '', 'awaits_tools': null");
    SPAN(.id = 1, .kind = "AGENT", .input = "q");
    SPAN(.id = 2, .parent = 1, .kind = "LLM", CALLS_A_TOOL);
    read_expect("'final_answer': '', 'awaits_tools': null");
}

Test(finding, sub_agents_and_guardrails_do_not_speak_for_the_run)
{
    SPAN(.id = 1, .kind = "AGENT", .name = "Agent workflow");
    SPAN(.id = 2, .parent = 1, .kind = "GUARDRAIL");
    SPAN(.id = 3, .parent = 2, .kind = "AGENT", ATTRIBUTES("agent.name", "guard"));
    SPAN(.id = 4, .parent = 3, .kind = "LLM", ATTRIBUTES(ASKED, "Is it safe?"));
    SPAN(.id = 5, .parent = 1, .kind = "AGENT", ATTRIBUTES("agent.name", "main"));
    SPAN(.id = 6, .parent = 5, .kind = "LLM", CALLS_A_TOOL);
    SPAN(.id = 7, .parent = 5, .kind = "TOOL");
    SPAN(.id = 8, .parent = 7, .kind = "AGENT", .input = "sub", .output = "sub");
    SPAN(.id = 9, .parent = 8, .kind = "LLM", ANSWERS("sub"));
    read_expect("'agent': 'main', 'question': 'q', 'final_answer': '', 'model_calls': 3");
}

Test(finding, the_agent_is_named_by_its_dialect_then_its_service)
{
    SPAN(.id = 1, .kind = "AGENT", .name = "n", .input = "q", ATTRIBUTES("agent.name", "stated"));
    read_expect("'agent': 'stated'");
    SPAN(.id = 1, .kind = "AGENT", .name = "planner", .service = "shop", .input = "q");
    read_expect("'agent': 'planner'");
    SPAN(.id = 1, .kind = "CHAIN", .name = "LangGraph", .service = "shop", .input = "q",
         .output = "a");
    read_expect("'agent': 'shop'");
}

Test(finding, configured_attributes_replace_the_default)
{
    read_options.agent_attributes = (tw_names){(const char *[]){"team", "service.name"}, 2};
    SPAN(.id = 1, .kind = "AGENT", .service = "shop", .input = "q", ATTRIBUTES("agent.name", "no"));
    read_expect("'agent': 'shop'");
    SPAN(.id = 1, .name = "POST /chat", ATTRIBUTES("team", "billing"));
    SPAN(.id = 2, .parent = 1, .kind = "AGENT", .input = "q");
    read_expect("'agent': 'billing'");
}

Test(finding, a_long_agent_name_is_cut_between_characters)
{
    const char *name = tw_str_format(&read_arena, "%0127d€", 0).ptr;
    SPAN(.id = 1, .kind = "AGENT", .input = "q", .name = name);
    read_expect(tw_str_format(&read_arena, "'agent': '%0127d'", 0).ptr);
}

Test(finding, a_call_recorded_twice_counts_once)
{
#define COUNTS "llm.token_count.prompt", "10", "llm.token_count.completion", "2"
    SPAN(.id = 1, .kind = "AGENT", .input = "q", ATTRIBUTES(COUNTS));
    SPAN(.id = 2, .parent = 1, .kind = "LLM", ATTRIBUTES(COUNTS));
    SPAN(.id = 3, .parent = 2, .kind = "LLM", ATTRIBUTES(COUNTS));
    SPAN(.id = 4, .parent = 1, .kind = "LLM", .start_ns = 90000, ATTRIBUTES(COUNTS));
    SPAN(.id = 5, .parent = 1, .kind = "LLM", .start_ns = 90000, ATTRIBUTES(COUNTS));
    read_add_json(TW_SIGNAL_SPANS,
                  "{'scopeSpans': [{'scope': {'name': 'other'}, 'spans': [{'traceId': '$TRACE',"
                  "'spanId': '00000000000000aa', 'startTimeUnixNano': '90010', 'attributes': ["
                  "{'key': 'gen_ai.operation.name', 'value': {'stringValue': 'chat'}},"
                  "{'key': 'gen_ai.usage.input_tokens', 'value': {'intValue': 10}},"
                  "{'key': 'gen_ai.usage.output_tokens', 'value': {'intValue': 2}}]}]}]}");
    read_expect("'input_tokens': 30, 'output_tokens': 6, 'model_calls': 3");
}
