/* A trace's spans as JSON, each after its parent, and siblings in order of start. */
#include <stdlib.h>

#include "core/pipeline/admin/kept_run.h"
#include "core/trace/read/node.h"
#include "core/trace/read/outline.h"

enum { MAX_SPANS = 5000, MAX_ATTRIBUTES = 2000, MAX_EVENTS = 200, MAX_SHOWN_DEPTH = 200 };
#define NS_PER_MS 1e6

static const char *const kind_names[] = {
    [TW_STEP_CHAIN] = "chain",         [TW_STEP_AGENT] = "agent", [TW_STEP_ASIDE] = "guardrail",
    [TW_STEP_RETRIEVER] = "retriever", [TW_STEP_MODEL] = "model", [TW_STEP_TOOL] = "tool",
    [TW_STEP_IGNORED] = NULL,
};
static const char *const status_names[] = {"unset", "ok", "error"};

typedef struct node {
    const tw_span *span;
    const tw_step *step; /* NULL in a trace that is not an agent run */
    struct node *parent, *first_child, *next;
    size_t depth;
    bool is_placed;
} node;

typedef struct {
    tw_admin_task *task;
    tw_memory memory;
    uint64_t start_ns;
    cJSON *list;
    size_t shown;
} waterfall;

static void add_value(waterfall *self, cJSON *object, const char *key, tw_value value)
{
    tw_arena *arena = self->task->arena;
    switch (value.kind) {
    case TW_VALUE_NONE: tw_json_add_null(arena, object, key); break;
    case TW_VALUE_BOOL: tw_json_add_bool(arena, object, key, value.integer); break;
    case TW_VALUE_INT: tw_json_add_int(arena, object, key, value.integer); break;
    case TW_VALUE_DOUBLE: tw_json_add_real(arena, object, key, value.real); break;
    case TW_VALUE_BYTES:
        tw_json_add_text(arena, object, key, tw_str_base64(arena, value.text));
        break;
    case TW_VALUE_STRING:
    case TW_VALUE_ARRAY:
    case TW_VALUE_KVLIST:
        tw_json_add_text(arena, object, key, tw_value_text(&self->memory, value));
        break;
    }
}

static void add_attributes(waterfall *self, cJSON *parent, tw_attributes attributes)
{
    tw_arena *arena = self->task->arena;
    cJSON *object = tw_json_add_object(arena, parent, "attributes");
    tw_str key, value;
    for (size_t i = 0; i < MAX_ATTRIBUTES && tw_attributes_next(&attributes, &key, &value); i++)
        add_value(self, object, tw_json_add_text(arena, NULL, NULL, key)->valuestring,
                  tw_value_read(value));
    tw_memory_trim(&self->memory);
}

static void add_events(waterfall *self, cJSON *row, const tw_span *span)
{
    tw_arena *arena = self->task->arena;
    cJSON *events = tw_json_add_array(arena, row, "events");
    tw_str rest = span->bytes, name;
    tw_attributes attributes;
    for (size_t i = 0; i < MAX_EVENTS && tw_event_next(&rest, &name, &attributes); i++) {
        cJSON *event = tw_json_add_object(arena, events, NULL);
        tw_json_add_text(arena, event, "name", name);
        add_attributes(self, event, attributes);
    }
}

static const char *id_text(tw_arena *arena, const uint64_t *id)
{
    return *id ? tw_str_hex(arena, id, sizeof *id).ptr : NULL;
}

static double ms_between(uint64_t from_ns, uint64_t to_ns)
{
    return from_ns && to_ns > from_ns ? (double)(to_ns - from_ns) / NS_PER_MS : 0;
}

