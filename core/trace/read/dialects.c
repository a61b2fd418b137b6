#include "core/trace/read/dialect.h"

#define WORD(word, kind)                  \
    {                                     \
        TW_STR_INIT(word), TW_STEP_##kind \
    }
#define KEY_AS(name, fact_name, form_name)                                                 \
    {                                                                                      \
        .key = TW_STR_INIT(name), .fact = TW_FACT_##fact_name, .form = TW_FORM_##form_name \
    }
#define KEY(name, fact_name) KEY_AS(name, fact_name, PLAIN)
/* The words that follow the key end with an empty one. */
#define KIND(name, span_names_agent, ...)                                                \
    {                                                                                    \
        .key = TW_STR_INIT(name), .fact = TW_FACT_KIND, .names_agent = span_names_agent, \
        .words = (const tw_kind_word[]){__VA_ARGS__, WORD("", OTHER)},                   \
    }

static const tw_key keys[] = {
    /* Our own */
    KEY("tailwise.source_trace_id", OWN_TRACE_ID),
    KEY("tailwise.system_prompt", OWN_SYSTEM),
    KEY("tailwise.conversation", OWN_CONVERSATION),
    KEY("tailwise.tool.status", OWN_STATUS),
    KEY("tailwise.tool.output", OWN_OUTPUT),

    /* OpenInference */
    KIND("openinference.span.kind", true, WORD("LLM", MODEL), WORD("TOOL", TOOL),
         WORD("CHAIN", CHAIN), WORD("AGENT", AGENT), WORD("RETRIEVER", RETRIEVER),
         WORD("GUARDRAIL", ASIDE), WORD("EVALUATOR", ASIDE), WORD("EMBEDDING", ASIDE),
         WORD("RERANKER", ASIDE), WORD("PROMPT", ASIDE)),
    KEY("agent.name", AGENT),
    KEY("graph.node.id", AGENT),
    KEY("metadata", METADATA),
    KEY_AS("input.value", INPUT, KEYED),
    KEY_AS("output.value", OUTPUT, KEYED),
    KEY("llm.input_messages.0.message.role", FIRST_ROLE),
    KEY("llm.finish_reason", FINISH),
    KEY("tool.name", TOOL_NAME),
    KEY("tool.id", TOOL_ID),
    KEY("tool.parameters", TOOL_PARAMETERS),
    KEY("llm.model_name", MODEL),
    KEY("llm.token_count.prompt", INPUT_TOKENS),
    KEY("llm.token_count.completion", OUTPUT_TOKENS),
    KEY("llm.token_count.prompt_details.cache_read", CACHED_TOKENS),
    KEY("llm.cost.total", COST),

    /* Vercel AI SDK 6, and 7 in legacy mode */
    KIND("ai.operationId", false, WORD("ai.toolCall", TOOL), WORD("ai.generateText", AGENT),
         WORD("ai.streamText", AGENT), WORD("ai.generateObject", AGENT),
         WORD("ai.streamObject", AGENT), WORD("ai.generateText.doGenerate", MODEL),
         WORD("ai.streamText.doStream", MODEL), WORD("ai.generateObject.doGenerate", MODEL),
         WORD("ai.streamObject.doStream", MODEL)),
    KEY("ai.telemetry.functionId", AGENT),
    KEY("ai.prompt.messages", INPUT),
    KEY("ai.prompt", INPUT),
    KEY("ai.response.text", OUTPUT),
    KEY("ai.response.object", OUTPUT),
    KEY("ai.response.finishReason", FINISH),
    KEY("ai.toolCall.name", TOOL_NAME),
    KEY("ai.toolCall.id", TOOL_ID),
    KEY("ai.toolCall.args", INPUT),
    KEY("ai.toolCall.result", OUTPUT),
    KEY("ai.model.id", MODEL),
    KEY("ai.usage.inputTokens", INPUT_TOKENS),
    KEY("ai.usage.promptTokens", INPUT_TOKENS),
    KEY("ai.usage.outputTokens", OUTPUT_TOKENS),
    KEY("ai.usage.completionTokens", OUTPUT_TOKENS),
    KEY("ai.usage.cachedInputTokens", CACHED_TOKENS),

    /* Google ADK; its tool spans also carry an empty request and response */
    KEY("gcp.vertex.agent.tool_call_args", INPUT),
    KEY("gcp.vertex.agent.tool_response", OUTPUT),
    KEY("gcp.vertex.agent.llm_request", INPUT),
    KEY_AS("gcp.vertex.agent.llm_response", OUTPUT, RESPONSE),

    /* The GenAI conventions */
    KIND("gen_ai.operation.name", false, WORD("chat", MODEL), WORD("execute_tool", TOOL),
         WORD("invoke_agent", AGENT), WORD("invoke_workflow", CHAIN),
         WORD("generate_content", MODEL), WORD("text_completion", MODEL),
         WORD("retrieval", RETRIEVER)),
    KEY("gen_ai.agent.name", AGENT),
    KEY("gen_ai.tool.call.arguments", INPUT),
    KEY("gen_ai.tool.call.result", OUTPUT),
    KEY("gen_ai.retrieval.documents", OUTPUT),
    KEY_AS("gen_ai.input.messages", INPUT, MESSAGES),
    KEY_AS("gen_ai.output.messages", OUTPUT, MESSAGES),
    KEY("gen_ai.prompt", INPUT),
    KEY("gen_ai.completion", OUTPUT),
    KEY("gen_ai.system_instructions", SYSTEM),
    KEY("gen_ai.prompt.0.role", FIRST_ROLE),
    KEY("gen_ai.response.finish_reasons", FINISH),
    KEY("gen_ai.completion.0.finish_reason", FINISH),
    KEY("gen_ai.tool.name", TOOL_NAME),
    KEY("gen_ai.tool.call.id", TOOL_ID),
    KEY("error.type", ERROR_TYPE),
    KEY("error.message", ERROR_MESSAGE),
    KEY("gen_ai.request.model", MODEL),
    KEY("gen_ai.response.model", MODEL),
    KEY("gen_ai.usage.input_tokens", INPUT_TOKENS),
    KEY("gen_ai.usage.prompt_tokens", INPUT_TOKENS),
    KEY("gen_ai.usage.output_tokens", OUTPUT_TOKENS),
    KEY("gen_ai.usage.completion_tokens", OUTPUT_TOKENS),
    KEY("gen_ai.usage.cache_read.input_tokens", CACHED_TOKENS),
    KEY("gen_ai.usage.cache_read_input_tokens", CACHED_TOKENS),

    /* Strands */
    KEY("system_prompt", SYSTEM),
    KEY("gen_ai.tool.status", LEVEL),

    /* Mastra */
    KEY("mastra.agent_run.input", INPUT),
    KEY_AS("mastra.agent_run.output", OUTPUT, KEYED),
    KEY("mastra.model_step.output", TURN_OUTPUT),

    /* Pydantic AI and Logfire */
    KIND("logfire.span_type", false, WORD("pending_span", IGNORED)),
    KEY("agent_name", AGENT),
    KEY("final_result", OUTPUT),
    KEY("pydantic_ai.all_messages", HISTORY),
    KEY("all_messages_events", HISTORY),
    KEY("tool_arguments", INPUT),
    KEY("tool_response", OUTPUT),
    KEY("gen_ai.aggregated_usage.input_tokens", INPUT_TOKENS),
    KEY("gen_ai.aggregated_usage.output_tokens", OUTPUT_TOKENS),
    KEY("gen_ai.usage.details.cache_read_tokens", CACHED_TOKENS),
    KEY("operation.cost", COST),

    /* OpenLLMetry */
    KIND("traceloop.span.kind", false, WORD("tool", TOOL), WORD("task", CHAIN),
         WORD("workflow", CHAIN), WORD("agent", AGENT)),
    KIND("llm.request.type", false, WORD("chat", MODEL), WORD("completion", MODEL)),
    KEY("traceloop.workflow.name", WORKFLOW),
    KEY("traceloop.entity.name", TOOL_NAME),
    KEY_AS("traceloop.entity.input", INPUT, CALL),
    KEY("traceloop.entity.output", OUTPUT),

    /* Langfuse */
    KIND("langfuse.observation.type", true, WORD("generation", MODEL), WORD("tool", TOOL),
         WORD("span", CHAIN), WORD("chain", CHAIN), WORD("agent", AGENT),
         WORD("retriever", RETRIEVER), WORD("guardrail", ASIDE), WORD("evaluator", ASIDE)),
    KEY(TW_APP_ROOT_KEY, APP_ROOT),
    KEY_AS("langfuse.observation.input", INPUT, CALL),
    KEY("langfuse.observation.output", OUTPUT),
    KEY_AS("langfuse.trace.input", INPUT, CALL),
    KEY("langfuse.trace.output", OUTPUT),
    KEY("langfuse.observation.level", LEVEL),
    KEY("langfuse.observation.status_message", ERROR_MESSAGE),
    KEY("langfuse.observation.model.name", MODEL),
    KEY("langfuse.observation.usage_details", USAGE),
    KEY("langfuse.observation.cost_details", COST),

    /* MLflow */
    KIND("mlflow.spanType", true, WORD("CHAT_MODEL", MODEL), WORD("LLM", MODEL), WORD("TOOL", TOOL),
         WORD("CHAIN", CHAIN), WORD("UNKNOWN", CHAIN), WORD("WORKFLOW", CHAIN),
         WORD("AGENT", AGENT), WORD("RETRIEVER", RETRIEVER)),
    KEY("mlflow.spanInputs", INPUT),
    KEY("mlflow.spanOutputs", OUTPUT),
    KEY_AS("mlflow.llm.model", MODEL, QUOTED),
    KEY("mlflow.chat.tokenUsage", USAGE),
    KEY("mlflow.llm.cost", COST),
};

