#include "core/trace/read/outline.h"

#include <stdlib.h>

#include "core/trace/read/reader.h"

enum {
    FIELD_SCOPE_NAME = 1,
    FIELD_EVENT_NAME = 2,
    FIELD_LOG_TIME = 1,
    FIELD_LOG_SPAN_ID = 10,
    FIELD_LOG_OBSERVED_TIME = 11,
    FIELD_LOG_EVENT_NAME = 12,
};

enum { EARLY_FIELDS = 8, MAX_SCOPE_NAME_BYTES = 256 };

static const tw_found *find(const tw_step *step, tw_fact fact)
{
    return &step->found[__builtin_popcount(step->facts & ((1U << fact) - 1))];
}

tw_value tw_step_value(const tw_step *step, tw_fact fact)
{
    return tw_step_has(step, fact) ? tw_value_read(find(step, fact)->any_value) : (tw_value){0};
}

tw_form tw_step_form(const tw_step *step, tw_fact fact)
{
    return tw_step_has(step, fact) ? find(step, fact)->key->form : TW_FORM_PLAIN;
}

bool tw_step_failed(const tw_step *step)
{
    return step
           && (step->span->status == TW_STATUS_ERROR || tw_step_has(step, TW_FACT_ERROR_TYPE)
               || tw_str_eq_nocase(tw_step_value(step, TW_FACT_LEVEL).text, TW_STR("error")));
}

bool tw_step_completes_run(const tw_step *step)
{
    return !step->span->parent_id || tw_span_has_remote_parent(step->span)
           || tw_step_value(step, TW_FACT_APP_ROOT).integer;
}

/* Many spans share a scope, so reading it must not cost what the scope weighs. */
static tw_str early_field(tw_str message, uint32_t number)
{
    tw_field field;
    for (int read = 0; read < EARLY_FIELDS && tw_wire_next(&message, &field); read++)
        if (field.number == number) return field.bytes;
    return (tw_str){0};
}

tw_str tw_scope_name(const tw_span *span)
{
    tw_str scope = early_field(span->group->scope, TW_FIELD_ENVELOPE);
    return tw_str_head(early_field(scope, FIELD_SCOPE_NAME), MAX_SCOPE_NAME_BYTES);
}

bool tw_span_completes_run(const tw_span *span)
{
    if (!span->parent_id || tw_span_has_remote_parent(span)) return true;
    return tw_attributes_get(tw_span_attributes(span), TW_STR(TW_APP_ROOT_KEY)).integer;
}

bool tw_event_next(tw_str *rest, tw_str *name, tw_attributes *attributes)
{
    for (tw_field field; tw_wire_next(rest, &field);) {
        if (field.number != TW_FIELD_SPAN_EVENTS) continue;
        *name = tw_wire_find(field.bytes, FIELD_EVENT_NAME).bytes;
        *attributes = (tw_attributes){field.bytes, TW_FIELD_EVENT_ATTRIBUTES};
        return true;
    }
    return false;
}

tw_str tw_log_event_name(tw_str record)
{
    tw_str name = tw_wire_find(record, FIELD_LOG_EVENT_NAME).bytes;
    tw_attributes attributes = {record, TW_FIELD_LOG_ATTRIBUTES};
    return name.len ? name : tw_attributes_get(attributes, TW_STR("event.name")).text;
}

static void note_kind(tw_step *step, const tw_key *key, tw_str any_value)
{
    tw_step_kind kind = tw_kind_of_word(key, tw_value_read(any_value).text);
    if (kind <= step->kind) return;
    step->kind = kind;
    step->names_agent = key->names_agent;
}

/* `found` has a place for every fact; only those in `step->facts` are set. */
static inline void note_attribute(tw_step *step, tw_found *found, tw_str attribute)
{
    tw_str name = {0}, any_value = {0};
    for (tw_field part; tw_wire_next(&attribute, &part);) {
        if (part.number == 1) name = part.bytes;
        if (part.number == 2) any_value = part.bytes;
    }
    const tw_key *key = tw_key_find(name);
    if (!key) return;
    if (key->fact == TW_FACT_KIND) {
        note_kind(step, key, any_value);
    } else if (!tw_step_has(step, key->fact) || key < found[key->fact].key) {
        found[key->fact] = (tw_found){key, any_value};
        step->facts |= 1U << key->fact;
    }
}

/* A GenAI event either is one message, or carries attributes that could have been on its span. */
static bool note_event(tw_step *step, tw_found *found, tw_str name, tw_attributes attributes)
{
    if (!step->kind && tw_str_is(name, TW_QUERY_RESULT_EVENT)) step->kind = TW_STEP_RETRIEVER;
    if (!tw_str_starts(name, TW_STR("gen_ai."))) return false;
    if (tw_str_ends(name, TW_STR(".message")) || tw_str_is(name, "gen_ai.choice")) return true;
    for (tw_field field; tw_wire_next(&attributes.rest, &field);)
        if (field.number == attributes.field) note_attribute(step, found, field.bytes);
    return false;
}

