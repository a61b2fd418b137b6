#include "core/trace/read/reading.h"

tw_str tw_fact_text(tw_reading *self, const tw_step *step, tw_fact fact)
{
    if (!tw_step_has(step, fact)) return (tw_str){0};
    tw_value value = tw_step_value(step, fact);
    if (tw_step_form(step, fact) != TW_FORM_QUOTED) return tw_value_text(&self->memory, value);
    return tw_node_text(&self->memory, tw_node_of_value(&self->memory, value));
}

static bool has_input(const tw_step *step)
{
    return tw_step_has(step, TW_FACT_INPUT) || step->has_message_events || step->logs;
}

static bool encloses_all(const tw_reading *self, const tw_step *step)
{
    return step && step->work == self->outline.work;
}

/* An inner span, or one of several orphans, speaks for the run only if it holds all the work. */
static bool may_be_head(const tw_reading *self, const tw_step *step)
{
    if (!has_input(step) && !tw_step_has(step, TW_FACT_OUTPUT)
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
            prefer(&self->top, step);
            if (may_be_head(self, step)) prefer(&self->head, step);
        } else if (step->kind == TW_STEP_MODEL && !(step->model && has_input(step->model))) {
            if (!self->first_model || self->first_model == step->model) self->first_model = step;
            self->last_model = step;
        }
    }
}

/* Mastra stands this in for a tool call. */
static bool is_tool_placeholder(tw_str text)
{
    return tw_str_starts(text, TW_STR("[tool: ")) && tw_str_ends(text, TW_STR("]"));
}

static void add_turn(tw_reading *self, bool is_user, tw_str content)
{
    *TW_PUSH(self->memory.kept, self->run->turns, self->run->turn_count) =
        (tw_turn){is_user ? TW_ROLE_USER : TW_ROLE_ASSISTANT, content};
}

/* Only messages that lead up to the question count; others are some prompt's examples. */
static void read_conversation(tw_reading *self, const tw_content *content)
{
    const tw_item *asked = tw_transcript_last(&content->messages, TW_ITEM_USER);
    if (!asked || self->run->turn_count || !tw_str_find(asked->text, self->run->question)) return;
    for (const tw_item *item = content->messages.items; item < asked; item++)
        if ((item->kind == TW_ITEM_USER || item->kind == TW_ITEM_ASSISTANT) && item->text.len
            && !is_tool_placeholder(item->text))
            add_turn(self, item->kind == TW_ITEM_USER, item->text);
}

static tw_str system_message(const tw_content *content)
{
    for (size_t i = 0; i < content->messages.count; i++)
        if (content->messages.items[i].kind == TW_ITEM_SYSTEM)
            return content->messages.items[i].text;
    return (tw_str){0};
}

static tw_str system_attribute(tw_reading *self, const tw_step *step)
{
    if (!tw_step_has(step, TW_FACT_SYSTEM)) return (tw_str){0};
    tw_content parts = {0};
    const tw_node *node = tw_node_of_value(&self->memory, tw_step_value(step, TW_FACT_SYSTEM));
    tw_transcript_add_as(&self->memory, &parts.messages, TW_ITEM_SYSTEM, node);
    return parts.messages.count ? system_message(&parts) : tw_node_text(&self->memory, node);
}

/* Of the first later model call that plainly has one, which spares parsing them all. */
static tw_str later_system_prompt(tw_reading *self)
{
    for (size_t i = 0; i < self->outline.known_count; i++) {
        const tw_step *step = self->outline.by_start[i];
        tw_item_kind role;
        if (step->kind != TW_STEP_MODEL || !step->is_main) continue;
        if (tw_step_has(step, TW_FACT_SYSTEM)) return system_attribute(self, step);
        if (tw_role_of_word(tw_step_value(step, TW_FACT_FIRST_ROLE).text, &role)
            && role == TW_ITEM_SYSTEM) {
            tw_content input = tw_content_in(&self->memory, step);
            return system_message(&input);
        }
    }
    return (tw_str){0};
}

/* ADK introduces the agent to itself, before the instructions in JavaScript and after in Python. */
static tw_str without_adk_identity(tw_str prompt)
{
    const tw_str identity = TW_STR("You are an agent. Your internal name is \"");
    const char *found = tw_str_find(prompt, identity);
    if (!found) return prompt;
    if (found > prompt.ptr) return tw_str_trim(tw_str_head(prompt, (size_t)(found - prompt.ptr)));
    tw_str_split(&prompt, TW_STR("\n\n"));
    if (tw_str_starts(tw_str_trim(prompt), TW_STR("The description about you is \"")))
        tw_str_split(&prompt, TW_STR("\"\n\n"));
    return prompt;
}

static tw_str read_system_prompt(tw_reading *self, const tw_content *asked, const tw_content *sent)
{
    const tw_step *root = self->head ? self->head : self->top;
    if (tw_step_has(root, TW_FACT_OWN_SYSTEM)) return tw_fact_text(self, root, TW_FACT_OWN_SYSTEM);
    tw_str prompt = system_attribute(self, root);
    if (!prompt.len) prompt = system_attribute(self, self->first_model);
    if (!prompt.len) prompt = system_message(sent);
    if (!prompt.len) prompt = system_message(asked);
    if (!prompt.len) prompt = later_system_prompt(self);
    return without_adk_identity(prompt);
}

/* What follows the question. Agents that report observations as the user add later user messages,
 * so the question is sought by its text. */