const tw_str tw_indexed_inputs[] = {
    TW_STR_INIT("llm.input_messages."), TW_STR_INIT("gen_ai.prompt."), {0}};
const tw_str tw_indexed_outputs[] = {
    TW_STR_INIT("llm.output_messages."), TW_STR_INIT("gen_ai.completion."), {0}};
const tw_str tw_indexed_documents[] = {TW_STR_INIT("retrieval.documents."), {0}};

/* A word that ends in a space is a prefix. */
static const tw_kind_word span_names[] = {
    WORD("execute_tool (merged)", IGNORED), WORD("execute_tool ", TOOL), WORD("call_llm", MODEL),
    WORD("invoke_agent ", AGENT),           WORD("agent run", AGENT),    WORD("running tool", TOOL),
};

static const char *const stock_agent_names[] = {
    "agent",     "Agent workflow",     "AgentExecutor",    "CodeAgent",
    "LangGraph", "CompiledStateGraph", "RunnableSequence", "ToolCallingAgent",
};

/* Every attribute of every span is looked up, and most are not ours: an open-addressed table, so
 * sparse that a miss nearly always lands on an empty slot. */
enum { SLOT_BITS = 12, SHORTEST_KEY = 4 };
static uint8_t row_plus_one[1 << SLOT_BITS];
_Static_assert(TW_COUNT(keys) < UINT8_MAX, "a row's number fits a slot");

