#include "core/trace/read/content.h"

enum { FIELD_LOG_BODY = 5 };

/* What OpenInference and ADK write for text that they were told to hide. */
static bool is_placeholder(tw_str text)
{
    return tw_str_is(text, "__REDACTED__") || tw_str_is(text, "<elided>");
}

static const tw_node *fact_node(tw_memory *memory, const tw_step *step, tw_fact fact)
{
    return tw_node_of_value(memory, tw_step_value(step, fact));
}

/* The role in `gen_ai.ROLE.message`. An output is a `gen_ai.choice`. */
static bool event_role(tw_str name, tw_item_kind side, tw_item_kind *role)
{
    *role = TW_ITEM_ASSISTANT;
    if (side == TW_ITEM_ASSISTANT) return tw_str_is(name, "gen_ai.choice");
    tw_str word = tw_str_skip(name, strlen("gen_ai."));
    return tw_role_of_word(tw_str_split(&word, TW_STR(".")), role) && tw_str_is(word, "message");
}

static tw_value event_value(tw_attributes attributes, tw_item_kind side)
{
    return tw_attributes_get(attributes,
                             side == TW_ITEM_USER ? TW_STR("content") : TW_STR("message"));
}

static void set_text(tw_content *content, tw_str text)
{
    content->hidden = is_placeholder(text);
    content->text = content->hidden ? (tw_str){0} : text;
}

/* The question is the last thing the user said. The answer is the last item, if the assistant said
 * it: text that a tool call follows is only a preamble. */
static void find_text(tw_content *content, tw_item_kind side)
{
    const tw_transcript *messages = &content->messages;
    const tw_item *item = tw_transcript_last(messages, side);
    /* The last of the messages that survived a cut is an old one. */
    if (messages->cut && side == TW_ITEM_USER) return;
    if (item && (side == TW_ITEM_USER || item == &messages->items[messages->count - 1]))
        set_text(content, item->text);
}

static tw_content read_events(tw_memory *memory, const tw_step *step, tw_item_kind side)
{
    tw_content content = {0};
    tw_item_kind role;
    tw_attributes attributes;
    tw_str rest = step->has_message_events ? step->span->bytes : (tw_str){0};
    for (tw_str name; tw_event_next(&rest, &name, &attributes); tw_memory_trim(memory)) {
        if (!event_role(name, side, &role)) continue;
        const tw_node *node = tw_node_of_value(memory, event_value(attributes, side));
        /* Content is text or a list of parts, so an object is text that happens to be JSON. */
        tw_node text = {.value = {TW_JSON_STRING, .non_ascii = true}};
        if (tw_node_is(node, TW_JSON_OBJECT) && !tw_node_is_message(node)) {
            text.value.text = node->value.text;
            node = &text;
        }
        tw_transcript_add_as(memory, &content.messages, role, node);
        content.recorded = true;
    }
    for (const tw_log_link *log = step->logs; log; log = log->next, tw_memory_trim(memory)) {
        if (!event_role(tw_log_event_name(log->record), side, &role)) continue;
        tw_value value = tw_value_read(tw_wire_find(log->record, FIELD_LOG_BODY).bytes);
        const tw_node *body = tw_node_of_value(memory, value);
        const tw_node *inner = tw_node_get(body, "message");
        tw_transcript_add_as(memory, &content.messages, role, inner ? inner : body);
        content.recorded = true;
    }
    find_text(&content, side);

    return content;
}

static const tw_node *response_or_self(const tw_node *node)
{
    const tw_node *response = tw_node_get(node, "response");
    return tw_node_is(response, TW_JSON_OBJECT) ? response : node;
}

static const tw_node *first_string(const tw_node *list)
{
    TW_EACH (item, list)
        if (tw_node_is(item, TW_JSON_STRING)) return item;
    return NULL;
}

static const tw_node *question_member(const tw_node *node)
{
    if (!node) return NULL;
    const tw_node *found = TW_ANY_STRING(response_or_self(node), "question", "input", "query",
                                         "prompt", "task", "text", "content", "messages", "inputs");
    if (!found) found = question_member(tw_node_get(node, "inputs"));
    if (!found) found = question_member(tw_node_get(node, "kwargs"));
    const tw_node *positional = tw_node_get(node, "args");
    if (!found && positional) found = question_member(positional->first);
    if (!found && tw_node_is(positional, TW_JSON_ARRAY)) found = first_string(positional);
    return found;
}