static void add_span(waterfall *self, const node *one)
{
    tw_admin_task *task = self->task;
    tw_arena *arena = task->arena;
    const tw_span *span = one->span;
    cJSON *row = tw_json_add_object(arena, self->list, NULL);
    tw_task_add_text(task, row, "span_id", id_text(arena, &span->id));
    tw_task_add_text(task, row, "parent_id", id_text(arena, &span->parent_id));
    tw_json_add_text(arena, row, "name", span->name);
    tw_task_add_text(task, row, "kind", one->step ? kind_names[one->step->kind] : NULL);
    add_value(self, row, "service",
              tw_attributes_get(tw_resource_attributes(span->group), TW_STR("service.name")));
    tw_task_add_count(task, row, "depth", TW_MIN(one->depth, MAX_SHOWN_DEPTH));
    tw_json_add_real(arena, row, "start_ms", ms_between(self->start_ns, span->start_ns));
    tw_json_add_real(arena, row, "duration_ms", ms_between(span->start_ns, span->end_ns));
    tw_task_add_text(task, row, "status",
                     status_names[span->status <= TW_STATUS_ERROR ? span->status : 0]);
    tw_json_add_text(arena, row, "status_message", span->status_message);
    if (tw_step_has(one->step, TW_FACT_INPUT_TOKENS))
        add_value(self, row, "input_tokens", tw_step_value(one->step, TW_FACT_INPUT_TOKENS));
    if (tw_step_has(one->step, TW_FACT_OUTPUT_TOKENS))
        add_value(self, row, "output_tokens", tw_step_value(one->step, TW_FACT_OUTPUT_TOKENS));
    add_attributes(self, row, tw_span_attributes(span));
    add_events(self, row, span);
}

/* Without recursion, since a trace may be one long chain. */
static void add_subtree(waterfall *self, node *top)
{
    for (node *at = top; at && self->shown < MAX_SPANS;) {
        if (!at->is_placed) {
            at->is_placed = true;
            at->depth = at == top ? 0 : at->parent->depth + 1;
            self->shown++;
            add_span(self, at);
        }
        node *child = at->first_child;
        if (child) at->first_child = child->next;
        if (!child)
            at = at == top ? NULL : at->parent;
        else if (!child->is_placed)
            at = child;
    }
}

static int by_start(const void *left, const void *right)
{
    const tw_span *a = ((const node *)left)->span, *b = ((const node *)right)->span;
    if (a->start_ns != b->start_ns) return a->start_ns < b->start_ns ? -1 : 1;
    return (a > b) - (a < b);
}

static node *plant(tw_arena *arena, const tw_trace *trace)
{
    tw_outline outline;
    bool has_steps = tw_outline_read(arena, trace, &outline);
    node *nodes = TW_NEW(arena, node, trace->span_count);
    for (size_t i = 0; i < trace->span_count; i++)
        nodes[i] = (node){&trace->spans[i], .step = has_steps ? &outline.steps[i] : NULL};
    qsort(nodes, trace->span_count, sizeof *nodes, by_start);
    tw_id_map places = {0};
    for (size_t i = 0; i < trace->span_count; i++)
        tw_id_map_add(&places, arena, nodes[i].span->id, i);
    for (size_t i = trace->span_count, parent; i--;) {
        if (!tw_id_map_get(&places, nodes[i].span->parent_id, &parent)) continue;
        nodes[i].parent = &nodes[parent];
        nodes[i].next = nodes[parent].first_child;
        nodes[parent].first_child = &nodes[i];
    }
    return nodes;
}

void tw_add_waterfall(tw_admin_task *task, const tw_trace *trace)
{
    tw_arena *arena = task->arena;
    waterfall self = {task, .memory.kept = arena};
    node *nodes = plant(arena, trace);
    uint64_t end_ns = 0;
    for (size_t i = 0; i < trace->span_count; i++) {
        if (!self.start_ns) self.start_ns = nodes[i].span->start_ns;
        end_ns = TW_MAX(end_ns, nodes[i].span->end_ns);
    }
    tw_task_add_time(task, task->result, "started_at",
                     (tw_wall){(int64_t)(self.start_ns / (uint64_t)NS_PER_MS)});
    tw_json_add_real(arena, task->result, "duration_ms", ms_between(self.start_ns, end_ns));
    tw_task_add_count(task, task->result, "span_count", trace->span_count);
    self.list = tw_json_add_array(arena, task->result, "spans");
    for (size_t i = 0; i < trace->span_count; i++)
        if (!nodes[i].parent) add_subtree(&self, &nodes[i]);
    /* What is left are spans whose parents form a cycle. */
    for (size_t i = 0; i < trace->span_count; i++) add_subtree(&self, &nodes[i]);
    tw_arena_fini(&self.memory.scratch);
}
