#include "tests/support/span_builder.h"

#define FIRST_START_NS UINT64_C(1700000000000000000)
enum { NS_PER_MS = 1000000 };

tw_trace_id tw_test_trace_id(uint64_t trace)
{
    const uint64_t halves[] = {trace, tw_str_hash((tw_str){(const char *)&trace, sizeof trace}, 0)};
    tw_trace_id id;
    memcpy(&id, halves, sizeof id);
    return id;
}

const char *tw_test_trace_hex(tw_arena *arena, uint64_t trace)
{
    tw_trace_id id = tw_test_trace_id(trace);
    return tw_str_hex(arena, &id, sizeof id).ptr;
}

static void put_text(tw_buf *out, uint32_t field, const char *key, const char *text)
{
    if (text) tw_attribute_put(out, field, tw_str_of(key), TW_STRING_VALUE(tw_str_of(text)));
}

static void put_span(tw_buf *out, const tw_test_span *span)
{
    tw_trace_id id = tw_test_trace_id(span->trace);
    uint64_t start_ns = span->start_ns ? span->start_ns : FIRST_START_NS + span->id % 1000000;
    uint64_t duration_ns = span->duration_ns ? span->duration_ns : NS_PER_MS;
    tw_wire_put_bytes(out, 1, (tw_str){(const char *)&id, sizeof id});
    tw_wire_put_bytes(out, 2, (tw_str){(const char *)&span->id, sizeof span->id});
    if (span->parent)
        tw_wire_put_bytes(out, 4, (tw_str){(const char *)&span->parent, sizeof span->parent});
    tw_wire_put_bytes(out, 5, tw_str_of(span->name ? span->name : "step"));
    tw_wire_put_number(out, 7, TW_WIRE_FIXED64, start_ns);
    tw_wire_put_number(out, 8, TW_WIRE_FIXED64, start_ns + duration_ns);
    put_text(out, TW_FIELD_SPAN_ATTRIBUTES, "openinference.span.kind", span->kind);
    put_text(out, TW_FIELD_SPAN_ATTRIBUTES, "input.value", span->input);
    put_text(out, TW_FIELD_SPAN_ATTRIBUTES, "output.value", span->output);
    for (const char *const *pair = span->attributes; pair && *pair; pair += 2)
        put_text(out, TW_FIELD_SPAN_ATTRIBUTES, pair[0], pair[1]);
    size_t status = tw_wire_open(out, 15);
    tw_wire_put_number(out, 3, TW_WIRE_VARINT, span->status);
    tw_wire_close(out, status);
}

void tw_test_span_add(tw_buf *request, tw_test_span span)
{
    size_t resource_spans = tw_wire_open(request, TW_FIELD_RESOURCES);
    size_t resource = tw_wire_open(request, TW_FIELD_ENVELOPE);
    put_text(request, TW_FIELD_RESOURCE_ATTRIBUTES, "service.name",
             span.service ? span.service : "test-agent");
    tw_wire_close(request, resource);
    size_t scope_spans = tw_wire_open(request, TW_FIELD_CHILDREN);
    size_t one_span = tw_wire_open(request, TW_FIELD_CHILDREN);
    put_span(request, &span);
    tw_wire_close(request, one_span);
    tw_wire_close(request, scope_spans);
    tw_wire_close(request, resource_spans);
}

void tw_test_run_add(tw_buf *request, uint64_t trace, size_t tool_calls, const char *answer)
{
    for (size_t i = 0; i < tool_calls; i++)
        tw_test_span_add(request, (tw_test_span){trace, i + 2, 1, .name = "search", .kind = "TOOL",
                                                 .input = "{\"query\":\"river of Paris\"}",
                                                 .output = "The Seine flows through Paris."});
    tw_test_span_add(request,
                     (tw_test_span){trace, 1, .name = "agent", .kind = "AGENT",
                                    .input = "Which river flows through Paris?", .output = answer});
}

tw_str tw_test_span_text(const tw_span *span, const char *key)
{
    return tw_attributes_get(tw_span_attributes(span), tw_str_of(key)).text;
}
