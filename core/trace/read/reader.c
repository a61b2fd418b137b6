#include "core/trace/read/reading.h"

tw_str tw_fact_text(tw_reading *self, const tw_step *step, tw_fact fact)
{
    if (!tw_step_has(step, fact)) return (tw_str){0};
    tw_value value = tw_step_value(step, fact);
    if (tw_step_form(step, fact) != TW_FORM_QUOTED) return tw_value_text(&self->memory, value);
    return tw_node_text(&self->memory, tw_node_of_value(&self->memory, value));
}

static bool encloses_all(const tw_reading *self, const tw_step *step)
{
    return step && step->work == self->outline.work;
}

/* An inner span, or one of several orphans, speaks for the run only if it holds all the work. */
static bool may_be_head(const tw_reading *self, const tw_step *step)
{
    if (!tw_step_has_input(step) && !tw_step_has(step, TW_FACT_OUTPUT)
        && !tw_step_has(step, TW_FACT_HISTORY))
        return false;
    if (encloses_all(self, step)) return true;
    return step->is_outermost
           && (step->kind == TW_STEP_AGENT || tw_step_completes_run(step)
               || (step->parent && step->work));
}

static int rank(const tw_step *step)
{
    return 8 * step->is_outermost + 4 * (step->is_outermost && tw_step_completes_run(step))
           + 2 * (step->is_outermost && step->kind == TW_STEP_AGENT) + (step->work > 0);
}

/* Candidates come in start order, so a tie stays with the earliest. */
static void prefer(const tw_step **best, const tw_step *step)
{
    if (!*best || rank(step) > rank(*best)) *best = step;
}

static void find_steps(tw_reading *self)
{
    for (size_t i = 0; i < self->outline.known_count; i++) {
        const tw_step *step = self->outline.by_start[i];
        if (!step->is_main) continue;
        if (step->kind == TW_STEP_AGENT || step->kind == TW_STEP_CHAIN) {
            prefer(&self->root, step);
            if (may_be_head(self, step)) prefer(&self->head, step);
        } else if (step->kind == TW_STEP_MODEL
                   && !(step->model && tw_step_has_input(step->model))) {
            if (!self->first_model || self->first_model == step->model) self->first_model = step;
            self->last_model = step;
        }
    }
    if (self->head) self->root = self->head;
}

static void read_rebuilt(tw_reading *self)
{
    tw_memory *memory = &self->memory;
    self->run->question = tw_fact_text(self, self->head, TW_FACT_INPUT);
    self->run->final_answer = tw_fact_text(self, self->head, TW_FACT_OUTPUT);
    self->run->system_prompt = tw_fact_text(self, self->head, TW_FACT_OWN_SYSTEM);
    const tw_node *turns =
        tw_node_of_value(memory, tw_step_value(self->head, TW_FACT_OWN_CONVERSATION));
    TW_EACH (turn, turns)
        tw_add_turn(self, tw_node_says(tw_node_get(turn, "role"), "user"),
                    tw_node_text(memory, tw_node_get(turn, "content")));
}

static bool is_complete(const tw_outline *outline)
{
    for (size_t i = 0; i < outline->step_count; i++)
        if (tw_step_completes_run(&outline->steps[i])) return true;
    return false;
}

/* With no model call in sight, a run takes an agent span, a lost root, or a chain that went from a
 * question to an end. A lone chain over messages may be just one node of a graph. */
static bool is_run(const tw_reading *self, bool complete)
{
    const tw_step *root = self->root;
    const tw_content *asked = &self->asked, *given = &self->given;
    if (self->last_model || (self->outline.work && !complete)) return true;
    if (root && root->kind == TW_STEP_AGENT)
        return self->outline.work || asked->recorded || self->sent.recorded;
    if (!root || !asked->recorded) return false;
    if (!asked->messages.count && !given->messages.count)
        return given->recorded || (root->work && tw_step_failed(root));
    if (root->work || tw_step_failed(root)) return true;
    return self->run->final_answer.len && !tw_after_question(asked, asked->text).count;
}

static bool read_dialogue(tw_reading *self)
{
    tw_run *run = self->run;
    tw_read_question(self);
    run->system_prompt = tw_system_prompt(self);
    tw_read_answer(self);
    const tw_step *root = self->root;
    bool complete = is_complete(&self->outline);
    run->ended_in_error = tw_step_failed(root);
    bool has_answer = run->final_answer.len || (run->content_missing && !run->ended_in_error);
    bool is_whole = encloses_all(self, root) || (self->head && root->kind == TW_STEP_AGENT);
    run->unfinished = !complete && !(is_whole && has_answer);
    run->awaits_tools = run->awaits_tools && complete;
    return is_run(self, complete);
}

static bool read_run(tw_reading *self, const tw_reader_options *options)
{
    find_steps(self);
    self->is_rebuilt = tw_step_has(self->head, TW_FACT_OWN_CONVERSATION);
    if (self->is_rebuilt)
        read_rebuilt(self);
    else if (!read_dialogue(self))
        return false;
    tw_read_calls(self);
    tw_read_evidence(self);
    tw_read_usage(self);
    tw_read_agent(self, options->agent_attributes);
    self->run->trace_id =
        self->is_rebuilt && tw_step_has(self->head, TW_FACT_OWN_TRACE_ID)
            ? tw_fact_text(self, self->head, TW_FACT_OWN_TRACE_ID)
            : tw_str_hex(self->memory.kept, &self->trace->id, sizeof self->trace->id);
    return true;
}

bool tw_run_read(tw_arena *arena, const tw_reader_options *options, const tw_trace *trace,
                 tw_run *run, tw_error *err)
{
    tw_reading self = {.memory.kept = arena, .trace = trace, .run = run};
    *run = (tw_run){0};
    if (!tw_outline_read(arena, trace, &self.outline))
        return tw_fail(err, TW_UNSCORABLE, "no span is an agent, a model call or a tool call");
    bool ok = read_run(&self, options);
    tw_arena_fini(&self.memory.scratch);
    return ok
           || tw_fail(err, TW_UNSCORABLE,
                      "no model call, and no span with a question and its answer");
}
