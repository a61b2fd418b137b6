/* Tool calls come from tool spans and code steps. The model's own messages then fill in what those
 * left out: a whole call, a key of the arguments, a failure. */
#include <stdlib.h>

#include "core/base/utf8.h"
#include "core/trace/read/reading.h"

/* How far from the last match the next one is sought. Calls stray from their order only within one
 * parallel batch, and the bound keeps matching linear. */
enum { MATCH_WINDOW = 64 };

typedef struct call {
    tw_item result; /* with the call's id and name */
    tw_str args, own_status;
    bool has_result, has_sure_args;
    bool is_matched;
    const tw_step *step; /* NULL for a call known from messages only */
    size_t place, order; /* a place in `by_start`, and a tie-break */
} call;

typedef struct {
    call *items;
    size_t count, last_match;
} call_list;

static call *add(tw_reading *self, call_list *list)
{
    call *added = TW_PUSH(self->memory.kept, list->items, list->count);
    added->order = list->count;
    return added;
}

/* LangChain appends a stack trace. */
static tw_str failure_message(tw_reading *self, const tw_step *step)
{
    tw_str text = tw_utf8_repair(self->memory.kept, step->span->status_message);
    if (!text.len) return tw_fact_text(self, step, TW_FACT_ERROR_MESSAGE);
    tw_str rest = text;
    tw_str stack_start = tw_str_find(text, TW_STR("\n    at "))
                             ? TW_STR("\n\n")
                             : TW_STR("Traceback (most recent call last)");
    tw_str message = tw_str_trim(tw_str_split(&rest, stack_start));
    return message.len ? message : text;
}

static void read_outcome(tw_reading *self, call *out)
{
    const tw_step *step = out->step;
    out->own_status = tw_fact_text(self, step, TW_FACT_OWN_STATUS);
    if (self->is_rebuilt || tw_step_has(step, TW_FACT_OWN_OUTPUT)) {
        out->result.text = tw_fact_text(self, step, TW_FACT_OWN_OUTPUT);
        out->has_result = true;
    } else {
        out->has_result = tw_tool_result(&self->memory, step, &out->result);
    }
    if (!tw_step_failed(step)) return;
    out->result.failed = true;
    if (!out->result.text.len && !self->is_rebuilt) out->result.text = failure_message(self, step);
    /* A bare code, such as TOOL_ERROR, says less than what the model was told. */
    out->has_result = tw_str_find(out->result.text, TW_STR(" "));
}

static void read_tool(tw_reading *self, call *out)
{
    const tw_step *step = out->step;
    read_outcome(self, out);
    out->args = tw_tool_arguments(&self->memory, step, &out->has_sure_args);
    if (tw_step_has(step, TW_FACT_TOOL_ID))
        out->result.id = tw_fact_text(self, step, TW_FACT_TOOL_ID);
    tw_str name = tw_fact_text(self, step, TW_FACT_TOOL_NAME);
    if (!name.len) {
        name = tw_utf8_repair(self->memory.kept, step->span->name);
        if (tw_str_starts(name, TW_STR("execute_tool ")))
            name = tw_str_skip(name, strlen("execute_tool "));
    }
    /* OpenLLMetry names a LangChain tool after its class; the result has the real name. */
    bool is_class = tw_str_ends(name, TW_STR("StructuredTool")) || tw_str_is(name, "DynamicTool");
    if (!is_class || !out->result.name.len) out->result.name = name.len ? name : TW_STR("tool");
}

static void read_spans(tw_reading *self, call_list *calls)
{
    const tw_step **writers = tw_code_writers(self);
    for (size_t i = 0; i < self->outline.known_count; i++) {
        const tw_step *step = self->outline.by_start[i];
        const tw_step *writer = writers ? writers[step - self->outline.steps] : NULL;
        tw_str code = writer ? tw_code_arguments(self, writer) : (tw_str){0};
        if (step->kind != TW_STEP_TOOL && !code.len) continue;
        call *added = add(self, calls);
        added->step = step;
        added->place = i;
        if (code.len) {
            read_outcome(self, added);
            added->result.name = TW_STR("execute_code");
            added->args = code;
            added->has_sure_args = true;
        } else {
            read_tool(self, added);
        }
        tw_memory_trim(&self->memory);
    }
}

typedef bool likeness(const call *asked, const call *other);

static bool same_id(const call *asked, const call *other)
{
    return other->result.id.len && tw_str_eq(asked->result.id, other->result.id);
}

static bool same_name(const call *asked, const call *other)
{
    return tw_str_eq(asked->result.name, other->result.name);
}

/* A lone argument may be recorded without its key. */
static bool same_arguments(const call *asked, const call *other)
{
    tw_str inside = tw_str_head(asked->args, asked->args.len - 1);
    return same_name(asked, other)
           && (tw_str_eq(asked->args, other->args)
               || (other->args.len && tw_str_ends(inside, other->args)));
}

