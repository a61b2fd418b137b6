#include "tests/bench/spans.h"

#include <stdio.h>

#include "core/base/utf8.h"
#include "tests/bench/bench.h"

enum { NS_PER_MS = 1000000, COSTLY_TOKENS = 50000, TOKENS_PER_USD = 1000000, SLOW_MS = 8000 };

/* The names and figures in which the two sets of policies differ. */
typedef struct {
    const char *flag_key, *tokens_key, *operation_key, *slow_operation;
    unsigned lottery_percent;
} vocabulary;

static const char cost_key[] = "llm.observed_cost_usd";

static vocabulary vocabulary_of(const span_shape *shape)
{
    if (!shape->as_article)
        return (vocabulary){"app.flagged", "app.tokens", "app.operation", "checkout", 4};
    return (vocabulary){"llm.tool_call.failed", "llm.usage.input_tokens", "llm.operation",
                        "contract.check", 1};
}

/* The Collector cannot take a fractional bound, so it finds the same costly traces by their tokens.
 * That is cheaper for it than an OTTL condition on the cost would be. */
const char *spans_policies(const span_shape *shape, bool for_collector)
{
    vocabulary words = vocabulary_of(shape);
    bool by_cost = shape->as_article && !for_collector;
    return BENCH_FORMAT(
        "    policies:\n"
        "      - {name: errors, type: status_code, status_code: {status_codes: [ERROR]}}\n"
        "      - name: flagged\n"
        "        type: boolean_attribute\n"
        "        boolean_attribute: {key: %s, value: true}\n"
        "      - name: costly\n"
        "        type: numeric_attribute\n"
        "        numeric_attribute: {key: %s, min_value: %g}\n"
        "      - name: slow-operation\n"
        "        type: and\n"
        "        and:\n"
        "          and_sub_policy:\n"
        "            - name: operation\n"
        "              type: string_attribute\n"
        "              string_attribute: {key: %s, values: [%s]}\n"
        "            - {name: slow, type: latency, latency: {threshold_ms: %d}}\n"
        "      - {name: control, type: probabilistic, probabilistic: {sampling_percentage: %u}}\n",
        words.flag_key, by_cost ? cost_key : words.tokens_key,
        (double)COSTLY_TOKENS / (by_cost ? TOKENS_PER_USD : 1), words.operation_key,
        words.slow_operation, SLOW_MS, words.lottery_percent);
}

span_trace spans_begin_trace(uint64_t *random)
{
    enum { ONE_IN = 64 }; /* for each fate that a policy keeps */
    uint64_t id[] = {bench_random(random), bench_random(random)};
    size_t fate = bench_below(random, ONE_IN);
    span_trace trace = {.root_id = bench_random(random), .random = bench_random(random)};
    memcpy(&trace.id, id, sizeof id);
    trace.fate = fate < FATE_COUNT ? (span_fate)fate : FATE_PLAIN;
    trace.start_ns = 1790000000000000000 + *random * 100000;
    trace.run = text_pick_run(random);
    trace.text_offset = trace.run->offset;
    return trace;
}

bool spans_should_be_kept(const span_trace *trace, const span_shape *shape)
{
    char salted[] = "default-hash-seed................";
    memcpy(strchr(salted, '.'), &trace->id, sizeof trace->id);
    uint64_t fnv = 0xcbf29ce484222325;
    for (size_t i = 0; i + 1 < sizeof salted; i++) fnv = (fnv ^ (uint8_t)salted[i]) * 0x100000001b3;
    return trace->fate != FATE_PLAIN
           || fnv <= UINT64_MAX / 100 * vocabulary_of(shape).lottery_percent;
}

typedef struct {
    tw_buf *out;
    span_trace *trace;
    size_t attributes;
} draft;

static void put(draft *span, const char *key, tw_value value)
{
    tw_attribute_put(span->out, TW_FIELD_SPAN_ATTRIBUTES, tw_str_of(key), value);
    span->attributes++;
}

static void put_word(draft *span, const char *key, const char *word)
{
    put(span, key, TW_STRING_VALUE(tw_str_of(word)));
}

static size_t below(draft *span, size_t bound)
{
    return bench_below(&span->trace->random, bound);
}

