#include "export/rebuild.h"

/* A JSON run has no times, so each call is given this long, which keeps them in order. */
#define STEP_NS UINT64_C(1000000)
#define NS_PER_MS UINT64_C(1000000)

enum { SPAN_KIND_INTERNAL = 1 };

typedef struct {
    uint64_t id, parent_id, start_ns, end_ns;
    tw_str name;
    tw_status status;
} outline;

tw_trace_id tw_rebuilt_trace_id(const tw_run *run)
{
    uint64_t hash = tw_run_hash(run), halves[] = {hash, tw_str_hash(run->trace_id, hash)};
    tw_trace_id id;
    memcpy(&id, halves, sizeof id);
    return id;
}

/* Phoenix wants span ids to differ across traces too. */
static uint64_t span_id(tw_trace_id id, size_t number)
{
    uint64_t hash = tw_str_hash((tw_str){(const char *)&id, sizeof id}, number);
    return hash ? hash : 1;
}

static void put_id(tw_buf *out, uint32_t field, const void *id, size_t len)
{
    tw_wire_put_bytes(out, field, (tw_str){id, len});
}

/* The caller adds the attributes, then closes the field. */
static size_t open_span(tw_buf *out, tw_trace_id id, outline span)
{
    size_t opened = tw_wire_open(out, TW_FIELD_CHILDREN);
    put_id(out, 1, &id, sizeof id);
    put_id(out, 2, &span.id, sizeof span.id);
    if (span.parent_id) put_id(out, 4, &span.parent_id, sizeof span.parent_id);
    tw_wire_put_bytes(out, 5, span.name);
    tw_wire_put_number(out, 6, TW_WIRE_VARINT, SPAN_KIND_INTERNAL);
    tw_wire_put_number(out, 7, TW_WIRE_FIXED64, span.start_ns);
    tw_wire_put_number(out, 8, TW_WIRE_FIXED64, span.end_ns);
    size_t status = tw_wire_open(out, 15);
    if (span.status) tw_wire_put_number(out, 3, TW_WIRE_VARINT, span.status);
    tw_wire_close(out, status);
    return opened;
}

static void put_text(tw_buf *out, const char *key, tw_str text)
{
    tw_attribute_put(out, TW_FIELD_SPAN_ATTRIBUTES, tw_str_of(key), TW_STRING_VALUE(text));
}

static void put_root_attributes(tw_buf *out, const tw_run *run)
{
    tw_arena arena = {0};
    put_text(out, "openinference.span.kind", TW_STR("AGENT"));
    if (run->agent.len) put_text(out, "agent.name", run->agent);
    put_text(out, "input.value", run->question);
    put_text(out, "output.value", run->final_answer);
    put_text(out, "tailwise.source_trace_id", run->trace_id);
    if (run->system_prompt.len) put_text(out, "tailwise.system_prompt", run->system_prompt);
    const cJSON *turns =
        tw_run_to_json(&arena, &(tw_run){.turns = run->turns, .turn_count = run->turn_count});
    put_text(out, "tailwise.conversation",
             tw_json_print(&arena, tw_json_get(turns, "conversation")));
    for (size_t i = 0; i < run->evidence_count; i++)
        put_text(out, tw_str_format(&arena, "tailwise.evidence.%zu", i).ptr, run->evidence[i]);
    tw_arena_fini(&arena);
}

static void put_call_attributes(tw_buf *out, const tw_tool_call *call)
{
    put_text(out, "openinference.span.kind", TW_STR("TOOL"));
    put_text(out, "tool.name", call->name);
    if (call->args.len) put_text(out, "input.value", call->args);
    put_text(out, "output.value", call->status);
    put_text(out, "tailwise.tool.status", call->status);
    put_text(out, "tailwise.tool.output", call->output);
}

/* An agent's own word, such as "not_found", may or may not mean a failure. */
static tw_status status_of(const tw_tool_call *call)
{
    if (tw_tool_call_ok(call)) return TW_STATUS_OK;
    return tw_str_eq_nocase(call->status, TW_STR("error")) ? TW_STATUS_ERROR : TW_STATUS_UNSET;
}

static void put_spans(tw_buf *out, const tw_run *run, tw_trace_id id, tw_wall end,
                      tw_str attributes)
{
    uint64_t length_ns = (run->call_count + 1) * STEP_NS;
    uint64_t end_ns = TW_MAX((uint64_t)end.unix_ms * NS_PER_MS, length_ns);
    outline root = {span_id(id, 0), 0, end_ns - length_ns, end_ns, .name = TW_STR("agent_run")};
    size_t opened = open_span(out, id, root);
    put_root_attributes(out, run);
    tw_buf_add(out, attributes);
    tw_wire_close(out, opened);

    for (size_t i = 0; i < run->call_count; i++) {
        const tw_tool_call *call = &run->calls[i];
        uint64_t start_ns = root.start_ns + i * STEP_NS;
        opened = open_span(out, id,
                           (outline){span_id(id, i + 1), root.id, start_ns, start_ns + STEP_NS,
                                     call->name, status_of(call)});
        put_call_attributes(out, call);
        tw_wire_close(out, opened);
    }
}

void tw_rebuild_spans(tw_buf *out, const tw_run *run, tw_trace_id id, tw_wall end,
                      tw_str attributes)
{
    size_t resource_spans = tw_wire_open(out, TW_FIELD_RESOURCES);
    size_t resource = tw_wire_open(out, TW_FIELD_ENVELOPE);
    tw_attribute_put(out, TW_FIELD_RESOURCE_ATTRIBUTES, TW_STR("service.name"),
                     TW_STRING_VALUE(TW_STR("tailwise")));
    tw_wire_close(out, resource);

    size_t scope_spans = tw_wire_open(out, TW_FIELD_CHILDREN);
    size_t scope = tw_wire_open(out, TW_FIELD_ENVELOPE);
    tw_wire_put_bytes(out, 1, TW_STR("tailwise"));
    tw_wire_close(out, scope);
    put_spans(out, run, id, end, attributes);
    tw_wire_close(out, scope_spans);
    tw_wire_close(out, resource_spans);
}