/* A span written by hand may give only its content. */
static tw_step_kind implied_kind(const tw_step *step, const tw_found *found)
{
    tw_form form =
        tw_step_has(step, TW_FACT_INPUT) ? found[TW_FACT_INPUT].key->form : TW_FORM_PLAIN;
    bool has_messages = form == TW_FORM_MESSAGES || tw_step_has(step, TW_FACT_FIRST_ROLE);
    if (has_messages && tw_step_has(step, TW_FACT_MODEL)) return TW_STEP_MODEL;
    return form == TW_FORM_KEYED ? TW_STEP_CHAIN : TW_STEP_OTHER;
}

static void classify(tw_arena *arena, tw_step *step)
{
    tw_found found[TW_FACT_COUNT];
    tw_str rest = step->span->bytes, name;
    for (tw_field field; tw_wire_next(&rest, &field);) {
        tw_attributes attributes;
        if (field.number == TW_FIELD_SPAN_ATTRIBUTES)
            note_attribute(step, found, field.bytes);
        else if (field.number == TW_FIELD_SPAN_EVENTS
                 && tw_event_next(&field.whole, &name, &attributes))
            step->has_message_events |= note_event(step, found, name, attributes);
    }
    for (const tw_log_link *log = step->logs; log; log = log->next)
        note_event(step, found, tw_log_event_name(log->record),
                   (tw_attributes){log->record, TW_FIELD_LOG_ATTRIBUTES});

    tw_step_kind named = tw_kind_of_name(step->span->name);
    if (!step->kind || named == TW_STEP_IGNORED) step->kind = named;
    if (!step->kind && step->facts) step->kind = implied_kind(step, found);
    if (step->kind == TW_STEP_IGNORED) *step = (tw_step){.span = step->span};
    if (!step->facts) return;
    tw_found *packed =
        tw_arena_bytes(arena, sizeof *found * (size_t)__builtin_popcount(step->facts));
    step->found = packed;
    for (uint32_t left = step->facts; left; left &= left - 1)
        *packed++ = found[__builtin_ctz(left)];
}

typedef struct {
    uint64_t time_ns;
    const tw_log_record *record;
} timed_log;

static int latest_first(const void *left, const void *right)
{
    const timed_log *a = left, *b = right;
    if (a->time_ns != b->time_ns) return a->time_ns < b->time_ns ? 1 : -1;
    return a->record < b->record ? 1 : -1;
}

static void attach_logs(tw_arena *arena, const tw_trace *trace, tw_step *steps,
                        const tw_id_map *by_id)
{
    timed_log *logs = TW_NEW(arena, timed_log, trace->log_count);
    for (size_t i = 0; i < trace->log_count; i++) {
        uint64_t time_ns = tw_wire_find(trace->logs[i].bytes, FIELD_LOG_TIME).value;
        if (!time_ns) time_ns = tw_wire_find(trace->logs[i].bytes, FIELD_LOG_OBSERVED_TIME).value;
        logs[i] = (timed_log){time_ns, &trace->logs[i]};
    }
    qsort(logs, trace->log_count, sizeof *logs, latest_first);
    tw_log_link *links = TW_NEW(arena, tw_log_link, trace->log_count);
    for (size_t i = 0, at; i < trace->log_count; i++) {
        tw_str record = logs[i].record->bytes, span = tw_wire_find(record, FIELD_LOG_SPAN_ID).bytes;
        uint64_t id;
        if (span.len != sizeof id) continue;
        memcpy(&id, span.ptr, sizeof id);
        if (!tw_id_map_get(by_id, id, &at)) continue;
        links[i] = (tw_log_link){steps[at].logs, record};
        steps[at].logs = &links[i];
    }
}

static void index_spans(tw_arena *arena, const tw_trace *trace, tw_id_map *by_id)
{
    for (size_t i = by_id->count; i < trace->span_count; i++)
        tw_id_map_add(by_id, arena, trace->spans[i].id, i);
}

static void inherit(tw_step *step)
{
    const tw_step *parent = step->parent;
    step->depth = parent ? parent->depth + 1 : 1;
    step->is_main =
        !parent
        || (parent->is_main && parent->kind != TW_STEP_TOOL && parent->kind != TW_STEP_ASIDE);
    step->is_outermost = !parent
                         || (step->is_main && parent->is_outermost && parent->kind != TW_STEP_AGENT
                             && parent->kind != TW_STEP_CHAIN);
    if (parent && step->kind != TW_STEP_TOOL && step->kind != TW_STEP_AGENT)
        step->model = parent->model || parent->kind != TW_STEP_MODEL ? parent->model : parent;
    step->holds_tool = step->kind == TW_STEP_TOOL;
    step->work = step->is_main
                 && (step->kind == TW_STEP_TOOL || (step->kind == TW_STEP_MODEL && !step->model));
}