static const tw_node *answer_member(const tw_node *node)
{
    if (!node) return NULL;
    const tw_node *found = tw_node_get(node, "structured_response");
    node = response_or_self(node);
    if (!found)
        found = TW_ANY_STRING(node, "final_answer", "answer", "output", "result", "response",
                              "text", "content");
    const tw_node *outputs = tw_node_get(node, "outputs");
    if (!found) found = tw_node_is(outputs, TW_JSON_STRING) ? outputs : answer_member(outputs);
    return found;
}

/* Gemini leaves out the role where it is obvious. */
static void add_roleless(tw_memory *memory, tw_content *content, const tw_node *node,
                         tw_item_kind side)
{
    const tw_node *message = TW_ANY(response_or_self(node), "new_message", "content");
    if (!message) message = node;
    if (tw_node_get(message, "parts"))
        tw_transcript_add_as(memory, &content->messages, side, message);
}

tw_content tw_content_of_fact(tw_memory *memory, const tw_step *step, tw_fact fact,
                              tw_item_kind side)
{
    const tw_node *node = fact_node(memory, step, fact), *text = NULL;
    tw_content content = {.recorded = node};
    if (!node) return content;
    tw_form form = tw_step_form(step, fact);
    tw_transcript_add(memory, &content.messages, node);
    if (!content.messages.count) add_roleless(memory, &content, node, side);
    if (tw_node_is(node, TW_JSON_OBJECT) && !tw_node_is_message(node))
        text = side == TW_ITEM_USER ? question_member(node) : answer_member(node);
    bool is_envelope = content.messages.count || form == TW_FORM_MESSAGES
                       || form == TW_FORM_RESPONSE || tw_node_is_message(node);
    if (!text && (tw_node_is(node, TW_JSON_STRING) || !is_envelope)) {
        text = node;
        content.is_raw_json = !tw_node_is(node, TW_JSON_STRING);
    }
    if (text)
        set_text(&content, tw_node_text(memory, text));
    else
        find_text(&content, side);
    return content;
}

static tw_content read_indexed(tw_memory *memory, const tw_step *step, tw_item_kind side)
{
    const tw_node *list = tw_node_of_indexed(
        memory, step->span, side == TW_ITEM_USER ? tw_indexed_inputs : tw_indexed_outputs);
    tw_content content = {.recorded = list, .messages.cut = list && step->span->dropped_attributes};
    TW_EACH (entry, list) {
        const tw_node *inner = tw_node_get(entry, "message"), *message = inner ? inner : entry;
        const tw_node *word = tw_node_get(message, "role");
        tw_item_kind role = side;
        if (!word || tw_role_of_word(word->value.text, &role))
            tw_transcript_add_as(memory, &content.messages, role, message);
    }
    find_text(&content, side);
    return content;
}

/* A model span's indexed messages are the instrumentation's own reading of its raw payload, so they
 * come first, unless the attribute limit has cut them. */
static tw_content read_side(tw_memory *memory, const tw_step *step, tw_item_kind side)
{
    tw_content content = {0}, indexed = {0};
    if (!step) return content;
    tw_memory_trim(memory);
    tw_fact fact = side == TW_ITEM_USER ? TW_FACT_INPUT : TW_FACT_OUTPUT;
    bool is_model = step->kind == TW_STEP_MODEL, is_cut = step->span->dropped_attributes;
    bool may_be_indexed = is_model && tw_step_form(step, fact) != TW_FORM_MESSAGES;
    if (may_be_indexed && !is_cut) indexed = read_indexed(memory, step, side);
    if (!indexed.recorded) content = tw_content_of_fact(memory, step, fact, side);
    if (may_be_indexed && is_cut && !content.messages.count)
        indexed = read_indexed(memory, step, side);
    if (indexed.recorded) return indexed;
    if (!content.recorded) return read_events(memory, step, side);
    /* A request in an unknown shape is mostly settings, not a question. */
    if (is_model && side == TW_ITEM_USER && content.is_raw_json) content.text = (tw_str){0};
    return content;
}

tw_content tw_content_in(tw_memory *memory, const tw_step *step)
{
    return read_side(memory, step, TW_ITEM_USER);
}

tw_content tw_content_out(tw_memory *memory, const tw_step *step)
{
    return read_side(memory, step, TW_ITEM_ASSISTANT);
}

/* tool_calls, tool-calls, tool_use, toolUse and more, alone or in a list. */
bool tw_step_wants_tools(const tw_step *step)
{
    tw_str reason = tw_step_value(step, TW_FACT_FINISH).text;
    return tw_str_find(reason, TW_STR("tool")) || tw_str_find(reason, TW_STR("function_call"));
}