static void put_clipped(draft *span, const char *key, tw_str text)
{
    enum { MAX_BYTES = 800 };
    put(span, key, TW_STRING_VALUE(tw_utf8_clip(text, MAX_BYTES)));
}

static const text_call *call_at(const draft *span)
{
    const span_trace *trace = span->trace;
    return &trace->run->calls[trace->written / 2 % trace->run->call_count];
}

/* Each returns the key under which the span's long text belongs. */
static const char *put_agent(draft *span)
{
    put_word(span, "openinference.span.kind", "AGENT");
    put_clipped(span, "input.value", span->trace->run->question);
    put_clipped(span, "output.value", span->trace->run->answer);
    return "app.notes";
}

static const char *put_tool(draft *span)
{
    put_word(span, "openinference.span.kind", "TOOL");
    put_clipped(span, "tool.name", call_at(span)->name);
    put_clipped(span, "input.value", call_at(span)->arguments);
    put_word(span, "input.mime_type", "application/json");
    return "output.value";
}

#define REPLY "llm.output_messages.0.message."

static const char *put_model_call(draft *span, bool is_last)
{
    put_word(span, "openinference.span.kind", "LLM");
    put_word(span, "llm.model_name", "gpt-4.1");
    put(span, "llm.token_count.prompt", TW_INT_VALUE((int64_t)below(span, 9000)));
    put(span, "llm.token_count.completion", TW_INT_VALUE((int64_t)below(span, 700)));
    put_word(span, REPLY "role", "assistant");
    if (is_last) {
        put_clipped(span, REPLY "content", span->trace->run->answer);
    } else {
        put_clipped(span, REPLY "tool_calls.0.tool_call.function.name", call_at(span)->name);
        put_clipped(span, REPLY "tool_calls.0.tool_call.function.arguments",
                    call_at(span)->arguments);
    }
    put_word(span, "llm.input_messages.1.message.role", "user");
    put_clipped(span, "llm.input_messages.1.message.content", span->trace->run->question);
    put_word(span, "llm.input_messages.0.message.role", "system");
    return "llm.input_messages.0.message.content";
}

/* Ids, counts, ratios and flags, such as applications add. */
static void put_extra(draft *span, size_t number)
{
    static const char *const names[] = {"session.id", "app.attempt", "http.route", "app.load",
                                        "app.cached", "user.id",     "app.items"};
    size_t kind = number % TW_COUNT(names);
    char key[48], word[32];
    snprintf(key, sizeof key, number == kind ? "%s" : "%s.%zu", names[kind], number);
    snprintf(word, sizeof word, kind == 2 ? "/orders/%zx" : "%012zx",
             below(span, kind == 2 ? 40 : (size_t)1 << 48));
    if (kind == 1 || kind == 6)
        put(span, key, TW_INT_VALUE((int64_t)below(span, 300)));
    else if (kind == 3)
        put(span, key, TW_DOUBLE_VALUE((double)below(span, 1000) / 1000));
    else if (kind == 4)
        put(span, key, TW_BOOL_VALUE((int64_t)below(span, 2)));
    else
        put_word(span, key, word);
}

/* What the policies read. A span that is `marked` shows the trace's fate. */
static void put_signals(draft *span, const span_shape *shape, bool marked)
{
    vocabulary words = vocabulary_of(shape);
    const char *const operations[] = {words.slow_operation, "search", "refund", "summarise"};
    const span_trace *trace = span->trace;
    span_fate fate = marked ? trace->fate : FATE_PLAIN;
    size_t operation = trace->fate == FATE_SLOW ? 0 : trace->root_id % TW_COUNT(operations);
    size_t tokens = below(span, COSTLY_TOKENS) + (fate == FATE_COSTLY ? COSTLY_TOKENS : 0);
    put_word(span, words.operation_key, operations[operation]);
    put(span, words.tokens_key, TW_INT_VALUE((int64_t)tokens));
    put(span, words.flag_key, TW_BOOL_VALUE(fate == FATE_FLAGGED));
    if (shape->as_article) put(span, cost_key, TW_DOUBLE_VALUE((double)tokens / TOKENS_PER_USD));
}

static void put_id(tw_buf *out, uint32_t field, const void *id, size_t len)
{
    tw_wire_put_bytes(out, field, (tw_str){id, len});
}