static bool any_call(const call *asked, const call *other)
{
    (void)asked, (void)other;
    return true;
}

/* Marks and returns the first call near the last match that is still free and like `other`. */
static call *match(call_list *asked, const call *other, likeness *is_like)
{
    size_t from = asked->last_match - TW_MIN(asked->last_match, MATCH_WINDOW);
    size_t to = TW_MIN(asked->count, asked->last_match + MATCH_WINDOW);
    for (size_t i = from; i < to; i++) {
        if (asked->items[i].is_matched || !is_like(&asked->items[i], other)) continue;
        asked->last_match = i;
        asked->items[i].is_matched = true;
        return &asked->items[i];
    }
    return NULL;
}

/* The calls that the model asked for and got a result of. */
static call_list read_messages(tw_reading *self)
{
    call_list asked = {0};
    for (size_t i = 0; i < self->this_turn.count; i++) {
        const tw_item *item = &self->this_turn.items[i];
        if (item->kind == TW_ITEM_CALL && item->name.len) {
            call *added = add(self, &asked);
            added->args = item->text;
            added->result = (tw_item){.id = item->id, .name = item->name};
        } else if (item->kind == TW_ITEM_RESULT) {
            call result = {.result = *item}, *found = match(&asked, &result, same_id);
            if (!found) found = match(&asked, &result, same_name);
            if (!found) found = match(&asked, &result, any_call);
            if (!found) continue;
            found->result.text = item->text;
            found->result.failed = item->failed;
            found->has_result = true;
        }
    }
    for (size_t i = 0; i < asked.count; i++) asked.items[i].is_matched = !asked.items[i].has_result;
    return asked;
}

static void fill_in(call *spanned, const call *asked)
{
    if (asked->args.len && !spanned->has_sure_args) spanned->args = asked->args;
    if (spanned->has_result) return;
    if (asked->result.text.len) spanned->result.text = asked->result.text;
    spanned->result.failed |= asked->result.failed;
}

/* The surest likeness first. What is left over at the end is paired anyway, so that a tool whose
 * span has another name is not counted twice. */
static void match_spans(tw_reading *self, call_list *calls, call_list *asked)
{
    static likeness *const likenesses[] = {same_id, same_arguments, same_name, any_call};
    for (size_t pass = 0; pass < TW_COUNT(likenesses); pass++) {
        asked->last_match = 0;
        for (call *spanned = calls->items; spanned < calls->items + calls->count; spanned++) {
            const tw_step *step = spanned->step, *model = self->last_model;
            bool is_too_late = model && step->span->start_ns > model->span->start_ns;
            if (spanned->is_matched || !step->is_main || is_too_late) continue;
            call *found = match(asked, spanned, likenesses[pass]);
            if (!found) continue;
            spanned->is_matched = true;
            found->step = step;
            found->place = spanned->place;
            if (likenesses[pass] != any_call) fill_in(spanned, found);
        }
    }
}

static int by_place(const void *left, const void *right)
{
    const call *a = left, *b = right;
    if (a->place != b->place) return a->place < b->place ? -1 : 1;
    if (!a->step != !b->step) return a->step ? 1 : -1;
    return a->order < b->order ? -1 : 1;
}

/* A call with no span goes before the next one that has a span, or before the last model call. */
static void add_spanless(tw_reading *self, call_list *calls, const call_list *asked)
{
    size_t spanned = calls->count, place = 0;
    while (place < self->outline.known_count && self->outline.by_start[place] != self->last_model)
        place++;
    for (size_t i = asked->count; i--;) {
        if (asked->items[i].step) place = asked->items[i].place;
        if (asked->items[i].is_matched) continue;
        call *added = add(self, calls);
        *added = asked->items[i];
        added->place = place;
    }
    if (calls->count > spanned) qsort(calls->items, calls->count, sizeof *calls->items, by_place);
}

static tw_str status_of(const call *one)
{
    if (one->own_status.len)
        return tw_str_eq_nocase(one->own_status, TW_STR("ok")) ? TW_STR("ok") : one->own_status;
    tw_str start = tw_str_head(tw_str_trim(one->result.text), strlen("error:"));
    return one->result.failed || tw_str_eq_nocase(start, TW_STR("error:")) ? TW_STR("error")
                                                                           : TW_STR("ok");
}

void tw_read_calls(tw_reading *self)
{
    call_list calls = {0}, asked = read_messages(self);
    read_spans(self, &calls);
    if (asked.count) {
        if (calls.count) match_spans(self, &calls, &asked);
        add_spanless(self, &calls, &asked);
    }
    tw_run *run = self->run;
    run->calls = TW_NEW(self->memory.kept, tw_tool_call, calls.count);
    run->call_count = calls.count;
    for (size_t i = 0; i < calls.count; i++) {
        const call *one = &calls.items[i];
        run->calls[i] =
            (tw_tool_call){one->result.name, one->args, status_of(one), one->result.text};
    }
}
