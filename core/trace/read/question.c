/* The question, and the conversation before it. */
#include "core/trace/read/reading.h"

/* Mastra stands this in for a tool call. */
static bool is_tool_placeholder(tw_str text)
{
    return tw_str_starts(text, TW_STR("[tool: ")) && tw_str_ends(text, TW_STR("]"));
}

void tw_add_turn(tw_reading *self, bool is_user, tw_str content)
{
    *TW_PUSH(self->memory.kept, self->run->turns, self->run->turn_count) =
        (tw_turn){is_user ? TW_ROLE_USER : TW_ROLE_ASSISTANT, content};
}

/* Only messages that lead up to the question count; others are some prompt's examples. */
static void read_conversation(tw_reading *self, const tw_content *content)
{
    const tw_item *asked = tw_transcript_last(&content->messages, TW_ITEM_USER);
    if (!asked || content->messages.cut || self->run->turn_count
        || !tw_str_find(asked->text, self->run->question))
        return;
    for (const tw_item *item = content->messages.items; item < asked; item++)
        if ((item->kind == TW_ITEM_USER || item->kind == TW_ITEM_ASSISTANT) && item->text.len
            && !is_tool_placeholder(item->text))
            tw_add_turn(self, item->kind == TW_ITEM_USER, item->text);
}

/* Agents that report observations as the user add later user messages, so the question is sought by
 * its text. */
tw_transcript tw_after_question(const tw_content *content, tw_str question)
{
    tw_transcript all = content->messages;
    const tw_item *asked = tw_transcript_last(&all, TW_ITEM_USER);
    if (!asked || all.cut) return (tw_transcript){0};
    for (size_t i = (size_t)(asked - all.items) + 1; i--;) {
        if (all.items[i].kind != TW_ITEM_USER || !tw_str_eq(all.items[i].text, question)) continue;
        asked = &all.items[i];
        break;
    }
    size_t before = (size_t)(asked - all.items) + 1;
    return (tw_transcript){.items = all.items + before, .count = all.count - before};
}

static tw_str question_in_prompt(const tw_content *sent)
{

    const tw_str smolagents_lead = TW_STR("New task:\n");
    return tw_str_skip(sent->text,
                       tw_str_starts(sent->text, smolagents_lead) ? smolagents_lead.len : 0);
}

void tw_read_question(tw_reading *self)
{
    tw_memory *memory = &self->memory;
    tw_run *run = self->run;
    const tw_content *asked = &self->asked;
    self->asked = tw_content_in(memory, self->head);
    self->sent = tw_content_in(memory, self->first_model);
    tw_content latest = self->last_model == self->first_model
                            ? self->sent
                            : tw_content_in(memory, self->last_model);
    if (!self->sent.recorded && tw_step_has(self->head, TW_FACT_HISTORY))
        latest = self->sent = tw_content_of_fact(memory, self->head, TW_FACT_HISTORY, TW_ITEM_USER);
    self->this_turn = tw_after_question(&latest, self->sent.text);

    tw_str prompted = question_in_prompt(&self->sent);
    bool is_vague = asked->is_raw_json && tw_step_form(self->head, TW_FACT_INPUT) != TW_FORM_KEYED;
    run->question = !asked->text.len || (is_vague && prompted.len) ? prompted : asked->text;
    read_conversation(self, asked);
    run->content_missing = !run->question.len || (self->sent.messages.cut && !run->turn_count);
    read_conversation(self, &self->sent);
}
