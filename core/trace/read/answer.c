/* The final answer, or the reason that there is none. */
#include "core/trace/read/reading.h"

/* The last main step that holds one turn's output. */
static const tw_step *last_turn(const tw_reading *self)
{
    for (size_t i = self->outline.known_count; i--;) {
        const tw_step *step = self->outline.by_start[i];
        if (step->is_main && tw_step_has(step, TW_FACT_TURN_OUTPUT)) return step;
    }
    return NULL;
}

static bool tool_ran_after(const tw_reading *self, const tw_step *model)
{
    for (size_t i = self->outline.known_count; i-- && self->outline.by_start[i] != model;) {
        const tw_step *step = self->outline.by_start[i];
        uint64_t start_ns = step->span->start_ns;
        if (step->kind == TW_STEP_TOOL && start_ns > model->span->start_ns
            && start_ns >= model->span->end_ns)
            return true;
    }
    return false;
}

static bool ends_in_call(const tw_content *content)
{
    const tw_transcript *messages = &content->messages;
    return messages->count && messages->items[messages->count - 1].kind == TW_ITEM_CALL;
}

/* An OpenInference agent span with an input and no output says that the run gave no answer. */
static bool denies_answer(const tw_step *step)
{
    return tw_step_failed(step)
           || (step && step->kind == TW_STEP_AGENT
               && tw_step_form(step, TW_FACT_INPUT) == TW_FORM_KEYED);
}

/* Sets `given`, and returns the step that it came from, or that should have recorded it. */
static const tw_step *read_last_word(tw_reading *self)
{
    tw_memory *memory = &self->memory;
    const tw_step *turn = last_turn(self), *model = self->last_model;
    self->given = tw_content_out(memory, self->head);
    if (self->given.recorded && turn)
        self->given = tw_content_of_fact(memory, turn, TW_FACT_TURN_OUTPUT, TW_ITEM_ASSISTANT);
    if (self->given.recorded || tw_step_wants_tools(self->head) || denies_answer(self->root))
        return self->head;
    if (model && (tw_step_failed(model) || tool_ran_after(self, model))) return NULL;
    self->given = tw_content_out(memory, model);
    if (!self->given.recorded && tw_step_has(self->head, TW_FACT_HISTORY))
        self->given = tw_content_of_fact(memory, self->head, TW_FACT_HISTORY, TW_ITEM_ASSISTANT);
    return model ? model : self->head;
}

void tw_read_answer(tw_reading *self)
{
    tw_run *run = self->run;
    const tw_step *step = read_last_word(self);
    const tw_content *given = &self->given;
    bool wants_tools = tw_step_wants_tools(step) || ends_in_call(given);
    if (!wants_tools) run->final_answer = given->text;
    /* Strands for Python adds a newline of its own. */
    if (step && tw_str_starts(tw_scope_name(step->span), TW_STR("strands.")))
        run->final_answer = tw_str_trim(run->final_answer);

    bool has_ended = tw_step_has(step, TW_FACT_FINISH) || (step && step->span->dropped_attributes);
    bool is_lost = !given->recorded && has_ended && !wants_tools && !tw_step_failed(step);
    run->content_missing |= given->hidden || is_lost;
    /* An agent that neither ran the tools nor reports the calls has stopped short. */
    bool hands_over = step == self->head || !self->root || self->root->kind != TW_STEP_AGENT;
    run->awaits_tools = wants_tools && self->last_model && self->outline.work == 1 && hands_over
                        && !tw_step_failed(self->root);
    if (!self->this_turn.count) self->this_turn = tw_after_question(given, run->question);
}