static void put_heading(draft *span, const span_shape *shape, bool is_root, tw_str name)
{
    const span_trace *trace = span->trace;
    uint64_t id = is_root ? trace->root_id : bench_random(&span->trace->random);
    uint64_t whole_ms = 500 + trace->root_id % 7000 + (trace->fate == FATE_SLOW ? SLOW_MS : 0);
    uint64_t step_ns = whole_ms * NS_PER_MS / shape->spans_per_trace;
    uint64_t end_ns = trace->start_ns + (trace->written + 1) * step_ns;
    put_id(span->out, 1, &trace->id, sizeof trace->id);
    put_id(span->out, 2, &id, sizeof id);
    if (!is_root) put_id(span->out, 4, &trace->root_id, sizeof trace->root_id);
    tw_wire_put_bytes(span->out, 5, name);
    tw_wire_put_number(span->out, 6, TW_WIRE_VARINT, is_root ? 2 : 3);
    tw_wire_put_number(span->out, 7, TW_WIRE_FIXED64, is_root ? trace->start_ns : end_ns - step_ns);
    tw_wire_put_number(span->out, 8, TW_WIRE_FIXED64, end_ns);
}

static void put_agent_attributes(draft *span, const span_shape *shape, size_t start, size_t left)
{
    const char *text_key = left == 0                  ? put_agent(span)
                           : span->trace->written % 2 ? put_tool(span)
                                                      : put_model_call(span, left == 1);
    for (size_t i = 0; span->attributes + 1 < shape->attributes; i++) put_extra(span, i);
    enum { FRAMING_BYTES = 50, LEAST_TEXT_BYTES = 100 };
    size_t used = span->out->len - start + FRAMING_BYTES;
    size_t room = TW_MAX(shape->span_bytes, used + LEAST_TEXT_BYTES) - used;
    put(span, text_key,
        TW_STRING_VALUE(text_take(&span->trace->text_offset, room / 2 + below(span, room))));
}

void spans_put_next(tw_buf *out, span_trace *trace, const span_shape *shape)
{
    draft span = {out, trace, 0};
    size_t start = out->len, left = shape->spans_per_trace - 1 - trace->written;
    bool marked = trace->written == trace->root_id % shape->spans_per_trace;
    tw_str name = left == 0            ? TW_STR("handle request")
                  : trace->written % 2 ? call_at(&span)->name
                                       : TW_STR("ChatCompletion");
    put_heading(&span, shape, left == 0, name);
    put_signals(&span, shape, marked);
    if (shape->has_email && left == 0) put_word(&span, "user.email", "ada.byron@example.com");
    if (shape->agent) put_agent_attributes(&span, shape, start, left);
    for (size_t i = 0; span.attributes < shape->attributes; i++) put_extra(&span, i);

    size_t status = tw_wire_open(out, 15);
    tw_wire_put_number(out, 3, TW_WIRE_VARINT,
                       marked && trace->fate == FATE_ERROR ? TW_STATUS_ERROR : TW_STATUS_OK);
    tw_wire_close(out, status);
    tw_wire_put_number(out, 16, TW_WIRE_FIXED32, 0x101);
    trace->written++;
}

void spans_put_resource(tw_buf *out)
{
    static const tw_pair attributes[] = {
        {"service.name", "support-desk"},        {"service.version", "2.14.0"},
        {"deployment.environment.name", "prod"}, {"telemetry.sdk.language", "python"},
        {"telemetry.sdk.name", "opentelemetry"}, {"telemetry.sdk.version", "1.38.0"},
    };
    size_t resource = tw_wire_open(out, TW_FIELD_ENVELOPE);
    for (size_t i = 0; i < TW_COUNT(attributes); i++)
        tw_attribute_put(out, TW_FIELD_RESOURCE_ATTRIBUTES, tw_str_of(attributes[i].key),
                         TW_STRING_VALUE(tw_str_of(attributes[i].value)));
    tw_wire_close(out, resource);
}

void spans_put_scope(tw_buf *out, const span_shape *shape)
{
    size_t scope = tw_wire_open(out, TW_FIELD_ENVELOPE);
    tw_wire_put_bytes(out, 1,
                      shape->agent ? TW_STR("openinference.instrumentation.openai")
                                   : TW_STR("opentelemetry.instrumentation.flask"));
    tw_wire_close(out, scope);
}
