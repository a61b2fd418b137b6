#include "core/trace/read/reading.h"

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

/* OpenAI's Responses API repeats the instructions, which helps when the messages were cut. */
static tw_str instructions_in_response(tw_reading *self)
{
    const tw_step *model = self->first_model;
    if (!model || !model->span->dropped_attributes) return (tw_str){0};
    const tw_node *response = tw_node_of_value(&self->memory, tw_step_value(model, TW_FACT_OUTPUT));
    return tw_node_text(&self->memory, TW_ANY_STRING(response, "instructions"));
}

tw_str tw_system_prompt(tw_reading *self)
{
    const tw_step *root = self->root;
    if (tw_step_has(root, TW_FACT_OWN_SYSTEM)) return tw_fact_text(self, root, TW_FACT_OWN_SYSTEM);
    tw_str prompt = system_attribute(self, root);
    if (!prompt.len) prompt = system_attribute(self, self->first_model);
    if (!prompt.len) prompt = system_message(&self->sent);
    if (!prompt.len) prompt = system_message(&self->asked);
    if (!prompt.len) prompt = instructions_in_response(self);
    if (!prompt.len) prompt = later_system_prompt(self);
    return without_adk_identity(prompt);
}