/* Without recursion, since a chain of parents may be as long as the trace. */
static void nest(tw_arena *arena, tw_outline *outline, const tw_id_map *by_id)
{
    enum { ON_PATH = 0x7FFFFFFF };
    size_t count = outline->step_count, placed = 0;
    /* Parents before children from the front; the path being climbed from the back. */
    tw_step **order = tw_arena_bytes(arena, count * sizeof *order);
    for (size_t i = 0; i < count; i++) {
        size_t path = count, at;
        for (tw_step *step = &outline->steps[i]; step && !step->depth; step = step->parent) {
            step->depth = ON_PATH;
            order[--path] = step;
            if (tw_id_map_get(by_id, step->span->parent_id, &at)
                && outline->steps[at].depth != ON_PATH)
                step->parent = &outline->steps[at];
        }
        while (path < count) inherit(order[placed++] = order[path++]);
    }
    while (placed--) {
        const tw_step *step = order[placed];
        *(step->parent ? &step->parent->work : &outline->work) += step->work;
        if (step->parent) step->parent->holds_tool |= step->holds_tool;
    }
}

/* Clocks that count milliseconds tie often, and the order of arrival should not decide. */
static int earliest_first(const void *left, const void *right)
{
    const tw_step *a = *(tw_step *const *)left, *b = *(tw_step *const *)right;
    if (a->span->start_ns != b->span->start_ns)
        return a->span->start_ns < b->span->start_ns ? -1 : 1;
    if (a->depth != b->depth) return a->depth < b->depth ? -1 : 1;
    if (a->span->end_ns != b->span->end_ns) return a->span->end_ns < b->span->end_ns ? -1 : 1;
    return a < b ? -1 : 1;
}

static bool classify_all(tw_arena *arena, const tw_trace *trace, tw_outline *outline,
                         tw_id_map *by_id)
{
    *outline =
        (tw_outline){TW_NEW(arena, tw_step, trace->span_count), .step_count = trace->span_count};
    if (trace->log_count) {
        index_spans(arena, trace, by_id);
        attach_logs(arena, trace, outline->steps, by_id);
    }
    bool any = false;
    for (size_t i = 0; i < trace->span_count; i++) {
        tw_step *step = &outline->steps[i];
        step->span = &trace->spans[i];
        classify(arena, step);
        any |= step->kind != TW_STEP_OTHER;
    }
    return any;
}

bool tw_outline_read(tw_arena *arena, const tw_trace *trace, tw_outline *outline)
{
    tw_id_map by_id = {0};
    if (!classify_all(arena, trace, outline, &by_id)) return false;
    index_spans(arena, trace, &by_id);
    nest(arena, outline, &by_id);
    outline->by_start = tw_arena_bytes(arena, outline->step_count * sizeof *outline->by_start);
    for (tw_step *step = outline->steps; step < outline->steps + outline->step_count; step++)
        if (step->kind || step->facts) outline->by_start[outline->known_count++] = step;
    qsort(outline->by_start, outline->known_count, sizeof *outline->by_start, earliest_first);
    return true;
}

static const tw_span *only_completing_span(const tw_trace *trace)
{
    const tw_span *found = NULL;
    for (size_t i = 0; i < trace->span_count; i++) {
        if (!tw_span_completes_run(&trace->spans[i])) continue;
        if (found) return NULL;
        found = &trace->spans[i];
    }
    return found;
}

const tw_span *tw_trace_root(tw_arena *arena, const tw_trace *trace)
{
    const tw_span *root = only_completing_span(trace);
    if (root && !root->parent_id) return root;
    tw_id_map by_id = {0};
    index_spans(arena, trace, &by_id);
    int best = -1;
    for (size_t i = 0, at; i < trace->span_count; i++) {
        tw_step step = {.span = &trace->spans[i]};
        int rank = 0;
        if (!tw_id_map_get(&by_id, step.span->parent_id, &at)) {
            classify(arena, &step);
            rank = 1 + 4 * tw_step_completes_run(&step) + 2 * (step.kind == TW_STEP_AGENT)
                   + (step.kind == TW_STEP_CHAIN);
        }
        if (rank < best || (rank == best && step.span->start_ns >= root->start_ns)) continue;
        best = rank;
        root = step.span;
    }
    return root;
}