/* Strands puts a tool's arguments and result in the events of a conversation. */
static const tw_node *tool_event(tw_memory *memory, const tw_step *tool, tw_item_kind side)
{
    tw_item_kind role;
    tw_attributes attributes;
    tw_str rest = tool->has_message_events ? tool->span->bytes : (tw_str){0};
    for (tw_str name; tw_event_next(&rest, &name, &attributes);)
        if (event_role(name, side, &role))
            return tw_node_of_value(memory, event_value(attributes, side));
    return NULL;
}

static const tw_item *tool_message_item(tw_memory *memory, const tw_node *messages,
                                        tw_item_kind kind)
{
    tw_transcript transcript = {0};
    tw_transcript_add(memory, &transcript, messages);
    return tw_transcript_last(&transcript, kind);
}

/* Out of {args, kwargs}, or the {input_str, inputs} of LangChain's Python callbacks. */
static const tw_node *call_arguments(const tw_node *call)
{
    const tw_node *positional = tw_node_get(call, "args"), *named = tw_node_get(call, "kwargs");
    if (tw_node_get(call, "input_str")) return TW_ANY(call, "inputs", "input_str");
    if (!tw_node_is(positional, TW_JSON_ARRAY) || !(named || tw_node_only(call))) return call;
    if (!positional->first) return named;
    if (named && named->first) return call;
    return tw_node_only(positional) ? positional->first : positional;
}

/* smolagents and OpenLLMetry put such an envelope where plain arguments belong. */
static bool is_framework_call(tw_str json)
{
    return tw_str_starts(json, TW_STR("{\"input_str\": "))
           || (tw_str_starts(json, TW_STR("{\"args\": ["))
               && tw_str_find(json, TW_STR("\"sanitize_inputs_outputs\"")));
}

static tw_str recorded_arguments(tw_memory *memory, const tw_step *tool, tw_value value)
{
    tw_form form = tw_step_form(tool, TW_FACT_INPUT);
    if (is_framework_call(value.text)) form = TW_FORM_CALL;
    if (form == TW_FORM_MESSAGES) {
        const tw_item *call =
            tool_message_item(memory, tw_node_of_value(memory, value), TW_ITEM_CALL);
        return call ? call->text : (tw_str){0};
    }
    if (form == TW_FORM_CALL)
        return tw_arguments_of(memory, call_arguments(tw_node_of_value(memory, value)));
    if (!value.kind) return tw_arguments_of(memory, tool_event(memory, tool, TW_ITEM_USER));
    tw_str text = value.kind == TW_VALUE_STRING ? value.text : tw_value_text(memory, value);
    return tw_json_valid(text) ? tw_json_compact(memory->kept, text) : (tw_str){0};
}

tw_str tw_tool_arguments(tw_memory *memory, const tw_step *tool, bool *is_sure)
{
    tw_value value = tw_step_value(tool, TW_FACT_INPUT);
    tw_str arguments = recorded_arguments(memory, tool, value);
    *is_sure = tw_str_starts(arguments, TW_STR("{"));
    if (arguments.len || is_placeholder(value.text)) return arguments;
    const tw_node *parameters = fact_node(memory, tool, TW_FACT_TOOL_PARAMETERS);
    if (parameters) return tw_arguments_of(memory, parameters);
    bool is_plain_text = value.text.len && !tw_json_valid(value.text);
    return is_plain_text ? tw_json_quote(memory, value.text) : (tw_str){0};
}

bool tw_tool_result(tw_memory *memory, const tw_step *tool, tw_item *result)
{
    tw_form form = tw_step_form(tool, TW_FACT_OUTPUT);
    const tw_node *node = fact_node(memory, tool, TW_FACT_OUTPUT);
    if (form == TW_FORM_MESSAGES) {
        const tw_item *item = tool_message_item(memory, node, TW_ITEM_RESULT);
        if (item) *result = *item;
        return item;
    }
    if (!node) node = tool_event(memory, tool, TW_ITEM_ASSISTANT);
    if (!node || is_placeholder(node->value.text)) return false;
    if (form == TW_FORM_KEYED && !tw_node_is_message(node)) {
        node = response_or_self(node);
        const tw_node *text = TW_ANY_STRING(node, "result", "output", "content", "text");
        if (text) node = text;
    }
    tw_result_unwrap(memory, node, result);
    return true;
}