static tw_transcript after_question(const tw_content *content, tw_str question)
{
    tw_transcript all = content->messages;
    const tw_item *asked = tw_transcript_last(&all, TW_ITEM_USER);
    if (!asked || content->cut) return (tw_transcript){0};
    for (size_t i = (size_t)(asked - all.items) + 1; i--;) {
        if (all.items[i].kind != TW_ITEM_USER || !tw_str_eq(all.items[i].text, question)) continue;
        asked = &all.items[i];
        break;
    }
    size_t before = (size_t)(asked - all.items) + 1;
    return (tw_transcript){all.items + before, all.count - before};
}

/* Returns what the head was given. */
static tw_content read_question(tw_reading *self)
{
    tw_memory *memory = &self->memory;
    tw_run *run = self->run;
    tw_content asked = tw_content_in(memory, self->head);
    tw_content sent = tw_content_in(memory, self->first_model);
    tw_content latest =
        self->last_model == self->first_model ? sent : tw_content_in(memory, self->last_model);
    if (!sent.recorded && tw_step_has(self->head, TW_FACT_HISTORY))
        latest = sent = tw_content_of_fact(memory, self->head, TW_FACT_HISTORY, TW_ITEM_USER);
    /* The last of the messages that survived the attribute limit is an old one. */
    tw_str prompted =
        sent.cut && tw_step_has(self->first_model, TW_FACT_FIRST_ROLE) ? (tw_str){0} : sent.text;
    bool is_vague = asked.is_raw_json && tw_step_form(self->head, TW_FACT_INPUT) != TW_FORM_KEYED;
    run->question = !asked.text.len || (is_vague && prompted.len) ? prompted : asked.text;
    run->content_missing = !run->question.len || sent.cut;
    run->system_prompt = read_system_prompt(self, &asked, &sent);
    read_conversation(self, &asked);
    read_conversation(self, &sent);
    self->this_turn = after_question(&latest, sent.text);
    return asked;
}

/* The last main step that holds one turn's output, if nothing ran after it. */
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
        if (step->kind == TW_STEP_TOOL && step->span->start_ns >= model->span->end_ns) return true;
    }
    return false;
}

static bool ends_in_call(const tw_content *content)
{
    const tw_transcript *messages = &content->messages;
    return messages->count && messages->items[messages->count - 1].kind == TW_ITEM_CALL;
}

/* Returns what the step that has the last word gave. */
static tw_content read_answer(tw_reading *self)
{
    tw_memory *memory = &self->memory;
    const tw_step *step = self->head, *turn = last_turn(self);
    tw_content given = tw_content_out(memory, step);
    if (turn && given.recorded) {
        given = tw_content_of_fact(memory, turn, TW_FACT_TURN_OUTPUT, TW_ITEM_ASSISTANT);
    } else if (!given.recorded && !(step && has_input(step)) && !tw_step_failed(self->top)) {
        /* A head that records its input would have recorded an answer too. */
        step = self->last_model;
        given = tw_content_out(memory, step);
        if (!given.recorded && tw_step_has(self->head, TW_FACT_HISTORY))
            given = tw_content_of_fact(memory, self->head, TW_FACT_HISTORY, TW_ITEM_ASSISTANT);
        if (step && (tw_step_failed(step) || tool_ran_after(self, step))) return (tw_content){0};
    }
    bool wants_tools = tw_step_wants_tools(step) || ends_in_call(&given);
    if (!wants_tools) self->run->final_answer = given.text;

    bool has_ended = tw_step_has(step, TW_FACT_FINISH) || (step && step->span->dropped_attributes);
    self->run->content_missing |=
        given.hidden || (!given.recorded && has_ended && !wants_tools && !tw_step_failed(step));
    self->run->awaits_tools = wants_tools && self->outline.work == 1 && self->last_model
                              && !tw_step_failed(self->top) && (step == self->head || !self->top);
    const tw_item *said = tw_transcript_last(&given.messages, TW_ITEM_ASSISTANT);
    if (said) self->speaker = said->name;
    if (!self->last_model && !self->this_turn.count)
        self->this_turn = after_question(&given, self->run->question);
    return given;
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
        add_turn(self, tw_node_says(tw_node_get(turn, "role"), "user"),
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
static bool is_run(const tw_reading *self, const tw_content *asked, const tw_content *given,
                   bool complete)
{
    const tw_step *top = self->top, *head = self->head;
    if (self->last_model || (self->outline.work && !complete)) return true;
    if (top && top->kind == TW_STEP_AGENT && (self->outline.work || asked->recorded)) return true;
    if (!head || !asked->recorded) return false;
    if (head->kind == TW_STEP_AGENT) return true;
    if (!asked->messages.count && !given->messages.count)
        return given->recorded || (head->work && tw_step_failed(head));
    if (head->work || tw_step_failed(head)) return true;
    return self->run->final_answer.len && !after_question(asked, asked->text).count;
}

static bool read_dialogue(tw_reading *self)
{
    tw_run *run = self->run;
    bool complete = is_complete(&self->outline);
    tw_content asked = read_question(self), given = read_answer(self);
    const tw_step *outermost = self->head ? self->head : self->top;
    bool has_answer = run->final_answer.len || (run->content_missing && !tw_step_failed(outermost));
    bool is_whole =
        encloses_all(self, outermost) || (self->head && outermost->kind == TW_STEP_AGENT);
    run->unfinished = !complete && !(is_whole && has_answer);
    run->awaits_tools = run->awaits_tools && complete;
    return is_run(self, &asked, &given, complete);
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
