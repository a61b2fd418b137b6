/* The agent's name, which picks its judge and keeps its statistics apart. */
#include "core/base/utf8.h"
#include "core/trace/read/reading.h"

static tw_str first_attribute(tw_reading *self, tw_attributes attributes, tw_names keys)
{
    tw_str name = {0};
    for (size_t i = 0; i < keys.count && !name.len; i++)
        name =
            tw_value_text(&self->memory, tw_attributes_get(attributes, tw_str_of(keys.items[i])));
    return name;
}

static tw_str from_resource(tw_reading *self, const tw_span *span, const char *key)
{
    return first_attribute(self, tw_resource_attributes(span->group), (tw_names){&key, 1});
}

/* Under an HTTP server span, either that span or the agent's may carry the attribute. */
static tw_str configured_name(tw_reading *self, const tw_span *span, tw_names keys)
{
    tw_str name = first_attribute(self, tw_span_attributes(span), keys);
    if (name.len || self->is_rebuilt) return name;
    const tw_span *root = tw_trace_root(self->memory.kept, self->trace);
    if (root != span) name = first_attribute(self, tw_span_attributes(root), keys);
    return name.len ? name : first_attribute(self, tw_resource_attributes(span->group), keys);
}

static bool is_telling(tw_str name)
{
    return name.len && !tw_is_stock_agent_name(name);
}

static tw_str name_in_metadata(tw_reading *self, const tw_step *step)
{
    const tw_node *metadata =
        tw_node_of_value(&self->memory, tw_step_value(step, TW_FACT_METADATA));
    return tw_node_text(&self->memory, TW_ANY_STRING(metadata, "lc_agent_name"));
}

/* A framework's root may be nameless, or lost, while a span inside it has the name. */
static tw_str name_inside(tw_reading *self)
{
    for (size_t i = 0; i < self->outline.known_count; i++) {
        const tw_step *step = self->outline.by_start[i];
        bool may_name = step->kind == TW_STEP_AGENT || step == self->first_model;
        tw_str name = tw_fact_text(self, may_name && step->is_main ? step : NULL, TW_FACT_AGENT);
        if (is_telling(name)) return name;
    }
    return name_in_metadata(self, self->first_model);
}

static tw_str default_name(tw_reading *self, const tw_step *step)
{
    tw_str name = tw_fact_text(self, step, TW_FACT_AGENT);
    if (self->is_rebuilt || is_telling(name)) return name;
    if ((name = from_resource(self, step->span, "agent.name")).len) return name;
    if ((name = name_in_metadata(self, step)).len) return name;
    /* Of several outermost spans, each is a step of an agent that we did not see. */
    bool is_agent = step->kind == TW_STEP_AGENT
                    || (step->kind == TW_STEP_CHAIN && step->work == self->outline.work);
    tw_str titled = is_agent && step->names_agent
                        ? tw_utf8_repair(self->memory.kept, step->span->name)
                        : tw_fact_text(self, step, TW_FACT_WORKFLOW);
    if (tw_str_ends(titled, TW_STR(".run"))) titled.len -= strlen(".run"); /* smolagents */
    if (step == self->head && step->kind == TW_STEP_AGENT && is_telling(titled)) return titled;
    if ((name = name_inside(self)).len) return name;
    if (is_telling(titled)) return titled;
    const tw_item *reply = tw_transcript_last(&self->given.messages, TW_ITEM_ASSISTANT);
    if (reply && reply->name.len) return reply->name;
    name = from_resource(self, step->span, "service.name");
    bool is_unset = !name.len || tw_str_starts(name, TW_STR("unknown_service"));
    return is_unset && titled.len ? titled : name;
}

void tw_read_agent(tw_reading *self, tw_names attributes)
{
    const tw_step *step = self->root;
    if (!step) step = self->first_model ? self->first_model : self->outline.by_start[0];
    tw_str name =
        attributes.count ? configured_name(self, step->span, attributes) : default_name(self, step);
    self->run->agent = tw_utf8_clip(name, TW_RUN_MAX_AGENT_BYTES);
}