static size_t first_slot(tw_str key)
{
    uint32_t end, middle;
    memcpy(&end, key.ptr + key.len - sizeof end, sizeof end);
    memcpy(&middle, key.ptr + (key.len - sizeof middle) / 2, sizeof middle);
    return (((uint64_t)end << 32 | middle) + key.len) * 0x9E3779B97F4A7C15U >> (64 - SLOT_BITS);
}

static size_t next_slot(size_t slot)
{
    return (slot + 1) % TW_COUNT(row_plus_one);
}

__attribute__((constructor)) static void index_keys(void)
{
    for (size_t row = 0; row < TW_COUNT(keys); row++) {
        TW_ASSERT(keys[row].key.len >= SHORTEST_KEY && !tw_key_find(keys[row].key));
        size_t slot = first_slot(keys[row].key);
        while (row_plus_one[slot]) slot = next_slot(slot);
        row_plus_one[slot] = (uint8_t)(row + 1);
    }
}

const tw_key *tw_key_find(tw_str key)
{
    if (key.len < SHORTEST_KEY) return NULL;
    for (size_t slot = first_slot(key); row_plus_one[slot]; slot = next_slot(slot))
        if (tw_str_eq(keys[row_plus_one[slot] - 1].key, key)) return &keys[row_plus_one[slot] - 1];
    return NULL;
}

tw_step_kind tw_kind_of_word(const tw_key *key, tw_str word)
{
    if (word.len > 2 && word.ptr[0] == '"') word = (tw_str){word.ptr + 1, word.len - 2};
    const tw_kind_word *known = key->words;
    while (known->word.len && !(known->word.len == word.len && tw_str_eq_nocase(known->word, word)))
        known++;
    return known->kind;
}

tw_step_kind tw_kind_of_name(tw_str span_name)
{
    for (size_t i = 0; span_name.len && i < TW_COUNT(span_names); i++) {
        tw_str word = span_names[i].word;
        if (word.ptr[0] != span_name.ptr[0]) continue;
        bool is_prefix = word.ptr[word.len - 1] == ' ';
        if (tw_str_eq(word, is_prefix ? tw_str_head(span_name, word.len) : span_name))
            return span_names[i].kind;
    }
    return TW_STEP_OTHER;
}

bool tw_is_stock_agent_name(tw_str name)
{
    for (size_t i = 0; i < TW_COUNT(stock_agent_names); i++)
        if (tw_str_is(name, stock_agent_names[i])) return true;
    return false;
}
